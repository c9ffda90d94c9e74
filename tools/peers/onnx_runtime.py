"""Times ONNX Runtime as `ferrule run --repeat` times Ferrule, and prints one line of JSON.

Usage: onnx_runtime.py MODEL INPUTS THREADS REPEATS [OUTPUTS]
OUTPUTS is a file that `ferrule run` wrote, and `error` is then its largest relative L2 distance.
"""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
from safetensors.numpy import load_file


def resident_bytes(key: str) -> int:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[key].split()[0]) * 1024


def main() -> None:
    model, inputs_file, threads, repeats, *outputs_file = sys.argv[1:]
    # Python and its modules are no part of the runtime's cost.
    before = resident_bytes("VmRSS")
    inputs = load_file(inputs_file)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(threads)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    seconds = []
    for _ in range(int(repeats)):
        start = time.perf_counter()
        outputs = session.run(None, inputs)
        seconds.append(time.perf_counter() - start)
    result = {
        "version": f"ONNX Runtime {onnxruntime.__version__}",
        "seconds": statistics.median(seconds),
        "peak_bytes": resident_bytes("VmHWM") - before,
    }
    if outputs_file:
        ours = load_file(outputs_file[0])
        result["error"] = max(
            float(np.linalg.norm(ours[declared.name] - output) / np.linalg.norm(output))
            for declared, output in zip(session.get_outputs(), outputs, strict=True)
        )
    print(json.dumps(result))


if __name__ == "__main__":
    main()
