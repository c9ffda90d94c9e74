"""Writes tests/onnx/fixtures. It needs torch, onnx, onnxscript, onnxruntime and safetensors.

Beside each NAME.onnx, NAME.safetensors has "in/INPUT" and ONNX Runtime's "out/OUTPUT". For an
exported network it also has PyTorch's "grad/PARAMETER" of the sum of the first output's sines.
"""

import ast
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
from networks import NETWORKS
from onnx import helper, numpy_helper
from safetensors.numpy import save_file
from unusual_files import write_unusual_files

HERE = Path(__file__).parent
FIXTURES = HERE / "fixtures"
RANDOM = np.random.default_rng(0)
SHAPES = {
    **{"scalar": (), "row": (4,), "matrix": (3, 4), "x": (2, 3, 4), "empty": (0, 2)},
    **{"squares": (2, 3, 3), "image": (2, 4, 5, 6), "tiles": (1, 1, 4, 6), "grid": (2, 2, 3, 2)},
    **{"filters": (4, 2, 3, 2), "volume": (1, 2, 3, 3, 3), "cubes": (2, 2, 2, 2, 2)},
    **{"columns": (1, 8, 6), "keys": (2, 2, 3, 6), "past": (2, 2, 2, 2), "signal": (2, 7, 1)},
    **{"gates4": (2, 8, 4), "memory4": (2, 8, 2), "biases4": (2, 16), "peepholes": (2, 6)},
    **{"gates3": (2, 6, 4), "memory3": (2, 6, 2), "biases3": (2, 12), "state": (2, 3, 2)},
    **{"gates1": (1, 2, 4), "memory1": (1, 2, 2), "boxes": (2, 9, 4), "scores": (2, 2, 9)},
}
INPUTS = {
    **{name: RANDOM.standard_normal(shape, dtype=np.float32) for name, shape in SHAPES.items()},
    "positive": RANDOM.uniform(0.1, 3, (3, 4)).astype(np.float32),
    "fraction": RANDOM.uniform(-0.9, 0.9, (3, 4)).astype(np.float32),
    "half": RANDOM.standard_normal(4).astype(np.float16),
    "halves": np.arange(-10, 10, dtype=np.float32) / 4,
    "unusual": np.array([-np.inf, -1e30, -2, 0, 1e-20, 7, np.inf, np.nan], dtype=np.float32),
    "ints": RANDOM.integers(-9, 9, (3, 4), dtype=np.int32),
    "longs": RANDOM.integers(-9, 9, (3, 4)),
    "picks": np.array([-1, 0]),
    "flags": RANDOM.random((3, 4)) < 0.5,
    "bytes": RANDOM.integers(0, 256, (3, 4), dtype=np.uint8),
    "pixels": RANDOM.integers(0, 256, (1, 32, 4, 3), dtype=np.uint8),
    "pixel_filters": RANDOM.integers(0, 256, (2, 32, 3, 3), dtype=np.uint8),
    # Their products add up to more than f32 holds exactly.
    "long_row": RANDOM.integers(250, 256, (1, 900), dtype=np.uint8),
    "long_columns": RANDOM.integers(250, 256, (900, 2), dtype=np.uint8),
}
# Sampling has a kink at each pixel, where no slope can be measured, so these points avoid them.
INPUTS["grid"] = (np.round(INPUTS["grid"] * 30) + np.float32(0.5)) / 30
WRAPPERS = {"i32": np.int32, "u8": np.uint8, "i8": np.int8}


def declared(name, array):
    element = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, element, array.shape)


def run_in_onnx_runtime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in model.graph.output]
    return dict(zip(names, session.run(names, inputs), strict=True))


def write_fixture(name, model, inputs=None, gradients=None):
    inputs = inputs or {value.name: INPUTS[value.name] for value in model.graph.input}
    groups = {"in": inputs, "out": run_in_onnx_runtime(model, inputs), "grad": gradients or {}}
    tensors = {
        f"{role}/{key}": np.array(value, order="C")
        for role, group in groups.items()
        for key, value in group.items()
    }
    onnx.save(model, FIXTURES / f"{name}.onnx")
    save_file(tensors, FIXTURES / f"{name}.safetensors")


def constant_of(argument):
    if isinstance(argument, ast.Call):
        return np.array(ast.literal_eval(argument.args[0]), dtype=WRAPPERS[argument.func.id])
    array = np.array(ast.literal_eval(argument))
    return array.astype(np.float32) if array.dtype == np.float64 else array


def add_node(graph, line):
    count, text = line.split(" ", 1) if line[0].isdigit() else (1, line)
    call = ast.parse(text, mode="eval").body
    label = f"{call.func.id}_{len(graph.node)}"
    inputs = []
    for argument in call.args:
        if isinstance(argument, ast.Name):
            inputs.append(argument.id)
            if all(known.name != argument.id for known in graph.input):
                graph.input.append(declared(argument.id, INPUTS[argument.id]))
        elif isinstance(argument, ast.Constant) and argument.value is None:
            inputs.append("")
        else:
            inputs.append(f"c{len(graph.initializer)}")
            graph.initializer.append(numpy_helper.from_array(constant_of(argument), inputs[-1]))
    outputs = [f"{label}.{index}" for index in range(int(count))]
    attributes = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
    graph.node.append(helper.make_node(call.func.id, inputs, outputs, **attributes))
    graph.output.extend(helper.make_empty_tensor_value_info(name) for name in outputs)


def write_operators():
    for section in (HERE / "operators.txt").read_text().split("\n[")[1:]:
        title, *lines = section.strip().splitlines()
        name, opset = title.removesuffix("]").split()
        graph = helper.make_graph([], name, [], [])
        for line in lines:
            add_node(graph, line)
        opsets = [helper.make_opsetid("", int(opset))]
        write_fixture(name, helper.make_model(graph, opset_imports=opsets, ir_version=11))


def write_network(name, network, make_inputs, dynamo):
    example = make_inputs(2)
    names = [f"x{index}" for index in range(len(example))]
    path = FIXTURES / f"{name}.onnx"
    if dynamo:
        batch = torch.export.Dim("batch")
        options = {"dynamic_shapes": [{0: batch} for _ in names], "external_data": False}
    else:
        # Opset 14 spells out layer norm and GELU, and batch norm stays without constant folding.
        axes = {key: {0: "batch"} for key in names}
        options = {"dynamic_axes": axes, "opset_version": 14, "do_constant_folding": False}
    torch.onnx.export(network, example, path, dynamo=dynamo, input_names=names, **options)
    model = onnx.load(path)
    del model.graph.value_info[:]
    for part in (model.graph, *model.graph.node, *model.graph.initializer, *model.graph.input):
        del part.metadata_props[:]  # They hold the paths of sources.
    inputs = make_inputs(3)
    network.zero_grad()
    network(*inputs).sin().sum().backward()
    # The newer exporter folds batch norm into weights that keep their names.
    parameters = [] if dynamo else network.named_parameters()
    gradients = {key: parameter.grad.numpy() for key, parameter in parameters}
    arrays = {key: tensor.numpy() for key, tensor in zip(names, inputs, strict=True)}
    write_fixture(name, model, arrays, gradients)


def main():
    shutil.rmtree(FIXTURES, ignore_errors=True)
    FIXTURES.mkdir()
    write_operators()
    for path in sorted((HERE / "graphs").iterdir()):
        model = onnx.parser.parse_model(path.read_text())
        write_fixture(path.stem, model)
    write_unusual_files(FIXTURES / "unusual")
    for name, (kind, make_inputs) in NETWORKS.items():
        torch.manual_seed(0)
        network = kind().eval()
        with torch.no_grad():
            for tensor in network.state_dict().values():
                if tensor.is_floating_point():
                    tensor += torch.rand_like(tensor) / 4 - 0.1
        write_network(f"{name}_torchscript", network, make_inputs, dynamo=False)
        write_network(f"{name}_dynamo", network, make_inputs, dynamo=True)


if __name__ == "__main__":
    main()
