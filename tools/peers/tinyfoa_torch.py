#!/usr/bin/env python3
"""Fully connected TinyFoA in PyTorch, tuned for the CPU.

It is the speed and accuracy peer for `ferrule train`: the data stays in memory, the gradient is
written out by hand for the trained block alone, Adam is fused, and finished layers run once.
Prints one JSON line per layer.
"""

import argparse
import gzip
import json
import math
import resource
import time
from pathlib import Path

import numpy as np
import torch

Block = tuple[slice, slice]

INTEGER_OPTIONS = {
    "layers": 4,
    "width": 2000,
    "epochs": 2,
    "slices": 2,
    "batch": 100,
    "limit": 0,
    "seed": 0,
    "threads": 2,
}


def read_split(folder: Path, stem: str) -> tuple[torch.Tensor, torch.Tensor]:
    with gzip.open(folder / f"{stem}-labels-idx1-ubyte.gz") as file:
        labels = np.frombuffer(file.read(), np.uint8, offset=8)
    with gzip.open(folder / f"{stem}-images-idx3-ubyte.gz") as file:
        images = np.frombuffer(file.read(), np.uint8, offset=16).reshape(len(labels), -1)
    return torch.tensor(images, dtype=torch.float32), torch.tensor(labels, dtype=torch.int64)


def part(size: int, index: int, parts: int) -> slice:
    return slice(size * index // parts, size * (index + 1) // parts)


def activate(z: torch.Tensor) -> torch.Tensor:
    """relu(binarize(z))."""
    return (z > 0).float().mul_(z.abs().mean())


class Layer:
    def __init__(self, inputs: int, width: int, classes: int) -> None:
        bound = 1 / math.sqrt(inputs)
        self.weight = torch.empty(width, inputs).uniform_(-bound, bound)
        self.bias = torch.empty(width).uniform_(-bound, bound)
        self.head = torch.randn(classes, width) * math.sqrt(2 / width)
        self.signs = self.weight.sign()

    def scale(self) -> float:
        return float(torch.linalg.vector_norm(self.weight, 1, dim=1).sum() / self.weight.numel())

    def outputs(self, x: torch.Tensor, batch: int) -> torch.Tensor:
        z = torch.addmm(self.bias, x, self.signs.T, alpha=self.scale())
        return torch.cat([activate(rows) for rows in z.split(batch)])

    def train(
        self,
        x: torch.Tensor,
        y: torch.Tensor,
        block: Block,
        frozen: Block | None,
        adam: torch.optim.Adam,
        batch: int,
    ) -> None:
        """One pass over (x, y) that updates `block`, less `frozen`."""
        rows, cols = block
        weight, bias = adam.param_groups[0]["params"]
        weight.grad = torch.empty_like(weight)
        for xb, yb in zip(x.split(batch), y.split(batch), strict=True):
            z = torch.addmm(self.bias, xb, self.signs.T, alpha=self.scale())
            error = (activate(z) @ self.head.T).softmax(1)
            error[torch.arange(len(yb)), yb] -= 1
            z = z[:, rows]
            dz = (error @ self.head[:, rows]).mul_((z > 0) & (z <= 1)).div_(len(yb))
            torch.mm(dz.T, xb[:, cols], out=weight.grad)
            bias.grad = dz.sum(0)
            adam.step()
            if frozen:
                weight[frozen] = self.weight[frozen]
            self.weight[block] = weight.clamp_(-1, 1)
            self.bias[rows] = bias.clamp_(-1, 1)
            torch.sign(weight, out=self.signs[block])

    def optimizer(self, block: Block, lr: float) -> torch.optim.Adam:
        return torch.optim.Adam(
            [self.weight[block].clone(), self.bias[block[0]].clone()], lr, fused=True
        )


def fit(layer: Layer, x: torch.Tensor, y: torch.Tensor, args: argparse.Namespace) -> None:
    width, inputs = layer.weight.shape
    m = args.slices
    if args.schedule == "freeze":
        whole = (slice(None), slice(None))
        adam = layer.optimizer(whole, args.lr)
        for epoch in range(1, args.epochs + 1):
            frozen = (part(width, epoch % m, m), part(inputs, epoch % m, m))
            layer.train(x, y, whole, frozen, adam, args.batch)
        return
    share = math.ceil(len(x) / args.batch / m**2) * args.batch
    for epoch in range(args.epochs):
        for turn, (xs, ys) in enumerate(zip(x.split(share), y.split(share), strict=True)):
            i, j = divmod((turn + epoch) % m**2, m)
            block = (part(width, i, m), part(inputs, j, m))
            layer.train(xs, ys, block, None, layer.optimizer(block, args.lr), args.batch)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of gzipped IDX files")
    parser.add_argument("--schedule", choices=["freeze", "slice"], default="freeze")
    for name, default in INTEGER_OPTIONS.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--lr", type=float, default=1e-4)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.manual_seed(args.seed)

    x, y = read_split(args.data, "train")
    test_x, test_y = read_split(args.data, "t10k")
    if args.limit:
        x, y = x[: args.limit], y[: args.limit]
    mean, std = x.mean(), x.std()
    x, test_x = (x - mean) / std, (test_x - mean) / std

    for index in range(args.layers):
        layer = Layer(x.shape[1], args.width, int(y.max()) + 1)
        start = time.perf_counter()
        fit(layer, x, y, args)
        if index + 1 < args.layers:
            x = layer.outputs(x, args.batch)
        seconds = time.perf_counter() - start
        test_x = layer.outputs(test_x, args.batch)
        accuracy = ((test_x @ layer.head.T).argmax(1) == test_y).float().mean()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        result = {
            "layer": index,
            "test_accuracy": round(float(accuracy), 4),
            "train_seconds": round(seconds, 2),
            "peak_rss_bytes": peak,
        }
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
