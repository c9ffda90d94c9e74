"""The instructions of one eager op on 8 elements, under callgrind."""

import re
from collections.abc import Callable

from arena import Arena
from process import BenchError, run
from results import INSTRUCTIONS
from samples import Row, Section

OPS = ("abs", "clamp", "add", "softmax", "sum")
FEW_CALLS = 1000
# So many that the start, which varies by some 100,000 instructions, does not show.
MANY_CALLS = 301000


def instructions(arena: Arena, op: str, calls: int) -> int:
    profile = arena.scratch / "callgrind.out"
    callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={profile}"]
    program = arena.build / "bench/ferrule_eager_op"
    run([*callgrind, program, op, calls], arena.ferrule_environment())
    total = re.search(r"^(?:summary|totals): (\d+)", profile.read_text(), re.MULTILINE)
    if not total:
        raise BenchError(f"callgrind left no total in {profile}")
    return int(total[1])


def prepare(arena: Arena, section: Section) -> Callable[[], None]:
    section.peer_version = run(["valgrind", "--version"]).strip()
    section.repeats = 1
    section.rows = {op: Row(unit=INSTRUCTIONS) for op in OPS}

    def repeat() -> None:
        for op in OPS:
            # The difference leaves out starting and ending the program.
            extra = instructions(arena, op, MANY_CALLS) - instructions(arena, op, FEW_CALLS)
            section.row(op).ours.append(extra / (MANY_CALLS - FEW_CALLS))

    return repeat
