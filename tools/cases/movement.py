"""Views, copies and quantized weights."""

import math

import gguf
import numpy as np
import torch
import torch.nn.functional as F
from case_file import write_case
from torch import Tensor

from cases.inputs import indices, size, x
from cases.writer import case, path_for, refused, run


def slices(t: Tensor, start: list[int], stop: list[int], step: list[int]) -> Tensor:
    return t[tuple(map(slice, start, stop, step))]


def slice_write(t: Tensor, source: Tensor, start: list[int]) -> Tensor:
    result = t.clone()
    result[tuple(slice(s, s + n) for s, n in zip(start, source.shape, strict=True))] = source
    return result


def movement() -> None:
    image = x(2, 3, size(5, 7), size(6, 9))
    case("move", "slice", slices, image, start=[0, 1, 1, 0], stop=[2, 3, 5, 6], step=[1, 1, 2, 3])
    case("move", "slice_write", slice_write, x(7, 19), x(3, 11), start=[size(0, 4), size(0, 8)])
    case("move", "pad2d", F.pad, image, pad=[1, 2, 0, 3], value=0.5)
    case(
        "move",
        "unfold",
        lambda t, dim, size, step: t.unfold(dim, size, step),
        image,
        dim=2,
        size=3,
        step=1,
    )
    case(
        "move",
        "im2col",
        F.unfold,
        image,
        kernel_size=[3, 2],
        stride=[2, 1],
        padding=[1, 0],
        dilation=[1, 2],
    )
    case("move", "permute", torch.permute, image, dims=[0, 2, 3, 1])
    case("move", "reshape", torch.reshape, image, shape=[3, -1])
    case(
        "move",
        "concat",
        lambda *parts, dim: torch.cat(parts, dim),
        x(2, 3, 5),
        x(2, 0, 5),
        x(2, 4, 5),
        dim=1,
    )
    case("move", "tril", torch.tril, x(2, 5, 7), diagonal=size(-1, 1))
    case(
        "move",
        "index_select",
        lambda t, i, dim: t.index_select(dim, i),
        x(5, 19),
        indices(5, 9),
        dim=0,
    )
    case("move", "gather", lambda t, i, dim: t.gather(dim, i), x(5, 19), indices(19, 5, 30), dim=1)
    refused("move", "index_select", x(5, 3), torch.tensor([5], dtype=torch.int32), dim=0)
    refused("move", "slice_write", x(4, 4), x(2, 2), start=[3, 0])


def quantized() -> None:
    # Byte offsets of each block's float16 scales, which must be finite.
    scales = {
        "Q4_0": [0],
        "Q4_1": [0, 2],
        "Q5_0": [0],
        "Q5_1": [0, 2],
        "Q8_0": [0],
        "IQ4_NL": [0],
        "Q2_K": [80, 82],
        "Q3_K": [108],
        "Q4_K": [0, 2],
        "Q5_K": [0, 2],
        "Q6_K": [208],
    }
    rng = np.random.default_rng(run.seed)
    for name, offsets in scales.items():
        kind = gguf.GGMLQuantizationType[name]
        elements, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        rows, cols = size(3, 5), 3 * elements
        blocks = rng.integers(0, 256, (rows * 3, block_bytes), np.uint8)
        for at in offsets:
            blocks[:, at : at + 2] = (
                rng.uniform(1e-3, 1e-2, (len(blocks), 1)).astype(np.float16).view(np.uint8)
            )
        packed = torch.tensor(blocks.reshape(rows, -1))
        dense = torch.tensor(gguf.quants.dequantize(packed.numpy(), kind))
        write_case(
            path_for("quant", "cast"),
            "cast",
            {"dtype": "f32"},
            [packed],
            [dense],
            rtol=1e-6,
            atol=1e-6,
            extra={"in.0.dtype": name.lower()},
        )
        rows_in = x(size(1, 3), cols)
        # Rounding activations to 8 bits is allowed: about six standard deviations of that error.
        bound = 0.05 * float(dense.norm(dim=1).max())
        write_case(
            path_for("quant", "linear"),
            "linear",
            {},
            [rows_in, packed],
            [rows_in @ dense.T],
            atol=bound,
            extra={"in.1.dtype": name.lower()},
        )


def views() -> None:
    block = x(size(), 1, size(5, 7), size(3, 9))
    case("move", "flatten", torch.flatten, block, start_dim=1, end_dim=-2)
    case("move", "flatten", torch.flatten, block)
    case("move", "squeeze", torch.squeeze, block, dim=1)
    case("move", "unsqueeze", torch.unsqueeze, block, dim=-1)
    case("move", "transpose", torch.transpose, block, dim0=0, dim1=2)
    case("move", "broadcast", lambda t, shape: t.expand(shape), x(3, 1), shape=[2, 3, size()])
    case(
        "move",
        "slice",
        lambda t, dim, start, step: t[:, :, start::step],
        block,
        dim=2,
        start=-4,
        step=2,
    )
    write_case(
        path_for("move", "split"), "split", {"split_size": 2, "dim": 2}, [block], block.split(2, 2)
    )
    case("move", "copy", torch.clone, block)
    case("move", "contiguous", torch.clone, block, grad=False)
    case(
        "move",
        "fill_in_place",
        lambda t, value: torch.full_like(t, value),
        block,
        grad=False,
        value=math.nan,
    )
    case("move", "slice_write_in_place", slice_write, x(7, 19), x(3, 11), grad=False, start=[2, 5])
    case(
        "move",
        "scatter_add",
        lambda t, i, v, dim: t.scatter_add(dim, i, v),
        x(5, 7),
        indices(7, 5, 30),
        x(5, 30),
        dim=1,
    )
    refused("move", "squeeze", block, dim=4)
    refused("move", "gather", x(2, 3), torch.full((2, 1), 3, dtype=torch.int32), dim=1)
