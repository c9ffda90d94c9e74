import gc
import weakref

import ferrule as fr
import numpy as np
import pytest
from numpy.testing import assert_array_equal


@pytest.mark.parametrize("dtype", ["f4", "f2", "i8", "i4", "i1", "u1", "?"])
def test_numpy_shares_memory_both_ways(dtype):
    array = np.zeros((3, 4), dtype)[:, ::2]
    x = fr.from_dlpack(array)
    x[1] = 1
    assert array.sum() == 2
    for back in (np.from_dlpack(x), x.numpy(), np.asarray(x)):
        assert back.flags.writeable and back.strides == array.strides
        assert np.shares_memory(back, array)
    for own in (np.from_dlpack(x, copy=True), np.array(x)):
        assert_array_equal(own, array, strict=True)
        assert not np.shares_memory(own, array)


def test_an_array_lives_as_long_as_its_tensor():
    array = np.ones(3, np.float32)
    alive = weakref.ref(array)
    view = fr.from_dlpack(array)[1:]
    view.__dlpack__()
    view.__dlpack__(max_version=(1, 0))
    del array
    gc.collect()
    assert alive() is not None
    del view
    assert alive() is None


def test_read_only_mappings_are_shared_and_never_written():
    np.save("x.npy", np.arange(4, dtype=np.float32))
    mapping = np.load("x.npy", mmap_mode="r")
    x = fr.from_dlpack(mapping)
    assert np.shares_memory(x.numpy(), mapping)
    x += 1
    assert (x.tolist(), mapping.tolist()) == ([1, 2, 3, 4], [0, 1, 2, 3])

    context = fr.Context()
    ours = fr.open_tensor_file("x.npy", context)["x"]
    theirs = np.from_dlpack(ours)
    assert not theirs.flags.writeable
    assert context.memory_statistics().allocations == 0
    ours += 1
    del ours
    assert theirs.tolist() == [0, 1, 2, 3]


def test_a_producer_from_before_version_1():
    class Old:
        def __dlpack__(self, stream=None):
            return np.arange(2, dtype=np.int32).__dlpack__()

    assert fr.from_dlpack(Old()).tolist() == [0, 1]


def test_what_cannot_be_shared_is_named():
    with pytest.raises(ValueError, match="float64"):
        fr.from_dlpack(np.zeros(2))
    with pytest.raises(BufferError, match="q8_0"):
        np.from_dlpack(fr.zeros(32, fr.q8_0))
    with pytest.raises(ValueError, match="cannot share"):
        np.asarray(fr.ones(2, fr.bf16), copy=False)
    assert fr.ones(2, fr.bf16).numpy().tolist() == [1, 1]


def test_a_tensor_on_a_device_is_copied(root):
    plugin = root / "build/tests/plugins/libexample_device.so"
    if not plugin.exists():
        pytest.skip("./dev test builds the plugin")
    x = fr.from_dlpack(np.array([-1, 2], np.float32), fr.Context([plugin, "reference"]))
    assert np.from_dlpack(x + x).tolist() == (x + x).numpy().tolist() == [-2, 4]


def test_pytorch_shares_memory_both_ways():
    torch = pytest.importorskip("torch")
    for dtype in (torch.float32, torch.bfloat16, torch.int64, torch.bool):
        theirs = torch.zeros(2, 3, dtype=dtype).T
        ours = fr.from_dlpack(theirs)
        ours[0] = 1
        back = torch.from_dlpack(ours)
        assert (back.data_ptr(), back.dtype, back.sum()) == (theirs.data_ptr(), dtype, 2)
    fr.write_safetensors("w.safetensors", {"w": fr.ones(1000)})
    mapped = fr.open_tensor_file("w.safetensors")["w"]
    assert torch.from_dlpack(mapped).data_ptr() == mapped.numpy().ctypes.data


def test_a_copy_of_pytorchs_bf16_keeps_its_dtype():
    torch = pytest.importorskip("torch")
    theirs = torch.tensor([[1.5, -2], [3, 2.0**100]], dtype=torch.bfloat16).T
    expected = theirs.tolist()
    same, wider = fr.tensor(theirs), fr.tensor(theirs, fr.f32)
    theirs.zero_()
    assert (same.dtype, wider.dtype) == (fr.bf16, fr.f32)
    assert same.tolist() == wider.tolist() == expected
