"""Models of each kind that `ferrule export` takes, with raw samples and predict's answers."""

import json
import math
import random
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

TESTS = Path(__file__).parent.parent
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror"]
STRICT_C = ["-std=c99", "-Wdouble-promotion", *STRICT]


def run(*command, status=0):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert done.returncode == status, f"{command}: status {done.returncode}\n{done.stderr}"
    return done


@dataclass
class Subject:
    model: Path
    samples: list[list[float]]
    answers: list[dict]

    def agreement(self, classes):
        """The share of the exported model's class indices that are predict's."""
        labels = [list(answer["scores"]).index(answer["label"]) for answer in self.answers]
        return sum(a == b for a, b in zip(classes, labels, strict=True)) / len(labels)

    def sample_bytes(self):
        return b"".join(struct.pack(f"<{len(sample)}f", *sample) for sample in self.samples)


class Subjects:
    def __init__(self, ferrule, folder):
        self.ferrule = ferrule
        self.folder = folder
        self.random = random.Random(1)

    def call(self, *arguments, status=0):
        return run(self.ferrule, *arguments, "--threads", 1, status=status)

    def export(self, model, name):
        return json.loads(self.call("export", model, "--out", self.folder / name, "--json").stdout)

    def train(self, data, *flags):
        model = self.folder / f"{data.stem}.safetensors"
        self.call("train", "--data", data, "--holdout", 0, "--epochs", 3, "--out", model, *flags)
        return model

    def ask(self, model, data, samples):
        lines = self.call("predict", model, data, "--json", "--any-scale").stdout.splitlines()
        return Subject(model, samples, list(map(json.loads, lines)))

    def csv(self, name, rows):
        def cell(value):
            return '"' + value.replace('"', '""') + '"' if isinstance(value, str) else repr(value)

        path = self.folder / name
        path.write_text("".join(",".join(map(cell, row)) + "\n" for row in rows), encoding="utf-8")
        return path

    def npy(self, name, shape, values):
        header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': {shape}, }}".ljust(117)
        path = self.folder / name
        path.write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + header.encode() + b"\n" + bytes(values))
        return path

    def table(self):
        """Every kind of column, a value that is clamped, and more than ten classes."""
        rows, samples = [["id", "x", "plan", "label", "paid", "y", "z"]], []
        for index in range(600):
            label, plan = self.random.randrange(12), self.random.randrange(3)
            x, y, z = (self.random.gauss(mean, 1) for mean in (label, label % 3, label % 4))
            y, z = (math.nan if index % 7 == 0 else y), (-999 if index % 5 == 0 else z)
            paid = (label + plan) % 2
            rows.append([index, x, ["", "basic", "pro"][plan], label, ["no", "yes"][paid], y, z])
            samples.append([x, plan, paid, y, z])
        data = self.csv("table.csv", rows)
        model = self.train(data, "--fill-blanks", "--layers", 3, "--width", 70)
        return self.ask(model, data, samples)

    def log(self):
        """Windows of an odd length, with blanks, a sentinel and categories."""
        rows, readings = [["t", "ax", "hand", "ay", "az", "label"]], []
        for index in range(4500):
            label = index // 750 % 3
            ax, ay, az = (
                math.sin(index * (0.3 + 0.02 * label) + axis) + self.random.gauss(0, 0.6)
                for axis in range(3)
            )
            ax = math.nan if index % 11 == 0 or 100 < index < 150 else ax
            az = 65535 if index % 50 == 3 else az
            hand = index // 40 % 2
            rows.append([index / 50, ax, ["left", "right"][hand], ay, az, f"pace {label}"])
            readings.append([ax, hand, ay, az])
        data = self.csv("log.csv", rows)
        model = self.train(data, "--window", 25, "--hop", 9, "--fill-blanks", "--width", 96)
        starts = [start for start in range(4500) if start % 750 % 9 == 0 and start % 750 <= 725]
        samples = [[x for row in readings[start : start + 25] for x in row] for start in starts]
        return self.ask(model, data, samples)

    def pictures(self, name, shape, classes):
        size = math.prod(shape)
        labels = [self.random.randrange(classes) for _ in range(400)]
        samples = [
            [self.random.randrange(160) + 90 * (at % classes == label) for at in range(size)]
            for label in labels
        ]
        self.npy(f"{name}_labels.npy", (400,), labels)
        return self.npy(f"{name}.npy", (400, *shape), [x for s in samples for x in s]), samples

    def images(self):
        """Locally connected layers on colour images that are not square."""
        data, samples = self.pictures("images", (3, 6, 7), 4)
        labels = self.folder / "images_labels.npy"
        model = self.train(data, "--labels-file", labels, "--arch", "lc", "--channels", "5,9,3")
        return self.ask(model, data, samples)

    def first_release(self, name):
        model = TESTS / "compatibility/v1.0" / f"{name}.safetensors"
        stored = model.read_bytes()
        metadata = json.loads(stored[8 : 8 + int.from_bytes(stored[:8], "little")])["__metadata__"]
        assert metadata["version"] == "1"
        shape = tuple(map(int, metadata["sample_shape"].split(",")))
        return self.ask(model, *self.pictures(name, shape, 3))
