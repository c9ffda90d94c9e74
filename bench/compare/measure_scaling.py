"""Ferrule against itself, at ten times the work."""

from collections.abc import Callable

import measure_language
import measure_ops
import measure_tinyfoa
from arena import Arena
from samples import Section

MODEL = "llama-1b"


def prepare(arena: Arena, section: Section) -> Callable[[], None]:
    model = arena.peers.model(MODEL)
    training = measure_tinyfoa.shared_arguments(arena, layers=2)

    def add(work: str, count: int, times: int, seconds: float) -> None:
        row = section.row(work.format(count * times))
        row.ours.append(seconds)
        row.tenth = work.format(count) if times == 10 else None

    def repeat() -> None:
        measure_ops.time_ours(arena, section, "scaling")
        for times in (1, 10):
            layers = arena.ferrule(["train", *training, "--limit", 6000 * times])
            seconds = sum(layer["train_seconds"] for layer in layers)
            add("TinyFoA 2 x 2000, {} samples", 6000, times, seconds)
            prompt, decode = measure_language.generate(arena, model, 32 * times, 8 * times)
            add(MODEL + ", a prompt of {} tokens", 32, times, 32 * times * prompt)
            add(MODEL + ", decoding {} tokens", 8, times, 8 * times * decode)

    return repeat
