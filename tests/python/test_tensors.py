"""NumPy is the oracle."""

import copy
import operator
import pickle
import re

import ferrule as fr
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

A = np.random.default_rng(0).uniform(0.5, 2, (2, 3, 4)).astype(np.float32)


def test_every_op_of_the_header_is_there_with_a_docstring(root):
    header = (root / "core/include/ferrule/ops.hpp").read_text()
    names = set(re.findall(r"^(?:Tensor|void|Sorted|std::vector<Tensor>) (\w+)\(", header, re.M))
    assert len(names) > 120
    for name in names:
        assert "\n\n" in getattr(fr, name).__doc__, name


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (1.5, fr.f32),
        ([[1, 2], [3, 4]], fr.i32),
        ([True, False], fr.bool_),
        ([], fr.f32),
        (np.arange(3), fr.i64),
        (np.arange(6.0).reshape(2, 3).T[::-1], fr.f32),
        (np.arange(3, dtype=">i4"), fr.i32),
        (np.arange(3, dtype=np.int16), fr.i32),
        (np.float16(2), fr.f16),
    ],
)
def test_values_come_back(values, dtype):
    x = fr.tensor(values)
    assert (x.dtype, x.shape) == (dtype, np.shape(values))
    assert x.tolist() == np.asarray(values).tolist()


def test_a_tensor_is_a_copy_and_nothing_is_lost_in_silence():
    source = np.ones(2, np.float32)
    x = fr.tensor(source)
    y = fr.tensor(x)
    source[0] = x[1] = 5
    assert (x.tolist(), y.tolist()) == ([1, 5], [1, 1])
    with pytest.raises(OverflowError):
        fr.tensor([2**40])
    with pytest.raises(TypeError, match="stack"):
        fr.tensor([[x[0], x[1]]])
    with pytest.raises(TypeError, match="complex"):
        fr.tensor([1j])
    with pytest.raises(TypeError):
        fr.tensor([0], fr.i64) + (2**53 + 1)


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "pow", "eq", "ne", "lt", "le", "gt", "ge"]
)
def test_operators(name):
    apply = getattr(operator, name)
    x = fr.tensor(A)
    assert_allclose(apply(x, fr.tensor(A[0, 0])), apply(A, A[0, 0]), rtol=1e-5)
    for number in (2, 1.25, np.float32(1.25), np.int64(2)):
        assert isinstance(apply(number, x), fr.Tensor)
        assert_allclose(apply(x, number), apply(A, number), rtol=1e-5)
        assert_allclose(apply(number, x), apply(number, A), rtol=1e-5)


def test_other_operators():
    x = fr.tensor(A)
    assert_allclose(x @ x.T, A @ A.mT, rtol=1e-5)
    assert_array_equal(~(x > 1) | (x < 1.5) & (abs(-x) > 1.2), ~(A > 1) | (A < 1.5) & (A > 1.2))
    row = x[0]
    x *= 2
    assert_array_equal(row, 2 * A[0])
    assert x != None  # noqa: E711
    x **= 2
    assert_allclose(row, 4 * A[0] ** 2, rtol=1e-5)
    assert ((fr.tensor([True, False]).sum() / 2).item(), (1 / fr.tensor(4)).item()) == (0.5, 0.25)
    for wrong in (lambda: x & x, lambda: x + "1", lambda: fr.relu(None), lambda: fr.zeros(2, 3)):
        with pytest.raises(TypeError):
            wrong()


@pytest.mark.parametrize("name", ["add", "iadd", "mul", "matmul", "eq", "ne", "lt"])
@pytest.mark.parametrize("other", [np.ones(2, np.float32), [1.0, 1.0]])
def test_an_array_is_no_operand(name, other):
    for operands in ((fr.ones(2), other), (np.asarray(other), fr.ones(2))):
        with pytest.raises(TypeError):
            getattr(operator, name)(*operands)


@pytest.mark.parametrize(
    ("ours", "expected"),
    [
        (lambda x: x.sum(), A.sum()),
        (lambda x: x.mean(dim=(0, 2), keepdim=True), A.mean((0, 2), keepdims=True)),
        (lambda x: fr.var(x, -1, correction=0), A.var(-1)),
        (lambda x: x.argmax(1), A.argmax(1)),
        (lambda x: x.argmin(keepdim=True), A.argmin(keepdims=True)),
        (lambda x: x[fr.arange(1, 2)], A[1:]),
        (lambda x: fr.clamp(x, max=1), A.clip(max=1)),
        (lambda x: x.reshape(6, -1), A.reshape(6, 4)),
        (lambda x: x.permute((2, 0, 1)), A.transpose(2, 0, 1)),
        (lambda x: fr.topk(x, 2)[0], -np.sort(-A)[..., :2]),
        (lambda x: fr.stack(x.split(1), 1), A[None]),
        (
            lambda x: fr.pad(x, [1, 2], mode="reflect"),
            np.pad(A, [(0, 0)] * 2 + [(1, 2)], "reflect"),
        ),
        (lambda x: fr.where(x > 1, x, 0), np.where(A > 1, A, 0)),
        (lambda x: fr.max_pool1d(x, 2), A.reshape(2, 3, 2, 2).max(-1)),
        (lambda x: fr.conv1d(x, fr.ones((1, 3, 1)), stride=2), A.sum(1, keepdims=True)[..., ::2]),
        (lambda x: fr.upsample2d(x[None], (1, 2)), A.repeat(2, -1)[None]),
        (
            lambda x: fr.attention(x[None] * 0, x[None], x[None], causal=True)[0, :, 1],
            A[:, :2].mean(1),
        ),
        (lambda x: fr.arange(3.0) + fr.full(3, 2) + fr.zeros(()), np.arange(2, 5)),
    ],
)
def test_ops_take_their_options(ours, expected):
    result = ours(fr.tensor(A))
    assert result.shape == expected.shape
    assert_allclose(result, expected, rtol=1e-5)


def test_a_seed_repeats_the_draws():
    normal = fr.Distribution.normal(5, 2)
    first = fr.random(10_000, normal, seed=1)
    assert_array_equal(first, fr.random(fr.random_key(1), 10_000, normal))
    assert_allclose([first.numpy().mean(), first.numpy().std()], [5, 2], atol=0.1)


def test_numbers_and_reprs():
    assert (float(fr.tensor(1.5)), int(fr.tensor([3])), "ab"[fr.tensor(1)]) == (1.5, 3, "b")
    assert f"{fr.tensor(0.125):.2e}" == "1.25e-01"
    assert [row.tolist() for row in fr.tensor([[1], [2]])] == [[1], [2]]
    assert repr(fr.tensor([[1, 2], [3, 4]])) == "tensor([[1, 2],\n        [3, 4]], dtype=i32)"
    assert repr(fr.zeros(1)) == "tensor([0.], dtype=f32)"
    assert repr(fr.ones(1, context=fr.Context(["void"]))) == "tensor(f32[1])"
    huge = fr.zeros((1 << 20, 1 << 20))
    assert repr(huge) == "tensor(f32[1048576, 1048576] placeholder)"
    assert huge.is_placeholder
    with pytest.raises(ValueError, match="one element"):
        bool(fr.ones(2))


@pytest.mark.parametrize("dtype", [fr.f32, fr.bf16, fr.i64, fr.bool_])
def test_pickles_and_copies(dtype):
    x = fr.tensor(np.arange(64).reshape(2, 32), dtype)
    for twin in (pickle.loads(pickle.dumps(x)), copy.deepcopy(x)):
        assert (twin.dtype, twin.tolist()) == (dtype, x.tolist())


def test_a_parameter_stays_one():
    weight = fr.Parameter(fr.ones(2))
    weight -= 0.5
    weight.assign(weight * 4)
    for twin in (weight, pickle.loads(pickle.dumps(weight)), copy.deepcopy(weight)):
        assert (type(twin), twin.requires_grad, twin.tolist()) == (fr.Parameter, True, [2, 2])


def test_errors_are_pythons_own():
    with pytest.raises(ValueError, match=r"add.*\[2\].*\[3\]"):
        fr.ones(2) + fr.ones(3)
    with pytest.raises(MemoryError):
        fr.ones(1 << 45)
    assert repr(fr.InputError) == "<class 'ferrule.InputError'>"
    with pytest.raises(FileNotFoundError, match="nowhere"):
        fr.open_tensor_file("nowhere")
    with pytest.raises(fr.InputError, match='did you mean "highway"'):
        fr.Context(["higway"])
    with pytest.raises(fr.InputError, match="not found"):
        fr.Context(["./\udcff.so"])
