"""Other ways to give an op its attributes, and ops that only other ops call."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from case_file import write_case

from cases.inputs import indices, size, weight, x
from cases.writer import TOLERANCE, case, path_for, refused


def attribute_forms() -> None:
    """Defaults, a number in place of a list or a tensor, and NaN and infinities."""
    rows = x(size(), size(17, 40))
    case("math", "clamp", torch.clamp, rows, exact=True, min=-math.inf, max=0.5)
    case("math", "clamp", torch.clamp, rows, exact=True, min=-0.5, max=None)
    case("math", "clamp_in_place", torch.clamp, rows, grad=False, exact=True, min=-1, max=1)
    refused("math", "clamp", rows, min=math.nan, max=1)
    case("math", "eq", torch.eq, indices(3, 4, 19), indices(3, 19))
    case("math", "sub", torch.sub, rows, other=2.5)
    case("math", "pow", torch.pow, rows, exponent=2)
    case("math", "leaky_relu", F.leaky_relu, rows)
    case("math", "elu", F.elu, rows)
    for op in ["sum", "mean", "amax", "var"]:
        case("reduce", op, getattr(torch, op), rows)
        case("reduce", op, getattr(torch, op), rows, dim=1)
    for keepdim in [False, True]:
        case("reduce", "argmax", torch.argmax, rows, out_dtype=torch.int32, keepdim=keepdim)
    case("nn", "conv2d", F.conv2d, x(1, 2, 6, 7), weight(3, 2, 3, 3))
    case("nn", "conv2d", F.conv2d, x(1, 2, 6, 7), weight(3, 2, 3, 3), stride=2, padding=1)


def slots() -> None:
    """Ops with no function of their own in ops.hpp take the fields of their C struct."""
    case(
        "math",
        "clamp_grad",
        lambda upstream, t, min, max: upstream * ((t >= min) & (t <= max)),
        x(37),
        x(37),
        grad=False,
        min=-1,
        max=0.5,
    )
    parameter, gradient, velocity = x(37), x(37), x(37)
    stepped = parameter.double()
    stepped.grad = gradient.double()
    optimizer = torch.optim.SGD([stepped], lr=0.1, momentum=0.9)
    optimizer.state[stepped]["momentum_buffer"] = velocity.double()
    optimizer.step()
    outputs = [stepped.float(), optimizer.state[stepped]["momentum_buffer"].float()]
    tolerance = TOLERANCE[torch.float32]
    write_case(
        path_for("nn", "sgd_step"),
        "sgd_step",
        {"learning_rate": 0.1, "momentum": 0.9},
        [parameter, gradient, velocity],
        outputs,
        rtol=tolerance,
        atol=tolerance,
    )


def window_forms() -> None:
    """Attributes of pooling, resampling and convolutions that the cases above leave alone."""
    image = x(2, 4, size(7, 9), size(7, 11))
    window: dict[str, Any] = {"kernel_size": 3, "stride": 2, "padding": 1, "ceil_mode": True}
    case("nn", "max_pool2d", F.max_pool2d, image, dilation=[2, 1], **window)
    case("nn", "max_pool2d", F.max_pool2d, image[0].half(), exact=True, kernel_size=2)
    case("nn", "avg_pool2d", F.avg_pool2d, x(1, 2, 8, 6), **window)
    case("nn", "avg_pool2d", F.avg_pool2d, x(0, 2, 4, 4), kernel_size=2)
    refused("nn", "max_pool2d", image, kernel_size=3, padding=2)
    for mode in ["nearest", "bilinear"]:
        case("nn", "upsample2d", F.interpolate, image[:1], scale_factor=[1.7, 0.6], mode=mode)
        case("nn", "upsample2d", F.interpolate, image[:1], size=[13, 5], mode=mode)
    case("nn", "upsample2d", F.interpolate, image, size=4, mode="bilinear", align_corners=True)
    case("nn", "conv1d", F.conv1d, x(4, 9), weight(3, 4, 3), padding="valid")
    case("nn", "conv2d", F.conv2d, image, weight(3, 4, 2, 3), padding="same", dilation=[1, 2])
    case(
        "nn",
        "conv_transpose2d",
        F.conv_transpose2d,
        x(4, 3, 4),
        weight(4, 3, 2, 3),
        stride=[1, 3],
        output_padding=[1, 2],
        dilation=[2, 1],
        groups=2,
    )
    refused("nn", "conv_transpose2d", image, weight(4, 3, 2, 3), stride=2, output_padding=2)
    case("move", "pad2d", F.pad, indices(99, 2, 5, 6), pad=[-1, 2, 1, -2], value=7)
    case("move", "pad2d", F.pad, x(3, 5), pad=[2, -1])
    case("move", "squeeze", torch.squeeze, x(1, 3, 1), dim=1)
    case("move", "squeeze", torch.squeeze, x(1, 3, 1))
    case(
        "move",
        "index_select",
        lambda t, i, dim: t.index_select(dim, i),
        image,
        indices(7, 9),
        dim=-1,
    )
