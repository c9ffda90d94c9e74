"""Runs the node tests of the installed onnx package through `ferrule run`.

Each must pass or be refused by name, and the package's own runner must pass the same ones through
the Python package. `./dev check onnx` installs the package and calls this.
"""

import argparse
import fnmatch
import os
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import ferrule
import numpy as np
import onnx
from ferrule.onnx import backend as ferrule_backend
from onnx import TensorProto, numpy_helper
from onnx.backend.test import BackendTest
from safetensors.numpy import load_file, save_file

NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"
DTYPES = {
    getattr(TensorProto, name)
    for name in ("FLOAT", "FLOAT16", "INT32", "INT64", "INT8", "UINT8", "BOOL")
}
# The package's own.
TOLERANCE = {"rtol": 1e-3, "atol": 1e-7}
LEAST_PASSED = 1150


def is_in_scope(model):
    values = [*model.graph.input, *model.graph.output]
    return all(value.type.tensor_type.elem_type in DTYPES for value in values)


def read_tensors(folder, role, declared):
    return {
        value.name: numpy_helper.to_array(onnx.load_tensor(folder / f"{role}_{index}.pb"))
        for index, value in enumerate(declared)
    }


def draws_numbers(model, inputs):
    """The expected values of such a test are NumPy's random numbers."""
    for node in model.graph.node:
        if node.op_type.startswith("Random") or node.op_type == "Bernoulli":
            return True
        if node.op_type == "Dropout" and len(node.input) == 3:
            return bool(inputs[node.input[1]] != 0 and inputs[node.input[2]])
    return False


def difference(expected, actual, compares_values):
    for name, wanted in expected.items():
        got = actual[name]
        if (got.dtype, got.shape) != (wanted.dtype, wanted.shape):
            return f"{name} is {got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}"
        if not compares_values:
            continue
        is_float = wanted.dtype.kind == "f"
        same = np.isclose(got, wanted, equal_nan=True, **TOLERANCE) if is_float else got == wanted
        if not same.all():
            first = tuple(np.argwhere(~same)[0]) if same.ndim else ()
            return f"{(~same).sum()} of {name} differ, first {got[first]} for {wanted[first]}"
    return None


def judge(command, folder):
    """The verdict, and its reason."""
    model = onnx.load(folder / "model.onnx")
    if not is_in_scope(model):
        return "out of scope", ""
    data = folder / "test_data_set_0"
    inputs = read_tensors(data, "input", model.graph.input)
    with tempfile.TemporaryDirectory() as scratch:
        given, out = Path(scratch) / "in.safetensors", Path(scratch) / "out.safetensors"
        save_file(inputs, given)
        words = [*command, folder / "model.onnx", "--input", given, "--out", out]
        done = subprocess.run(words, capture_output=True, text=True, timeout=120)
        if done.returncode != 0:
            _, refusal, names = done.stderr.strip().partition("does not support: ")
            if done.returncode == 2 and refusal:
                return "refused", names
            return "failed", f"status {done.returncode}: {done.stderr.strip()[-300:]}"
        is_random = draws_numbers(model, inputs)
        expected = read_tensors(data, "output", model.graph.output)
        if reason := difference(expected, load_file(out), not is_random):
            return "wrong", reason
        return "random" if is_random else "passed", ""


def passed_in_onnx_runner(backend, names):
    ferrule.set_default_context(ferrule.Context([backend], strict=True, threads=1))
    # Making the package's cases overflows on purpose.
    with np.errstate(all="ignore"):
        cases = BackendTest(ferrule_backend).test_cases["OnnxBackendNodeModelTest"]
    passed = set()
    for name in names:
        result = unittest.TestResult()
        cases(f"{name}_cpu").run(result)
        if result.wasSuccessful() and not result.skipped:
            passed.add(name)
    return passed


def check_backend(args, backend):
    command = [args.ferrule, "run", "--backend", backend, "--strict", "--threads", "1"]
    folders = sorted(path for path in NODE_TESTS.iterdir() if fnmatch.fnmatch(path.name, args.only))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(partial(judge, command), folders))
    for folder, (verdict, reason) in zip(folders, results, strict=True):
        if verdict in ("wrong", "failed"):
            print(f"{backend}: {folder.name}: {verdict}: {reason}")
    refusals = Counter(reason for verdict, reason in results if verdict == "refused")
    for reason, count in sorted(refusals.items()):
        print(f"{backend}: refused {count}: {reason}")
    counts = Counter(verdict for verdict, _ in results if verdict != "out of scope")
    kinds = ("passed", "refused", "random", "wrong", "failed")
    print(f"{backend}: of {counts.total()},", ", ".join(f"{counts[kind]} {kind}" for kind in kinds))
    verdicts = {folder.name: verdict for folder, (verdict, _) in zip(folders, results, strict=True)}
    judged = [name for name in verdicts if verdicts[name] not in ("out of scope", "random")]
    passed = passed_in_onnx_runner(backend, judged)
    differences = sorted(passed ^ {name for name in judged if verdicts[name] == "passed"})
    print(f"{backend}: ONNX's runner passes {len(passed)}, and differs on {differences or 'none'}")
    least = LEAST_PASSED if args.only == "*" else 1
    return counts["passed"] >= least and counts["wrong"] + counts["failed"] + len(differences) == 0


def main():
    parser = argparse.ArgumentParser(prog="./dev check onnx", description=__doc__)
    parser.add_argument("ferrule")
    parser.add_argument("backends", nargs="*", default=["highway", "reference"])
    parser.add_argument("--only", default="*", metavar="PATTERN", help="such as 'test_resize_*'")
    args = parser.parse_intermixed_args()
    verdicts = [check_backend(args, backend) for backend in args.backends]
    sys.exit(0 if all(verdicts) else 1)


if __name__ == "__main__":
    main()
