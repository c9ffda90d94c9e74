"""Writes from_python.safetensors, beside this script, with Python's safetensors library."""

from pathlib import Path

import torch
from safetensors.torch import save_file

tensors = {
    "f32": torch.tensor([[1.5, -2, 3], [4, 5, 6]]),
    "f16": torch.tensor([0.5, -65504], dtype=torch.float16),
    "bf16": torch.tensor([1, -2.5], dtype=torch.bfloat16),
    "i32": torch.tensor([-(2**31), 7], dtype=torch.int32),
    "i8": torch.tensor([-128, 0, 127], dtype=torch.int8),
    "u8": torch.tensor([255], dtype=torch.uint8),
    "scalar": torch.tensor(42.0),
    "empty": torch.zeros(0, 3),
    "größe": torch.tensor([9.0]),
    "i64": torch.tensor([-(2**31), 2**31 - 1]),
    "i64_large": torch.tensor([0, 2**31]),
    "i16": torch.tensor([-32768, 5], dtype=torch.int16),
    "f64": torch.tensor([0.1, -torch.inf], dtype=torch.float64),
    "f64_large": torch.tensor([1e300], dtype=torch.float64),
    "bool": torch.tensor([True, False, True]),
    "f8": torch.tensor([1.0, 2.0]).to(torch.float8_e4m3fn),
}
metadata = {"format": "pt", "note": 'a "quoted"\nline'}
save_file(tensors, Path(__file__).with_name("from_python.safetensors"), metadata)
