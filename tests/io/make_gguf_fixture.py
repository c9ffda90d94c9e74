"""Writes from_python.gguf, beside this script, with Python's gguf library."""

from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type

BLOCK_TYPES = """Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 IQ4_NL Q2_K Q3_K Q4_K Q5_K Q6_K
    IQ4_XS IQ3_S IQ3_XXS IQ2_S IQ2_XS IQ2_XXS IQ1_M IQ1_S TQ2_0 TQ1_0 MXFP4 NVFP4"""

writer = gguf.GGUFWriter(Path(__file__).with_name("from_python.gguf"), "sample")
writer.add_custom_alignment(64)
writer.add_uint8("u8", 255)
writer.add_int8("i8", -128)
writer.add_uint16("u16", 65535)
writer.add_int16("i16", -32768)
writer.add_uint32("u32", 2**32 - 1)
writer.add_int32("i32", -(2**31))
writer.add_uint64("u64", 2**63 - 1)
writer.add_uint64("u64_large", 2**63)
writer.add_int64("i64", -(2**40))
writer.add_float32("f32", 1.5)
writer.add_float64("f64", 0.1)
writer.add_bool("bool", True)
writer.add_string("text", "größe")
writer.add_array("integers", [1, -2, 3, 4, 5])
writer.add_array("reals", [0.5, -2.0])
writer.add_array("booleans", [True, False])
writer.add_array("texts", ["a", "", "b\n"])

values = np.array([[1.5, -2, 3], [4, 5, 6]], np.float32)
writer.add_tensor("f32", values)
writer.add_tensor("f16", values.astype(np.float16))
writer.add_tensor("bf16", gguf.quantize(values, Type.BF16), raw_dtype=Type.BF16)
writer.add_tensor("f64", values.astype(np.float64))
for integer in (np.int8, np.int16, np.int32, np.int64):
    writer.add_tensor(f"i{np.iinfo(integer).bits}", np.array([-128, 127], integer))
writer.add_tensor("other", np.zeros((1, 292), np.uint8), raw_dtype=Type.Q8_K)

# Bytes below 0x40 keep every f16 scale finite.
generator = np.random.default_rng(0)
for name in BLOCK_TYPES.split():
    blocks = generator.integers(0x20, 0x40, (1, gguf.GGML_QUANT_SIZES[Type[name]][1]), np.uint8)
    writer.add_tensor(name.lower(), blocks, raw_dtype=Type[name])
    writer.add_tensor(f"{name.lower()}.decoded", gguf.dequantize(blocks, Type[name]))

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
