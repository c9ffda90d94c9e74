"""Pretrained ONNX models against ONNX Runtime: the time of a run, and the peak of memory."""

import json
from collections.abc import Callable

from arena import Arena
from process import ROOT, THREADS, BenchError, run, say
from results import Record
from samples import Section

# The runs of which each side gives its median, at a batch of 1.
RUNS = {
    "minilm": 40,
    "resnet18-torchscript": 20,
    "resnet18-dynamo": 20,
    "vit-torchscript": 4,
    "vit-dynamo": 4,
    "piper": 6,
}
BATCHES = (1, 4)
# The first run fills caches and buffers, so it must not be the median.
FEWEST_RUNS = 3
MOST_ERROR = 1e-4


def check_errors(record: Record) -> None:
    """Comes after all sections, so that a miss costs no other figure."""
    if misses := [
        f"{case.name} by {case.error:.2g}"
        for case in record.cases
        if case.error is not None and not case.error <= MOST_ERROR
    ]:
        raise BenchError(f"ONNX outputs differ by more than {MOST_ERROR:.0e}: {', '.join(misses)}")


def prepare(arena: Arena, section: Section) -> Callable[[], None]:
    python = arena.peers.onnx_python
    folder = arena.peers.models
    say(f"downloading and exporting any ONNX models that {folder} lacks")
    run([python, "-B", ROOT / "tools/fixtures/make_onnx_models.py", folder, *RUNS])
    outputs = arena.scratch / "onnx-outputs.safetensors"

    def measure(name: str, batch: int) -> None:
        model, inputs = folder / name / "model.onnx", folder / name / f"inputs-{batch}.safetensors"
        runs = max(RUNS[name] // batch, FEWEST_RUNS)
        (ours,) = arena.ferrule(
            ["run", model, "--input", inputs, "--out", outputs, "--repeat", runs]
        )
        script = ROOT / "tools/peers/onnx_runtime.py"
        theirs = json.loads(run([python, "-B", script, model, inputs, THREADS, runs, outputs]))
        section.peer_version = theirs["version"]
        row = section.row(f"{name}/{batch}")
        row.ours.append(ours["seconds"])
        row.add_peer("default", theirs["seconds"])
        row.peaks.append((ours["peak_resident_bytes"], theirs["peak_bytes"]))
        row.errors.append(theirs["error"])

    def repeat() -> None:
        for name in RUNS:
            for batch in BATCHES:
                measure(name, batch)

    return repeat
