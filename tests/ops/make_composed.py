#!/usr/bin/env python3
"""Write composed.safetensors: PyTorch's results and gradients for composed_test.cpp.

NAME.in.N, NAME.out.N and NAME.grad.N are a case's inputs, outputs and the gradients for
NAME.upstream at its first output. A layer's weights are NAME.weights.*. Needs torch and
safetensors.
"""

from pathlib import Path

import safetensors.torch
import torch
import torch.nn.functional as F

torch.manual_seed(0)
INF, NAN = float("inf"), float("nan")
tensors = {}


def case(name, function, *inputs):
    inputs = [x.clone().requires_grad_(x.is_floating_point()) for x in inputs]
    outputs = function(*inputs)
    outputs = [outputs] if isinstance(outputs, torch.Tensor) else list(outputs)
    for kind, values in (("in", inputs), ("out", outputs)):
        tensors.update({f"{name}.{kind}.{i}": x.detach() for i, x in enumerate(values)})
    if outputs[0].requires_grad:
        tensors[f"{name}.upstream"] = torch.randn_like(outputs[0])
        outputs[0].backward(tensors[f"{name}.upstream"])
        gradients = {f"{name}.grad.{i}": x.grad for i, x in enumerate(inputs)}
        tensors.update({key: value for key, value in gradients.items() if value is not None})


def layer(name, module, function, *inputs):
    for key, value in module.named_parameters():
        tensors[f"{name}.weights.{key}"] = torch.nn.init.normal_(value, 0, 0.5).detach()
    case(name, lambda *x: function(module, *x), *inputs)


def compare(a, b):
    return a == b, a != b, a < b, a <= b, a > b, a >= b


def assign(x, y):
    z = x * 2
    z += y
    z *= y
    z -= 3
    z /= y
    z[1:2] += 1
    return z


def lstm(module, x, *states):
    y, (h, c) = module(x, states or None)
    return y, h, c


special = torch.tensor([-INF, -2.5, -0.0, 0.0, 1e-40, 0.5, 2.0, INF, NAN])
wide = torch.tensor([-(2**63), -(2**53) - 1, -(2**53), 0, 2**53, 2**53 + 1, 2**63 - 1])
small = torch.tensor([0, 1, 2, 3, 200, 255], dtype=torch.uint8)
halves = [
    -1e10,
    -8388607.5,
    -2.5,
    -1.5,
    -0.5,
    -0.2,
    0,
    0.49999997,
    0.5,
    1.5,
    2.7,
    8388609,
    INF,
    NAN,
]
x = torch.randn(2, 3, 5)
zeros = x.clone()
zeros[0, 0, 1] = zeros[1, 1, 0] = zeros[1, 1, 4] = 0
ties = torch.randint(0, 4, (3, 21)).float()
ties[0, 3] = ties[0, 9] = NAN
ties[0, 12] = INF
flags = torch.rand(3, 4) > 0.5
flags[0], flags[1] = True, False

case("compare_floats", compare, special[:, None], special)
case("compare_i64", compare, wide[:, None], wide)
case("compare_number", lambda x: (*compare(x, 0.5), *compare(2, x), x.isnan(), x.isinf()), special)
case("compare_u8", lambda x: (*compare(x, 2.5), *compare(3, x), x.int() < 300), small)
case(
    "logic",
    lambda a, b: (a.logical_and(b), a.logical_or(b), a.logical_xor(b), b.logical_not()),
    flags[:, :, None],
    special,
)
case(
    "any_all", lambda x: (x.any(1), x.all(1, True), x.any(), x.sum(0), x.tril(), x.nonzero()), flags
)
case("rounding", lambda x: (x.floor(), x.ceil(), x.trunc(), x.round()), torch.tensor(halves))
case("assign", assign, x, torch.rand(5) + 1)
case("amin", lambda x: (x.amin((0, 2)), x.argmin(1)), x)
case("amin_i64", lambda x: (x.amin(), x.argmin(0), x.amax(), x.sum(), x * x, x.float()), wide)
case("amin_u8", lambda x: (x.amin(), x.argmin(0), x.cumsum(0)), small)
case("prod", lambda x: (x.prod(2), x.prod(1, True), x.prod()), zeros)
case("cumsum", lambda x: x.cumsum(2), x)
case("cumprod", lambda x: x.cumprod(2), zeros)
case("logsumexp", lambda x: x.logsumexp((0, 2)), 100 * x)
case("sort", lambda x: (*x.sort(dim=1, stable=True), *x.sort(dim=0, stable=True)), ties)
case("sort_descending", lambda x: x.sort(dim=1, descending=True, stable=True), ties)
case("topk", lambda x: (*x.topk(2), *x.topk(1, 1, largest=False)), x)
case("arange", lambda x: (torch.arange(1, 2.5, 0.25), torch.arange(7, -3, -4)), x)
case("stack", lambda a, b: torch.stack([a, b, a], -2), x, zeros)
case("tile", lambda x: (x.tile(2, 1, 1, 3), x.tile(2), x.tile(1, 0, 1)), x)
case("flip", lambda x: (x.flip(0, 2), x.triu(1), x.triu(-1)), x)
case("pad_reflect", lambda x: F.pad(x, (3, 1, 0, 2), "reflect"), x)
case("pad_edge", lambda x: (F.pad(x, (-1, 7, 2, 0), "replicate"), F.pad(x, (2, 1), "circular")), x)
case("pad_constant", lambda x: F.pad(x, (1, -2, 0, 0, 0, 1), value=7), x)
case("max_pool1d", lambda x: F.max_pool1d(x, 2, 2, 1, ceil_mode=True), x)
case("avg_pool1d", lambda x: F.avg_pool1d(x, 3, 1, 1, count_include_pad=False), x)
case("index_i64", lambda x, i: x.index_select(2, i), x, torch.tensor([4, 0, 4]))

labels = torch.tensor([[0, 2, -100, 1, 1], [2, 2, 0, -100, 1]])
weights = torch.tensor([0.5, 2, 1.25])
soft = torch.rand(2, 3, 5).softmax(1)
chances = torch.tensor([0, 1, 0.3, 0.999, 1e-9])
for name, target in (("labels", labels), ("soft", soft)):
    case(
        f"cross_entropy_{name}",
        lambda x, y, w: (
            F.cross_entropy(x, y, w.detach(), label_smoothing=0.2),
            F.cross_entropy(x, y, w.detach()),
            F.cross_entropy(x, y),
        ),
        x,
        target,
        weights,
    )
case(
    "bce",
    lambda p, y, w: F.binary_cross_entropy(p, y.detach(), w.detach()),
    chances,
    torch.tensor([1, 1, 0.2, 0, 0]),
    torch.rand(5),
)
case(
    "bce_logits",
    lambda x, y, w: F.binary_cross_entropy_with_logits(x, y, w.detach(), pos_weight=w.detach() * 3),
    30 * zeros,
    soft,
    torch.rand(5),
)

q, k, v = torch.randn(2, 4, 3, 2), torch.randn(2, 2, 5, 2), torch.randn(2, 2, 5, 3)
seen = torch.rand(2, 1, 3, 5) > 0.4
seen[1, 0, 1] = False
for name, mask in (("bool", seen), ("float", torch.randn(3, 5))):
    case(
        f"attention_{name}",
        lambda q, k, v, m: F.scaled_dot_product_attention(q, k, v, m, enable_gqa=True),
        q,
        k,
        v,
        mask,
    )
# Longer than one chunk of the backward pass.
behind = torch.arange(70)[:, None] - torch.arange(70)
case(
    "attention_window",
    lambda *x: F.scaled_dot_product_attention(*x, (behind >= 0) & (behind < 9), enable_gqa=True),
    torch.randn(1, 2, 70, 2),
    torch.randn(1, 1, 70, 2),
    torch.randn(1, 1, 70, 2),
)

nn = torch.nn
deep = {"num_layers": 2, "bidirectional": True, "batch_first": True}
state = torch.randn(4, 2, 2)
layer("lstm", nn.LSTM(5, 2, **deep), lstm, x, state, state.flip(0))
layer("lstm_plain", nn.LSTM(5, 2, bias=False, batch_first=True), lstm, x)
layer("gru", nn.GRU(5, 2, **deep), lambda m, *x: m(*x), x, state)
layer("group_norm", nn.GroupNorm(2, 6), lambda m, x: m(x), torch.randn(2, 6, 2, 3))
layer("instance_norm", nn.InstanceNorm1d(3, affine=True), lambda m, x: m(x), x)
layer(
    "cross_attention",
    nn.MultiheadAttention(4, 2, batch_first=True),
    lambda m, x, y, mask: m(x, y, y, key_padding_mask=~mask[:, 0, 0])[0],
    torch.randn(2, 3, 4),
    torch.randn(2, 5, 4),
    torch.arange(5) < torch.tensor([5, 2]).view(2, 1, 1, 1),
)

safetensors.torch.save_file(
    {key: value.contiguous().clone() for key, value in tensors.items()},
    Path(__file__).with_name("composed.safetensors"),
)
