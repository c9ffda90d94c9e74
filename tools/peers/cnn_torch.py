"""Trains the network of examples/cnn.hpp in PyTorch, and writes tests/examples/cnn_losses.txt."""

import argparse
import gzip
import math
from pathlib import Path

import torch
from torch import nn

OUTPUT = Path(__file__).resolve().parents[2] / "tests/examples/cnn_losses.txt"
STEPS = 20
BATCH_SIZE = 64
LEARNING_RATE = 2e-3


def make_network() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(32 * 7 * 7, 128),
        nn.ReLU(),
        nn.Linear(128, 10),
    )


def assign_formula_weights(network: nn.Module) -> None:
    """Uniform within 1 / sqrt(fan in), from a generator that cnn_test.cpp repeats."""
    state = 1
    bound = 0.0
    for parameter in network.parameters():
        if parameter.dim() > 1:
            bound = 1 / math.sqrt(parameter[0].numel())
        values = []
        for _ in range(parameter.numel()):
            state = (state * 1664525 + 1013904223) % 2**32
            values.append((state / 2**31 - 1) * bound)
        parameter.data = torch.tensor(values).reshape(parameter.shape)


def read_idx(path: Path, header_bytes: int, count: int) -> torch.Tensor:
    with gzip.open(path) as file:
        file.seek(header_bytes)
        return torch.frombuffer(bytearray(file.read(count)), dtype=torch.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    data = parser.parse_args().data
    count = STEPS * BATCH_SIZE
    pixels = read_idx(data / "train-images-idx3-ubyte.gz", 16, count * 28 * 28)
    images = pixels.reshape(STEPS, BATCH_SIZE, 1, 28, 28) / 255
    labels = read_idx(data / "train-labels-idx1-ubyte.gz", 8, count).reshape(STEPS, -1).long()

    torch.set_num_threads(1)
    network = make_network()
    assign_formula_weights(network)
    adam = torch.optim.Adam(network.parameters(), lr=LEARNING_RATE)
    lines = []
    for step in range(STEPS):
        adam.zero_grad()
        loss = nn.functional.cross_entropy(network(images[step]), labels[step])
        loss.backward()
        adam.step()
        lines.append(f"{loss.item():.7f}\n")
    OUTPUT.write_text("".join(lines))


if __name__ == "__main__":
    main()
