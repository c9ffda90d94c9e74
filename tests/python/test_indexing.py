"""NumPy is the oracle, for indices that are drawn at random."""

import ferrule as fr
import numpy as np
import pytest
from numpy.testing import assert_array_equal

A = np.arange(60, dtype=np.float32).reshape(3, 4, 5)


def draw_index(random):
    def bound():
        return None if random.random() < 0.4 else int(random.integers(-6, 7))

    makers = [
        lambda: int(random.integers(-4, 4)),
        lambda: np.int64(random.integers(-3, 3)),
        lambda: slice(bound(), bound(), random.choice([None, 1, 2, -1, -3])),
        lambda: slice(None),
        lambda: None,
        lambda: ...,
        lambda: random.integers(-3, 4, random.choice([0, 1, 2])).tolist(),
        lambda: random.integers(-3, 3, (2, 1)),
        lambda: random.random(random.integers(3, 6)) < 0.5,
        lambda: random.random((4, 5)) < 0.3,
    ]
    return tuple(random.choice(makers)() for _ in range(random.integers(0, 5)))


def test_reading_and_writing_are_numpys():
    random = np.random.default_rng(0)
    compared = 0
    for _ in range(4000):
        index = draw_index(random)
        x, expected = fr.tensor(A), A.copy()
        try:
            selected = A[index]
        except IndexError:
            with pytest.raises(IndexError):
                x[index]
            continue
        # NumPy does not look at the positions of an index that selects nothing.
        if selected.size == 0 and any(isinstance(entry, list | np.ndarray) for entry in index):
            continue
        assert_array_equal(x[index].numpy(), selected, strict=True, err_msg=str(index))
        expected[index] = x[index] = random.random(selected.shape[-1:]).astype(np.float32)
        assert_array_equal(x, expected, err_msg=str(index))
        compared += 1
    assert compared > 1500


def test_empty_selections_and_tensors_as_indices():
    x = fr.tensor(A)
    assert (x[[]].shape, x[x < 0].shape, x[:, [False] * 4].shape) == ((0, 4, 5), (0,), (3, 0, 5))
    assert_array_equal(x[x > 50], A[A > 50])
    assert_array_equal(x[fr.tensor([2, 0]), fr.tensor(1)], A[[2, 0], 1])
    x[x > 1] = 7
    assert_array_equal(x, np.where(A > 1, 7, A))
    with pytest.raises(IndexError):
        x[0.5]


@pytest.mark.parametrize("index", [np.s_[1:3], np.s_[::-2], [3, 0]])
def test_gradients_pass_both_ways(index):
    x = fr.tensor([1.0, 2, 3, 4], requires_grad=True)
    w = fr.tensor([5.0, 6], requires_grad=True)
    scale = np.array([1, 10, 100, 1000], np.float32)
    with fr.Tape() as tape:
        y = x * 2
        y[index] = w * 3
        loss = (y * fr.tensor(scale)).sum() + x[index].sum()
    gradients = tape.gradients(loss)
    expected = 2 * scale
    expected[index] = 1
    assert_array_equal(gradients[x], expected)
    assert_array_equal(gradients[w], 3 * scale[index])
