"""Writes PyTorch's logits for tests/models/resnet18_test.cpp. It needs torch, timm and numpy."""

import argparse
from pathlib import Path

import numpy as np
import timm
import torch

MODEL = "hf_hub:timm/resnet18.a1_in1k"
OUTPUT = Path(__file__).resolve().parents[1] / "tests/models/resnet18_logits.npy"
SIDE = 224


def images() -> torch.Tensor:
    """Two striped pictures in [-2, 2), from integers so that C++ gets the same bits."""
    image, channel, y, x = torch.meshgrid(
        *(torch.arange(extent) for extent in (2, 3, SIDE, SIDE)), indexing="ij"
    )
    level = (x * (3 + channel) + y * (2 + 5 * image) + x * y // 16 + 40 * channel) % 256
    return level.float() / 64 - 2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=OUTPUT)
    output = parser.parse_args().output
    model = timm.create_model(MODEL, pretrained=True).eval()
    with torch.no_grad():
        np.save(output, model(images()).numpy())


if __name__ == "__main__":
    main()
