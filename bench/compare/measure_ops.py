"""Single ops and the CNN's training step, against PyTorch."""

from collections.abc import Callable
from pathlib import Path

from arena import MALLOC_SETTINGS, TUNED_MALLOC, Arena
from process import BenchError
from samples import Section

SECONDS_PER_CASE = 0.15


def time_ours(arena: Arena, section: Section, glob: str) -> list[str]:
    """Adds one repeat of these cases of `ferrule bench`, and returns their names."""
    arguments = ["--only", glob, "--seconds", str(SECONDS_PER_CASE), "--skip-over", "600"]
    cases = arena.bench(section, arguments)
    for case in cases:
        if case["status"] != "timed":
            raise BenchError(f"{case['name']} was {case['status']}: {case['note']}")
        row = section.row(case["name"])
        row.ours.append(case["seconds"])
        row.tenth = case["tenth"]
        if case["bound"] == "memory":
            row.bytes = case["bytes"]
        else:
            row.flops = case["flops"]
    return [case["name"] for case in cases]


def prepare(glob: str, arena: Arena, section: Section) -> Callable[[], None]:
    section.peer_version = arena.peers.torch_version
    script = Path(__file__).with_name("torch_ops.py")
    # The convolutions are many, and none is tiny enough to gain from the default.
    mallocs = [TUNED_MALLOC] if glob == "conv" else list(MALLOC_SETTINGS)

    def repeat() -> None:
        names = time_ours(arena, section, glob)
        for malloc in mallocs:
            for line in arena.torch(script, [*names, "--seconds", SECONDS_PER_CASE], malloc):
                section.row(line["name"]).add_peer(f"{line['setting']}, {malloc}", line["seconds"])

    return repeat
