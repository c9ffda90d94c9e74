"""Times small eager ops from Python, in Ferrule and in PyTorch by turns. Prints a line for each."""

import argparse
import importlib
import json
import sys
import timeit
from statistics import median

import torch

# The same text serves both.
STATEMENTS = {
    "add": "x + y",
    "scale": "x * 2.0",
    "abs": "library.abs(x)",
    "clamp": "library.clamp(x, -1.0, 1.0)",
    "sum": "x.sum()",
    "softmax": "x.softmax(-1)",
    "matmul": "x @ y",
    "index": "x[1]",
    "reshape": "x.reshape(16)",
}
CALLS = 5000
TURNS = 9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", help="the folder that holds the package ferrule")
    parser.add_argument("--threads", type=int, required=True)
    args = parser.parse_args()
    sys.path.insert(0, args.package)
    ferrule = importlib.import_module("ferrule")
    ferrule.set_default_context(ferrule.Context(["highway"], threads=args.threads))
    torch.set_num_threads(args.threads)

    with torch.inference_mode():
        scopes = [
            {"library": library, "x": library.ones((4, 4)), "y": library.ones((4, 4))}
            for library in (ferrule, torch)
        ]
        for name, statement in STATEMENTS.items():
            timers = [timeit.Timer(statement, globals=scope) for scope in scopes]
            turns = [[timer.timeit(CALLS) / CALLS for timer in timers] for _ in range(TURNS)]
            ours, theirs = map(median, zip(*turns, strict=True))
            print(json.dumps({"name": name, "ferrule": ours, "torch": theirs}))


if __name__ == "__main__":
    main()
