"""One small op from Python, against PyTorch's in the same process."""

from collections.abc import Callable

from arena import Arena
from process import ROOT
from samples import Section

PEER = ROOT / "tools/peers/small_ops.py"
# The tuned one slows tiny ops down.
MALLOC = "default malloc"


def prepare(arena: Arena, section: Section) -> Callable[[], None]:
    section.peer_version = arena.peers.torch_version

    def repeat() -> None:
        for case in arena.torch(PEER, [arena.build / "python/stage"], MALLOC):
            row = section.row(case["name"])
            row.ours.append(case["ferrule"])
            row.add_peer(MALLOC, case["torch"])

    return repeat
