"""Elementwise ops and reductions."""

import math
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cases.inputs import indices, size, x
from cases.writer import case, refused

INT_MIN, INT_MAX = -(2**31), 2**31 - 1


def clamp(t: Tensor, min: float, max: float) -> Tensor:
    if not t.is_floating_point():
        return t.clamp(math.ceil(min), math.floor(max))
    low, high = float(np.float32(min)), float(np.float32(max))
    return torch.where((t >= low) & (t <= high), t, t.detach().clamp(low, high))


def threshold(t: Tensor, value: float) -> float:
    return float(np.float32(value)) if t.is_floating_point() else value


def five_ops() -> None:
    finite = [0.0, -0.0, 1.0, -1.0, 0.7, -0.7, 0.5, 65504.0, -65504.0, 6e-8, 1e-40]
    special = [*finite, math.nan, math.inf, -math.inf]
    integers = torch.tensor(
        [0, 1, -1, 2, -2, 2**24, 2**24 + 1, INT_MIN, INT_MAX] * 9, dtype=torch.int32
    )
    samples = [
        (torch.tensor(finite * 7), True),
        (torch.tensor(special * 5), False),
        (torch.tensor(special * 5).half(), False),
        (integers, False),
        (x(size(), size(17, 40)) * 2, True),
        (x(size(), 3, size(17, 30)).half(), False),
        (x(), True),
        (x(0, 3), False),
    ]
    for t, grad in samples:
        case("five", "abs", torch.abs, t, grad=grad, exact=True)
        case("five", "sign", lambda t: torch.where(t != t, t, t.sign()), t, grad=False, exact=True)
        for low, high in [(-1, 1), (-0.7, 1e5)]:
            case("five", "clamp", clamp, t, grad=grad, exact=True, min=low, max=high)
        for value in [0.7, 0] if t.is_floating_point() else [0.5, -1, 2**24 + 1, 1e10]:
            case(
                "five",
                "lt",
                lambda t, value: t.double() < threshold(t, value),
                t,
                grad=False,
                exact=True,
                value=value,
            )
            case(
                "five",
                "ge",
                lambda t, value: t.double() >= threshold(t, value),
                t,
                grad=False,
                exact=True,
                value=value,
            )
    refused("five", "clamp", x(4), min=1, max=-1)
    refused("five", "clamp", integers, min=0.25, max=0.75)


def xielu(t: Tensor, alpha_p: float, alpha_n: float, beta: float, eps: float) -> Tensor:
    return torch.where(t > 0, alpha_p * t * t, alpha_n * (t.clamp(max=eps).expm1() - t)) + beta * t


def elementwise() -> None:
    names = ["neg", "exp", "expm1", "tanh", "sin", "cos", "erf", "sigmoid", "relu"]
    unary = {name: getattr(torch, name) for name in names}
    for op, fn in (unary | {"silu": F.silu, "gelu": F.gelu}).items():
        case("math", op, fn, x(size(), size(17, 40)) * 3)
        case("math", op, fn, x(size(33, 70)).half())
    for op in ["sqrt", "rsqrt", "log", "log2", "log10"]:
        case("math", op, getattr(torch, op), x(size(), size(17, 40)).abs() + 0.1)
    for op, fn in {
        "sigmoid": torch.sigmoid,
        "tanh": torch.tanh,
        "silu": F.silu,
        "gelu": F.gelu,
    }.items():
        case("math", op, fn, torch.tensor([-1e4, -200, -90, -20, 0, 20, 90, 200, 1e4] * 4))
    case("math", "gelu", F.gelu, x(size(33, 70)) * 3, approximate="tanh")
    case("math", "leaky_relu", F.leaky_relu, x(size(33, 70)), negative_slope=0.2)
    case("math", "elu", F.elu, x(size(33, 70)), alpha=1.5)
    case("math", "xielu", xielu, x(size(33, 70)) * 2, alpha_p=0.8, alpha_n=1.3, beta=0.5, eps=-1e-6)
    for op in ["add", "sub", "mul", "div", "maximum", "minimum"]:
        a, b = size(), size(17, 40)
        for left, right in [((a, b), (a, b)), ((a, 1, b), (3, 1)), ((a, b), ())]:
            case("math", op, getattr(torch, op), x(*left), x(*right).abs() + 0.5)
    for op in ["add", "sub", "mul"]:
        case("math", op, getattr(torch, op), indices(99, 3, 19), indices(99, 19))
    case("math", "pow", torch.pow, x(3, 19).abs() + 0.5, x(19))
    case(
        "math",
        "where",
        lambda c, a, b: torch.where(c != 0, a, b),
        indices(2, 3, 19),
        x(3, 19),
        x(19),
        out_dtype=torch.float32,
    )
    case(
        "math",
        "cast",
        lambda t, dtype: t,
        x(37) * 100,
        exact=True,
        out_dtype=torch.float16,
        dtype="f16",
    )
    case(
        "math",
        "cast",
        lambda t, dtype: t,
        x(37) * 100,
        exact=True,
        out_dtype=torch.int32,
        dtype="i32",
    )
    refused("math", "add", x(2, 3), x(4))
    refused("math", "add", x(3), x(3).half())


def reductions() -> None:
    for op in ["sum", "mean", "amax", "var"]:
        extra: dict[str, Any] = {"correction": size(0, 1)} if op == "var" else {}
        for dim, keepdim in [([0], False), ([-1], True), ([0, 2], False), ([0, 1, 2], False)]:
            case(
                "reduce",
                op,
                getattr(torch, op),
                x(size(), size(), size(17, 30)),
                dim=dim,
                keepdim=keepdim,
                **extra,
            )
    case("reduce", "sum", torch.sum, torch.ones(3001).half() * 0.5, dim=[0], keepdim=False)
    case(
        "reduce", "var", torch.var, x(2, 99) + 30, grad=False, dim=[1], keepdim=False, correction=0
    )
    for axis in [0, -1]:
        case(
            "reduce",
            "argmax",
            torch.argmax,
            indices(4, 5, 37).float(),
            out_dtype=torch.int32,
            dim=axis,
            keepdim=False,
        )
        for op in ["softmax", "log_softmax"]:
            case("reduce", op, getattr(F, op), x(size(), size(17, 40)) * 3, dim=axis)
    case("reduce", "softmax", F.softmax, torch.tensor([[1e4, 1e4 - 1, -math.inf, 0]]), dim=-1)
    case("reduce", "cross_entropy", F.cross_entropy, x(7, 10) * 4, indices(10, 7))
    refused("reduce", "cross_entropy", x(2, 10), torch.tensor([3, 10], dtype=torch.int32))
    refused("reduce", "sum", x(2, 3), dim=[2], keepdim=False)
