"""The ops behind layers and whole models."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from cases.inputs import indices, size, weight, x
from cases.writer import case, refused


def attention(q: Tensor, k: Tensor, v: Tensor, causal: bool, scale: float, window: int) -> Tensor:
    behind = torch.arange(q.shape[2])[:, None] + k.shape[2] - q.shape[2] - torch.arange(k.shape[2])
    mask = (behind >= 0) & (behind < (window or k.shape[2])) if causal else None
    return F.scaled_dot_product_attention(q, k, v, mask, scale=scale, enable_gqa=True)


def layers() -> None:
    m, k, n = size(3, 19), size(17, 50), size(5, 35)
    for left, right in [
        ((m, k), (k, n)),
        ((1, k), (k, n)),
        ((2, 1, 3, k), (2, k, 5)),
        ((k,), (k, n)),
        ((3, 0), (0, 4)),
    ]:
        case("nn", "matmul", torch.matmul, x(*left), x(*right) / 4)
    case("nn", "matmul", torch.matmul, x(m, k).half(), (x(k, n) / 4).half())
    case("nn", "linear", F.linear, x(2, m, k), weight(n, k), x(n))
    case("nn", "linear", F.linear, x(1, k), weight(n, k))
    refused("nn", "matmul", x(2, 3), x(4, 2))
    for rank in [1, 2, 3]:
        extent = [size(5, 7) for _ in range(rank)]
        for stride, padding, dilation, groups in [(1, 0, 1, 1), (2, 1, 1, 2), (1, 2, 2, 4)]:
            attrs: dict[str, Any] = {
                "stride": [stride] * rank,
                "padding": [padding] * rank,
                "dilation": [dilation] * rank,
                "groups": groups,
            }
            case(
                "nn",
                f"conv{rank}d",
                getattr(F, f"conv{rank}d"),
                x(2, 4, *extent),
                weight(4, 4 // groups, *[3, 2, 2][:rank]),
                x(4),
                **attrs,
            )
        if rank < 3:
            case(
                "nn",
                f"conv_transpose{rank}d",
                getattr(F, f"conv_transpose{rank}d"),
                x(2, 3, *extent),
                weight(3, 2, *[3] * rank),
                x(2),
                stride=[2] * rank,
                padding=[1] * rank,
                output_padding=[1] * rank,
            )
    image = x(2, 3, size(7, 9), size(7, 11))
    case("nn", "max_pool2d", F.max_pool2d, image, kernel_size=[3, 2], stride=[2, 2], padding=[1, 0])
    for include in [True, False]:
        case(
            "nn",
            "avg_pool2d",
            F.avg_pool2d,
            image,
            kernel_size=[3, 3],
            stride=[2, 1],
            padding=[1, 1],
            count_include_pad=include,
        )
    for mode in ["nearest", "bilinear"]:
        case("nn", "upsample2d", F.interpolate, image[:1], scale_factor=[2, 3], mode=mode)
    case(
        "nn",
        "layer_norm",
        lambda t, w, b, eps: F.layer_norm(t, w.shape, w, b, eps),
        x(m, k),
        x(k),
        x(k),
        eps=1e-5,
    )
    case(
        "nn",
        "rms_norm",
        lambda t, w, eps: F.rms_norm(t, w.shape, w, eps),
        x(2, m, k),
        x(k),
        eps=1e-5,
    )
    for queries, causal, window in [(9, False, 0), (9, True, 0), (1, True, 0), (4, True, 3)]:
        case(
            "nn",
            "attention",
            attention,
            x(1, 4, queries, 16),
            x(1, 2, 9, 16),
            x(1, 2, 9, 16),
            causal=causal,
            scale=0.25,
            window=window,
        )


def rope(t: Tensor, positions: Tensor, frequencies: Tensor, interleaved: bool) -> Tensor:
    """t is [batch, heads, tokens, head size]."""
    angles = positions[:, None] * frequencies.detach()
    a, b = (t[..., 0::2], t[..., 1::2]) if interleaved else t.chunk(2, -1)
    turned = [a * angles.cos() - b * angles.sin(), a * angles.sin() + b * angles.cos()]
    return torch.stack(turned, -1).flatten(-2) if interleaved else torch.cat(turned, -1)


def locally_connected2d(
    t: Tensor, w: Tensor, bias: Tensor, stride: list[int], padding: list[int]
) -> Tensor:
    """w is [out height, out width, out channels, in channels, kernel height, kernel width]."""
    patches = F.unfold(t, w.shape[-2:], stride=stride, padding=padding).unflatten(2, w.shape[:2])
    return torch.einsum("nkhw,hwok->nohw", patches, w.flatten(3)) + bias


def binarize(t: Tensor) -> Tensor:
    passed = t * (t.abs() <= 1)
    return (t.sign() * t.abs().mean()).detach() + passed - passed.detach()


def batch_norm(t: Tensor, w: Tensor, bias: Tensor, *statistics: Tensor, eps: float) -> Tensor:
    """Uses the given mean and variance, or without them the batch's own."""
    mean, variance = [s.detach() for s in statistics] or [None, None]
    return F.batch_norm(t, mean, variance, w, bias, training=not statistics, eps=eps)


def model_parts() -> None:
    n, k = size(5, 9), size(17, 50)
    for interleaved in [False, True]:
        case(
            "nn",
            "rope",
            rope,
            x(1, 2, n, 16),
            indices(20, n),
            1e4 ** -torch.arange(0, 1, 1 / 8),
            interleaved=interleaved,
        )
    case(
        "nn",
        "locally_connected2d",
        locally_connected2d,
        x(2, 3, 5, n),
        x(5, n, 4, 3, 3, 3) / 5,
        x(4, 5, n),
        stride=[1, 1],
        padding=[1, 1],
    )
    for t in [x(n, k), torch.tensor([-1.5, -1, -0.0, 0, 1, 1.5]), torch.zeros(5)]:
        case("nn", "binarize", binarize, t)
    case("nn", "batch_norm", batch_norm, x(3, 4, 5, n), x(4), x(4), eps=1e-5)
    case(
        "nn", "batch_norm", batch_norm, x(3, 4, 5, n), x(4), x(4), x(4), x(4).abs() + 0.5, eps=1e-5
    )
    case("reduce", "mse_loss", F.mse_loss, x(n, k), x(n, k))
    for narrow in [torch.float16, torch.bfloat16]:
        case("nn", "linear", F.linear, x(3, k), weight(n, k).to(narrow), grad=False)
        case("math", "mul", torch.mul, x(n, k).to(narrow), x(k).to(narrow))
    case(
        "math",
        "cast",
        lambda t, dtype: t,
        x(37) * 100,
        exact=True,
        out_dtype=torch.bfloat16,
        dtype="bf16",
    )
