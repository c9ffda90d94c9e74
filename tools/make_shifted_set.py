#!/usr/bin/env python3
"""Writes a translated, noisy copy of an IDX image set, to measure fine-tuning on. Needs numpy."""

import argparse
import gzip
import struct
from pathlib import Path

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="folder of gzipped IDX files")
    parser.add_argument("output", type=Path)
    parser.add_argument("--pixels", type=int, default=2, help="translation down and to the right")
    parser.add_argument("--noise", type=float, default=25, help="deviation, in grey levels")
    args = parser.parse_args()
    generator = np.random.default_rng(0)
    args.output.mkdir(parents=True, exist_ok=True)

    for split in ("train", "t10k"):
        labels, images = f"{split}-labels-idx1-ubyte", f"{split}-images-idx3-ubyte"
        (args.output / labels).write_bytes(
            gzip.decompress((args.source / f"{labels}.gz").read_bytes())
        )
        raw = gzip.decompress((args.source / f"{images}.gz").read_bytes())
        count, height, width = struct.unpack(">3I", raw[4:16])
        clean = np.frombuffer(raw, np.uint8, offset=16).reshape(count, height, width)
        moved = np.pad(clean, [(0, 0), (args.pixels, 0), (args.pixels, 0)])[:, :height, :width]
        noisy = np.clip(moved + generator.normal(0, args.noise, moved.shape), 0, 255)
        (args.output / images).write_bytes(raw[:16] + noisy.round().astype(np.uint8).tobytes())


if __name__ == "__main__":
    main()
