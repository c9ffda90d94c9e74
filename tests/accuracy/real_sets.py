"""Real data, from the files that scikit-learn, aeon, seglearn and Debian ship."""

import gzip
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split

FASHION = Path("/usr/share/datasets/fashion-mnist")
TABLES = ["iris", "wine", "breast_cancer", "digits"]
SERIES = [
    "ACSF1",
    "ArrowHead",
    "BasicMotions",
    "GunPoint",
    "ItalyPowerDemand",
    "JapaneseVowels_eq",
    "OSULeaf",
    "PickupGestureWiimoteZ_eq",
]


def series(name, split):
    """Each sample's channels, one after another."""
    folder = distribution("aeon").locate_file(f"aeon/datasets/data/{name.removesuffix('_eq')}")
    lines = (folder / f"{name}_{split}.ts").read_text().split("@data")[1].split()
    rows = [line.replace(":", ",").split(",") for line in lines]
    return np.array([row[:-1] for row in rows], float), np.array([row[-1] for row in rows])


def small_set(name, seed):
    """Training and test samples with their labels: the archive's split, or a seeded 70 to 30."""
    if name in SERIES:
        return series(name, "TRAIN"), series(name, "TEST")
    x, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    training, test = train_test_split(range(len(y)), test_size=0.3, stratify=y, random_state=seed)
    return (x[training], y[training]), (x[test], y[test])


def watch_recordings():
    """(subject, exercise, [rows, 6]) for ten people, seven exercises and both arms."""
    path = distribution("seglearn").locate_file("seglearn/data/watch_dataset.npy")
    data = np.load(path, allow_pickle=True).item()
    exercises = [data["y_labels"][label] for label in data["y"]]
    return list(zip(map(int, data["subject"]), exercises, data["X"], strict=True))


def fashion(split):
    def read(name, offset):
        return np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, -1, offset)

    images = read(f"{split}-images-idx3-ubyte.gz", 16).reshape(-1, 28, 28)
    return images, read(f"{split}-labels-idx1-ubyte.gz", 8)
