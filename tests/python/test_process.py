"""Threads, signals, child processes and memory, each in a process of its own."""

import pytest

# Each would take minutes or hours. The signal comes from a thread, which needs the GIL to send it.
ENDLESS = {
    "layer": "fr.nn.sequential(*[fr.nn.dense(2048)] * 9000)(fr.ones((4096, 2048)))",
    "tinyfoa": "fr.tinyfoa.train(fr.data.open_dataset(FASHION), epochs=10_000)",
    "finetune": "fr.language.finetune(LLAMA, 'text.txt', 'lora', steps=10**8, context_length=16)",
    "conformance": "fr.conformance.run('reference')",
}


@pytest.mark.parametrize("name", ENDLESS)
def test_ctrl_c_stops_a_long_call(script, llama, name):
    code = f"""
        import os, pathlib, signal, threading
        import ferrule as fr

        signal.signal(signal.SIGINT, signal.default_int_handler)
        LLAMA, FASHION = "{llama}", "/usr/share/datasets/fashion-mnist"
        pathlib.Path("text.txt").write_text("a few words " * 50)
        threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {ENDLESS[name]}
        except KeyboardInterrupt:
            print((fr.ones(2) @ fr.ones(2)).item())
    """
    assert script(code) == "2.0\n"


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing(script, method):
    code = f"""
        import multiprocessing
        import ferrule as fr

        def square(x):
            return x @ x

        if __name__ == "__main__":
            x = fr.ones((256, 256))
            square(x)
            with multiprocessing.get_context("{method}").Pool(2) as pool:
                print([y[0, 0].item() for y in pool.map(square, [x, x * 2])])
    """
    assert script(code) == "[256.0, 1024.0]\n"


def test_a_fork_during_another_threads_first_call(script):
    code = """
        import multiprocessing, threading
        import ferrule as fr

        def total(count):
            return fr.ones(count).sum().item()

        threading.Thread(target=total, args=[1]).start()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(total, [3]).get(60))
    """
    assert script(code) == "3.0\n"


def test_threads_share_a_context_and_may_outlive_the_program(script, llama):
    code = f"""
        import threading
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        import ferrule as fr

        def initial(context, shape, seed):
            return fr.from_dlpack(np.ones(shape, np.float32), context)

        net = fr.nn.dense(64, bias=False, initializer=initial).build(64)

        def work(value):
            for _ in range(200):
                y = net(fr.from_dlpack(np.full((1, 64), value, np.float32)))
            return y[0, 0].item()

        def forever():
            while True:
                work(0)

        print(list(ThreadPoolExecutor(4).map(work, range(4))))
        threading.Thread(target=forever, daemon=True).start()
        unfinished = fr.language.Model("{llama}").stream("hi", ignore_eos=True)
        next(unfinished)
    """
    assert script(code) == "[0.0, 64.0, 128.0, 192.0]\n"


def test_100_000_training_steps_leak_nothing(script):
    code = """
        import ctypes, gc, sys
        import numpy as np
        import ferrule as fr

        class Net(fr.nn.Module):
            def __init__(self):
                super().__init__()
                self.hidden, self.head = fr.nn.dense(8), fr.nn.dense(3)

            def forward(self, x):
                return self.head(self.hidden(x[:, 1:]).relu())

        class Heap(ctypes.Structure):
            _fields_ = [("fields", ctypes.c_size_t * 10)]

        net = fr.nn.sequential(Net()).build(5)
        adam = fr.optim.Adam(net.parameters())
        mallinfo = ctypes.CDLL(None).mallinfo2
        mallinfo.restype = Heap

        def held_after(steps):
            for _ in range(steps):
                x = fr.from_dlpack(np.ones((4, 5), np.float32))
                with fr.Tape() as tape:
                    loss = fr.cross_entropy(net(x), fr.tensor([0, 1, 2, 0]))
                adam.step(tape.gradients(loss))
                loss.item(), loss.numpy()
            gc.collect()
            heap = mallinfo().fields
            tensors = fr.default_context().memory_statistics().live_bytes
            return np.array([tensors, sys.getallocatedblocks(), heap[4] + heap[7]])

        before = held_after(2000)
        print(*held_after(100_000) - before)
    """
    tensor_bytes, python_blocks, heap_bytes = map(int, script(code).split())
    assert tensor_bytes == 0
    # One leaked object in a hundred steps would pass both.
    assert python_blocks < 1000
    assert heap_bytes < 16_000
