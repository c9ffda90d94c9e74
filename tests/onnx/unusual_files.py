"""Models that must be refused, or that are stored in an unusual way."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

HEAD = '<ir_version: 10, opset_import: ["": {}, "local": 1, "com.example": 1]>'
FUNCTION = '<domain: "local", opset_import: ["": 18, "local": 1]> {} (a) => (b) {{ {} }}'
TRIGONOMETRY = ["Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"]


def parsed(nodes, *functions, opset=18, interface="(float[2] x) => (float[2] y)"):
    defined = "\n".join(FUNCTION.format(*function) for function in functions)
    return onnx.parser.parse_model(f"{HEAD.format(opset)} g {interface} {{ {nodes} }} {defined}")


def with_weight(weight):
    model = parsed("y = Add(x, w)")
    model.graph.initializer.append(weight)
    return model


def external(location, offset=0):
    weight = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2])
    weight.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, "offset": str(offset)}.items():
        weight.external_data.add(key=key, value=value)
    return with_weight(weight)


def nested(depth):
    """Protobuf would not write or read so many levels, so they are joined as bytes."""

    def field(number, content):
        size, length = len(content), b""
        while size >= 128:
            size, length = size >> 7, length + bytes([size & 127 | 128])
        return bytes([number << 3 | 2]) + length + bytes([size]) + content

    graph = b""
    for _ in range(depth):
        graph = field(1, field(4, b"If") + field(5, field(6, graph)))
    return b"\x08\x0a" + field(7, graph) + field(8, b"\x10\x12")


def typed_fields():
    """No value is in raw_data, and the initializer is listed as an input too."""
    interface = "(float[2] x, float[2] w) => (float[2] y, float16[2] h, int8[2] b, bool[2] t)"
    model = parsed("y = Add(x, w)", interface=interface)
    for name, element, values in (
        ("w", TensorProto.FLOAT, [1.5, -2]),
        ("h", TensorProto.FLOAT16, [0.5, -3]),
        ("b", TensorProto.INT8, [-128, 7]),
        ("t", TensorProto.BOOL, [False, True]),
    ):
        model.graph.initializer.append(helper.make_tensor(name, element, [2], values))
    return model


def write_unusual_files(folder):
    short = numpy_helper.from_array(np.ones(2, dtype=np.float32), "w")
    short.dims[0] = 3
    doubling = [(f"F{n}", f"c = local.F{n + 1}(a) b = local.F{n + 1}(c)") for n in range(40)]
    models = {
        "unsupported": parsed(
            """a = com.example.Magic(x) b = Relu <slope = 1> (a) c = Cast <to = 11> (b)
            d = Pad <mode = "mirror"> (c, c) y = BitCast <to = 1> (d)""",
            interface="(int16[2] x) => (float[2] y)",
        ),
        "disputed": parsed(
            """y = DFT <inverse = 1> (x) q = QLinearMatMul(b, x, b, b, x, b, x, b)
            u = MaxUnpool <kernel_shape = [2]> (x, b, b)""",
            interface="(float[2] x, int8 b) => (float[2] y)",
        ),
        "old": parsed("y = Clip <min = 0.0> (x)", opset=9),
        "future": parsed("y = Relu(x)", opset=99),
        "cycle": parsed("a = Add(x, y) y = Relu(a)"),
        "undefined": parsed("y = Add(x, ghost)"),
        "twice": parsed("y = Relu(x) y = Neg(x)"),
        "too_few_inputs": parsed("y = Add(x)"),
        "recursive": parsed("y = local.F(x)", ("F", "b = local.F(a)")),
        "doubling": parsed("y = local.F0(x)", *doubling, ("F40", "b = Neg(a)")),
        "short": with_weight(short),
        "external": external("weights/data.bin", offset=2),
        "parent": external("weights/../../data.bin"),
        "absolute": external("/data.bin"),
        "foldable": parsed("c = Constant <value_floats = [4.0, 9.0]> () r = Sqrt(c) y = Add(x, r)"),
        "above_zero": parsed("a = Relu(x) y = NonZero(a)", interface="(float[2] x) => (int64[] y)"),
        "remainder": parsed(
            "y = Mod <fmod = 1> (a, b)", interface="(float[n] a, float[n] b) => (float[n] y)"
        ),
        "trigonometry": parsed(
            " ".join(f"{name} = {name}(x)" for name in TRIGONOMETRY),
            interface=f"(float[n] x) => ({', '.join(f'float[n] {name}' for name in TRIGONOMETRY)})",
        ),
        "chain": parsed(
            " ".join(f"a{n + 1} = Sin(a{n})" for n in range(20)),
            interface="(float[n, 1000] a0) => (float[] a20)",
        ),
        "infinite": parsed(
            "wide = Cast <to = 11> (x) y = IsInf(wide)", interface="(float[2] x) => (bool[2] y)"
        ),
        "unsorted": parsed("y = Neg(a) a = Relu(x)"),
        "typed_fields": typed_fields(),
        "huge_constant": parsed(
            """shape = Constant <value_ints = [100000, 100000]> () zeros = ConstantOfShape(shape)
            y = Exp(zeros)""",
            interface="() => (float[] y)",
        ),
        "noise": parsed(
            """y = RandomNormal <shape = [4000], mean = 3.0, scale = 2.0> ()
            odds = RandomUniformLike <low = 0.2, high = 0.4> (y) coins = Bernoulli(odds)
            dropped = Dropout <seed = 1> (odds, ratio, yes)
            classes = Multinomial <sample_size = 4000, dtype = 7> (logits)""",
            interface="""() => (float[] y, float[] coins, float[] dropped, int64[] classes)
            <float ratio = {0.75}, bool yes = {1}, float[1, 2] logits = {0.0, 1.0}>""",
        ),
    }
    folder.mkdir()
    for name, model in models.items():
        (folder / f"{name}.onnx").write_bytes(model.SerializeToString())
    (folder / "nested.onnx").write_bytes(nested(100))
