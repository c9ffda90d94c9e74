"""Data sets and batches, for any training loop."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ._core import Context, InputError, Tensor, tensor
from ._core._data import *
from ._core._data import Dataset, dataset_from

_MOST_CLASSES = 65536


def dataset_in_memory(
    samples: ArrayLike, labels: ArrayLike, class_names: Sequence[str] | None = None
) -> Dataset:
    """Reads an array of samples in place, a batch at a time, so it may be a `numpy.memmap`.

    A label is an index into `class_names`, which are by default the numbers from 0.
    """
    rows, classes = np.asarray(samples), np.asarray(labels)
    if classes.dtype.kind not in "iub":
        raise InputError(f"the labels must be integers, not {classes.dtype}")
    if rows.ndim < 2 or classes.shape != rows.shape[:1]:
        raise InputError(
            "the samples must be [count, ...] and the labels [count], "
            f"but they are {list(rows.shape)} and {list(classes.shape)}"
        )
    lowest, highest = int(classes.min(initial=0)), int(classes.max(initial=0))
    if lowest < 0 or highest >= _MOST_CLASSES:
        raise InputError(f"the labels must be from 0 to {_MOST_CLASSES - 1}")
    if class_names is None:
        class_names = [str(label) for label in range(highest + 1)]

    def read(indices: Sequence[int], context: Context) -> tuple[Tensor, list[int]]:
        batch = tensor(rows[list(indices)], context=context)
        return batch, classes[list(indices)].astype(int).tolist()

    return dataset_from(read, len(rows), rows.shape[1:], class_names, "the array")
