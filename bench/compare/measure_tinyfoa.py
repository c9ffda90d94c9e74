"""TinyFoA: our whole process against the training time alone of tools/peers/tinyfoa_torch.py."""

import time
from collections.abc import Callable

from arena import TUNED_MALLOC, Arena
from process import ROOT, BenchError, Command
from samples import Section


def shared_arguments(arena: Arena, layers: int) -> Command:
    if not arena.data.is_dir():
        raise BenchError(f"{arena.data} is no folder; --data names the one with Fashion-MNIST")
    network = f"--layers {layers} --width 2000 --schedule freeze --epochs 1 --batch 100 --lr 1e-4"
    return ["--data", arena.data, *network.split()]


def prepare(arena: Arena, section: Section) -> Callable[[], None]:
    arguments = shared_arguments(arena, layers=4)
    section.peer_version = arena.peers.torch_version
    row = section.row("tinyfoa")

    def repeat() -> None:
        seeded = [*arguments, "--seed", len(row.ours)]
        start = time.perf_counter()
        layers = arena.ferrule(["train", *seeded, "--no-decay"])
        row.ours.append(time.perf_counter() - start)
        row.accuracies.append(layers[-1]["test_accuracy"])

        layers = arena.torch(ROOT / "tools/peers/tinyfoa_torch.py", seeded, TUNED_MALLOC)
        row.add_peer(TUNED_MALLOC, sum(layer["train_seconds"] for layer in layers))
        row.peer_accuracies.append(layers[-1]["test_accuracy"])

    return repeat
