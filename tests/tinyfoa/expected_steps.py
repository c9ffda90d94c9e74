#!/usr/bin/env python3
"""Writes expected_steps.safetensors, with which layer_test.cpp compares a layer's first steps.

Dense layers are trained by tools/peers/tinyfoa_torch.py, and locally connected ones by autograd.
"""

import argparse
import itertools
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch.nn.functional import batch_norm, cross_entropy, linear, pad, unfold

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/peers"))

from tinyfoa_torch import Layer, fit, part

STEPS, BATCH, SLICES, CLASSES, RATE = 8, 4, 2, 3, 0.05
DENSE_INPUTS, DENSE_WIDTH = 70, 7
IMAGE, CHANNELS = (3, 2, 3), 4
BIT_MEAN = 0.375

Tensors = dict[str, torch.Tensor]


def uniform(bound: float, *shape: int) -> torch.Tensor:
    return torch.empty(shape).uniform_(-bound, bound)


def draw_start(weight: tuple[int, ...], bias: tuple[int, ...], features: int, kind: str) -> Tensors:
    x = uniform(1, STEPS * BATCH, features)
    return {
        "x": (x > 0).float() - BIT_MEAN if kind == "bits" else x,
        "labels": torch.randint(CLASSES, (STEPS * BATCH,), dtype=torch.int32),
        "latent": uniform(1, *weight),
        "bias": uniform(1, *bias),
        "head": uniform(1, CLASSES, torch.Size(bias).numel()),
    }


def train_dense(start: Tensors, schedule: str) -> Tensors:
    layer = Layer(DENSE_INPUTS, DENSE_WIDTH, CLASSES)
    layer.weight, layer.bias = start["latent"][0].clone(), start["bias"].clone()
    layer.head, layer.signs = start["head"], layer.weight.sign()
    options = argparse.Namespace(schedule=schedule, slices=SLICES, epochs=1, batch=BATCH, lr=RATE)
    fit(layer, start["x"], start["labels"].long(), options)
    return {"latent": layer.weight, "bias": layer.bias, "weight_scale": torch.tensor(layer.scale())}


def binarize(t: torch.Tensor) -> torch.Tensor:
    through = t * (t.abs() <= 1)
    return (t.sign() * t.abs().mean()).detach() + (through - through.detach())


def learning_masks(start: Tensors, schedule: str, turn: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Where the weights and the biases learn, in the first epoch."""
    row, column = divmod(turn, SLICES) if schedule == "slice" else (1, 1)
    rows, inputs = part(CHANNELS, row, SLICES), part(IMAGE[0], column, SLICES)
    weights = torch.zeros_like(start["latent"], dtype=torch.bool)
    weights[:, rows, inputs.start * 9 : inputs.stop * 9] = True
    biases = torch.zeros_like(start["bias"], dtype=torch.bool)
    biases[rows] = True
    return (weights, biases) if schedule == "slice" else (~weights, torch.ones_like(biases))


def train_locally_connected(start: Tensors, schedule: str) -> Tensors:
    weight, bias = (start[name].double().requires_grad_() for name in ("latent", "bias"))
    gain, shift, mean, variance = (torch.full((CHANNELS,), v).double() for v in (1, 0, 0, 1))
    trained = [weight, bias, gain.requires_grad_(), shift.requires_grad_()]
    images = start["x"].double().reshape(-1, *IMAGE)
    batches = zip(images.split(BATCH), start["labels"].long().split(BATCH), strict=True)
    steps_per_turn = STEPS // SLICES**2 if schedule == "slice" else STEPS
    losses = []
    for step, (x, labels) in enumerate(batches):
        if step % steps_per_turn == 0:
            adam = torch.optim.Adam(trained, RATE)
            masks = learning_masks(start, schedule, step // steps_per_turn)
        windows = unfold(pad(x, (1, 1, 1, 1)), 3)
        z = torch.einsum("nkp,pok->nop", windows, binarize(weight)).reshape(-1, *bias.shape) + bias
        h = binarize(batch_norm(z, mean, variance, gain, shift, training=True).relu())
        losses.append(cross_entropy(linear(h.flatten(1), start["head"].double()), labels))
        adam.zero_grad()
        losses[-1].backward()
        weight.grad *= masks[0]
        bias.grad *= masks[1]
        adam.step()
        with torch.no_grad():
            weight.clamp_(-1, 1)
            bias.clamp_(-1, 1)
    return {
        "latent": weight,
        "bias": bias,
        "losses": torch.stack(losses),
        "norm.weight": gain,
        "norm.bias": shift,
        "norm.running_mean": mean,
        "norm.running_var": variance,
    }


def main() -> None:
    torch.manual_seed(0)
    tensors = {}
    for arch, kind in itertools.product(("fc", "lc"), ("floats", "bits")):
        if arch == "fc":
            start = draw_start((1, DENSE_WIDTH, DENSE_INPUTS), (DENSE_WIDTH,), DENSE_INPUTS, kind)
        else:
            weight = (IMAGE[1] * IMAGE[2], CHANNELS, IMAGE[0] * 9)
            start = draw_start(weight, (CHANNELS, *IMAGE[1:]), torch.Size(IMAGE).numel(), kind)
        tensors |= {f"{arch}.{kind}.{name}": value for name, value in start.items()}
        for schedule in ("freeze", "slice"):
            train = train_dense if arch == "fc" else train_locally_connected
            for name, value in train(start, schedule).items():
                tensors[f"{arch}.{kind}.{schedule}.{name}"] = value.detach().float()
    save_file(tensors, Path(__file__).with_suffix(".safetensors"))


if __name__ == "__main__":
    main()
