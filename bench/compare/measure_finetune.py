"""LoRA training of SmolLM2's folder against tools/peers/lora_peft.py, in speed and in memory."""

import json
from collections.abc import Callable
from statistics import median
from typing import Any

from arena import MALLOC_SETTINGS, Arena
from measure_generation import PASSAGE
from process import ROOT, TIME_AND_PEAK, BenchError, Command
from results import TOKEN_RATE
from samples import Section

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PEER = ROOT / "tools/peers/lora_peft.py"
STEPS = 5
RATE = 2e-4
LOSS_TOLERANCE = 1e-3


def token_seconds(steps: list[Any]) -> float:
    """The first step also reads the weights."""
    return float(median(step["seconds"] / step["tokens"] for step in steps[1:STEPS]))


def prepare(arena: Arena, section: Section) -> Callable[[], None]:
    model = arena.fixture(f"download.{MODEL}") / MODEL
    section.peer_version = f"{arena.peers.torch_version} with peft"
    data, start = arena.scratch / "finetune.jsonl", arena.scratch / "start"
    data.write_text(json.dumps({"text": " ".join([PASSAGE] * 3)}) + "\n")
    arena.ferrule(["finetune", model, "--data", data, "--steps", 0, "--out", start])
    shared: Command = [model, "--data", data, "--adapter", start, "--steps", STEPS, "--lr", RATE]
    speed, memory = section.row("speed"), section.row("memory")
    speed.unit, memory.unit = TOKEN_RATE, "GB"

    def repeat() -> None:
        command: Command = ["finetune", *shared, "--out", arena.scratch / "trained"]
        *ours, (_, peak) = arena.ferrule(command, TIME_AND_PEAK)
        speed.ours.append(token_seconds(ours))
        memory.ours.append(peak / 1e9)
        for malloc in MALLOC_SETTINGS:
            *theirs, (_, peak) = arena.torch(PEER, shared, malloc, TIME_AND_PEAK)
            speed.add_peer(malloc, token_seconds(theirs))
            memory.add_peer(malloc, peak / 1e9)
            for own, other in zip(ours, theirs, strict=False):
                if abs(own["loss"] - other["loss"]) > LOSS_TOLERANCE:
                    raise BenchError(f"the losses differ: {own} against {other}")

    return repeat
