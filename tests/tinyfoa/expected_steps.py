#!/usr/bin/env python3
"""Prints the expected values of steps_match_pytorch in trainer_test.cpp, using autograd."""

import torch
from torch.nn.functional import cross_entropy, linear

SAMPLES, FEATURES, WIDTH, CLASSES, BATCH = 12, 4, 4, 3, 4


def wave(phase: float, amplitude: float, *shape: int) -> torch.Tensor:
    steps = torch.arange(torch.Size(shape).numel(), dtype=torch.float64)
    return (amplitude * torch.sin(phase + 0.7 * steps * steps)).reshape(shape)


def binarize(t: torch.Tensor) -> torch.Tensor:
    through = t.clamp(-1, 1)
    return (t.sign() * t.abs().mean()).detach() + (through - through.detach())


def show(name: str, values: torch.Tensor) -> None:
    print(name, "{" + ", ".join(f"{value:.6f}" for value in values.flatten().tolist()) + "}")


def train_layer(index: int, x: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    weight = wave(index + 1, 0.98, WIDTH, FEATURES).requires_grad_()
    bias = wave(index + 2, 0.3, WIDTH).requires_grad_()
    head = wave(index + 3, 1, CLASSES, WIDTH)
    frozen = weight.detach()[2:, 2:].clone()
    adam = torch.optim.Adam([weight, bias], lr=0.05)
    losses, scales = [], []
    for inputs, targets in zip(x.split(BATCH), labels.split(BATCH), strict=True):
        sums = linear(inputs, binarize(weight), bias)
        loss = cross_entropy(linear(binarize(sums).relu(), head), targets)
        adam.zero_grad()
        loss.backward()
        adam.step()
        with torch.no_grad():
            weight[2:, 2:] = frozen
            weight.clamp_(-1, 1)
            bias.clamp_(-1, 1)
            losses.append(loss)
            scales.append(sums.abs().mean())
    with torch.no_grad():
        outputs = (linear(x, binarize(weight), bias) > 0) * torch.stack(scales).mean()
        print("layer", index)
        show("loss", torch.stack(losses).mean())
        show("weight", weight)
        show("bias", bias)
        show("logits", linear(outputs[:4], head))
    return outputs


def main() -> None:
    x = (torch.arange(SAMPLES * FEATURES) ** 2 * 37 % 251).double().reshape(SAMPLES, FEATURES)
    x = (x - x.mean()) / x.std()
    for index in range(2):
        x = train_layer(index, x, torch.arange(SAMPLES) % CLASSES)


if __name__ == "__main__":
    main()
