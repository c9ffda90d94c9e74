"""Writes the files in npy/, beside this script, with NumPy."""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).with_name("npy")
MATRIX = np.array([[1.5, -2, 3], [4, 5, 6]], dtype="<f4")
COUNTING = np.arange(12).reshape(2, 3, 2)

arrays = {
    "f32": MATRIX,
    "f16": np.array([0.5, -65504], dtype="<f2"),
    "i32": np.array([-(2**31), 7], dtype="<i4"),
    "i8": np.array([-128, 127], dtype="i1"),
    "u8": np.array([255], dtype="u1"),
    "scalar": np.array(42, dtype="<f4"),
    "empty": np.zeros((0, 3), dtype="<f4"),
    "f64": np.array([0.1, -np.inf]),
    "i64_large": np.array([0, 2**31], dtype="<i8"),
    "u16": np.array([65535, 1], dtype="<u2"),
    "bool": np.array([True, False]),
    "big_endian": MATRIX.astype(">f4"),
    "fortran": np.asfortranarray(COUNTING, dtype="<f4"),
    "fortran_big_endian_i64": np.asfortranarray(COUNTING, dtype=">i8"),
    "complex": np.array([1j], dtype="<c8"),
    "text": np.array(["ab"]),
    "object": np.array([None]),
    "structured": np.zeros(1, dtype=[("x", "<f4")]),
}
FOLDER.mkdir(exist_ok=True)
for name, array in arrays.items():
    np.save(FOLDER / name, array)
for major in (2, 3):
    with (FOLDER / f"version{major}.npy").open("wb") as file:
        np.lib.format.write_array(file, MATRIX, version=(major, 0))
np.savez(FOLDER / "archive", x=MATRIX)
