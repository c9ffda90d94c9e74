"""Times cases of `ferrule bench` in PyTorch, in each setting that might be its fastest.

It reads the work from each case's name, and prints a line of JSON for each case and setting.
"""

import argparse
import json
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import torch
from torch.nn import functional

sys.path.append(str(Path(__file__).resolve().parents[2] / "tools/peers"))
import cnn_torch

Call = Callable[[], object]
Settings = Iterator[tuple[str, Call]]

ROW_ELEMENTS = 1000
SAMPLE_SECONDS = 1e-3
LAYOUTS = {"contiguous": torch.contiguous_format, "channels_last": torch.channels_last}


def values(*shape: int) -> torch.Tensor:
    return torch.empty(shape).uniform_(-2, 2)


def numbers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)]


def linear(_dtype: str, shape: str) -> Settings:
    m, k, n = numbers(shape)
    x, weight = values(m, k), values(n, k)
    yield "linear", partial(functional.linear, x, weight)
    yield "transposed weight", partial(torch.mm, x, weight.T.contiguous())
    if torch.backends.mkldnn.is_available():
        yield "oneDNN", partial(functional.linear, x.to_mkldnn(), weight.to_mkldnn())


def conv(op: str, shape: str) -> Settings:
    batch, channels, height, width, filters, kernel, stride = numbers(shape)
    strides, padding = [stride, stride], [kernel // 2, kernel // 2]
    for name, layout in LAYOUTS.items():
        x = values(batch, channels, height, width).contiguous(memory_format=layout)
        weight = values(filters, channels, kernel, kernel).contiguous(memory_format=layout)
        call = partial(torch.conv2d, x, weight, None, strides, padding)
        if op != "conv2d":
            wanted = [op == "conv2d_input_grad", op == "conv2d_weight_grad", False]
            geometry = (strides, padding, [1, 1], False, [0, 0], 1)
            backward = torch.ops.aten.convolution_backward.default
            call = partial(backward, call().uniform_(-2, 2), x, weight, None, *geometry, wanted)
        yield name, call


def elementwise(op: str, size: str) -> Settings:
    x = values(int(float(size)) // ROW_ELEMENTS, ROW_ELEMENTS)
    # Numbers as tensors spare PyTorch from wrapping them in each call.
    arguments: dict[str, Callable[[], tuple[object, ...]]] = {
        "clamp": lambda: (-1.0, 1.0),
        "lt": lambda: (torch.tensor(0.5),),
        "ge": lambda: (torch.tensor(0.5),),
        "add": lambda: (values(*x.shape),),
        "softmax": lambda: (-1,),
        "rms_norm": lambda: ([ROW_ELEMENTS], values(ROW_ELEMENTS), 1e-5),
    }
    function = functional.gelu if op == "gelu" else getattr(torch, op)
    yield "eager", partial(function, x, *arguments.get(op, tuple)())


def cnn_step(layout: torch.memory_format, batch: int) -> Call:
    network = cnn_torch.make_network().to(memory_format=layout)
    adam = torch.optim.Adam(network.parameters(), fused=True)
    pixels = torch.randint(256, (batch, 1, 28, 28), dtype=torch.uint8)
    labels = torch.randint(10, (batch,))

    def step() -> None:
        adam.zero_grad()
        functional.cross_entropy(network(pixels / 255), labels).backward()
        adam.step()

    return step


def training(_op: str, batch: str) -> Settings:
    for name, layout in LAYOUTS.items():
        yield name, cnn_step(layout, int(batch))


GROUPS = {"linear": linear, "conv": conv, "elementwise": elementwise, "training": training}


def time_calls(call: Call, seconds: float) -> float:
    """As bench/suite/timer.cpp does, but oneDNN and the allocator get more calls to warm up."""

    def sample(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return time.perf_counter() - start

    sample(3)
    samples: list[float] = []
    calls = 1
    end = time.perf_counter() + seconds
    while not samples or time.perf_counter() < end:
        taken = sample(calls)
        if taken < SAMPLE_SECONDS:
            calls *= 2
        else:
            samples.append(taken / calls)
    return median(samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+")
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--threads", type=int, required=True)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    torch.manual_seed(0)
    for name in args.names:
        group, op, shape = name.split("/")
        with torch.inference_mode(group != "training"):
            for setting, call in GROUPS[group](op, shape):
                seconds = time_calls(call, args.seconds)
                print(json.dumps({"name": name, "setting": setting, "seconds": seconds}))


if __name__ == "__main__":
    main()
