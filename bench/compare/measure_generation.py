"""What sampling and guessing do to Ferrule's own rate of decoding, which stands as the peer."""

from collections.abc import Callable
from pathlib import Path

from arena import Arena
from process import BenchError
from results import TOKEN_RATE
from samples import Section

# The differences are smaller than a shared machine's drift, so the turns are many and short.
TURNS = 5
PLAIN = ("--guesses", "0")
GREEDY = ("--temperature", "0")
SAMPLED = ("--temperature", "0.8", "--top-p", "0.9", "--min-p", "0.05", "--repeat-penalty", "1.1")
PASSAGE = (
    "The ferry leaves the north pier at seven, and calls at three islands before noon. In winter "
    "it carries mostly coal, flour and letters, since few visitors come. The captain has made the "
    "crossing for thirty years, and still writes the state of the sea in a notebook each morning. "
    "When fog closes the channel, the islanders ring a bell on the last rock until the boat is in."
)
PROMPTS = {
    "quoting": f"Text: {PASSAGE}\n\nThe same text again: The ferry leaves",
    "free": "A short history of the bicycle.\n\nThe first",
}


def prepare(arena: Arena, section: Section) -> Callable[[], None]:
    large, real = arena.model("llama-1b"), arena.model("smollm2-q4_k_m")

    def decode(model: Path, prompt: str, count: int, *options: str) -> tuple[float, list[int]]:
        limits = ("--max-tokens", count + 1, "--ignore-eos", "--ignore-model-settings")
        result = arena.ferrule(["generate", model, "--prompt", prompt, *limits, *options])[0]
        return 1 / result["tokens_per_second"], result["tokens"]

    def record(name: str, cost: float, setting: str, plain_cost: float) -> None:
        row = section.row(name)
        row.unit = TOKEN_RATE
        row.ours.append(cost)
        row.add_peer(setting, plain_cost)

    def turn() -> None:
        for name, model, count in (("llama-1b", large, 16), ("smollm2", real, 96)):
            greedy, _ = decode(model, "a", count, *PLAIN, *GREEDY)
            sampled, _ = decode(model, "a", count, *PLAIN, *SAMPLED)
            record(f"sampled/{name}", sampled, "greedy", greedy)
        for name, prompt in PROMPTS.items():
            # Free text is sampled, since a small model's greedy text soon quotes itself.
            count, options = (72, GREEDY) if name == "quoting" else (256, SAMPLED)
            plain, wanted = decode(real, prompt, count, *options, *PLAIN)
            guessed, tokens = decode(real, prompt, count, *options)
            if tokens != wanted:
                raise BenchError(f"guesses changed the {name} text")
            record(f"guessed/{name}", guessed, "no guesses", plain)

    def repeat() -> None:
        for _ in range(TURNS):
            turn()

    return repeat
