"""A language model's prompt and decoding, against llama.cpp. Costs are seconds for each token."""

import json
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path

from arena import Arena
from process import THREADS, BenchError, Command, run
from results import TOKEN_RATE
from samples import Row, Section

PROMPT_TOKENS = 128
DECODED_TOKENS = {"llama-1b": 32, "apertus-8b": 12, "smollm2-q4_k_m": 128, "smollm2-q8_0": 128}
LONG_PROMPT_TOKENS = 2048
# llama-bench would warm up with the whole prompt, which doubles the longest part of the run.
WARM_UP_TOKENS = 4
SETTINGS = {
    f"flash attention {attention}, repack {repack}": [
        *("--flash-attn", attention),
        *("--repack", "1" if repack == "on" else "0"),
    ]
    for repack, attention in product(("on", "off"), repeat=2)
}


def generate(arena: Arena, model: Path, prompt_tokens: int, decoded: int) -> tuple[float, float]:
    """The seconds for each token of the prompt, and for each decoded one."""
    # The made files have a token for each "a", after the one that begins a text, and SmolLM2 has
    # one for " a". The first new token comes from the prompt's logits. Guesses would be right all
    # too often here.
    prompt = " a" * prompt_tokens if "SmolLM2" in model.name else "a" * (prompt_tokens - 1)
    options = f"--max-tokens {decoded + 1} --temperature 0 --ignore-eos --guesses 0"
    result = arena.ferrule(["generate", model, "--prompt", prompt, *options.split()])[0]
    if (len(result["prompt_tokens"]), len(result["tokens"])) != (prompt_tokens, decoded + 1):
        raise BenchError(f"{model} gave other counts of tokens than were asked for")
    return 1 / result["prompt_tokens_per_second"], 1 / result["tokens_per_second"]


def bytes_per_token(tensor_bytes: dict[str, int]) -> int:
    """A token reads one row of the embedding, unless that table is the output matrix too."""
    unread = tensor_bytes["token_embd.weight"] if "output.weight" in tensor_bytes else 0
    return sum(tensor_bytes.values()) - unread


def contenders(row: Row) -> Iterable[str]:
    """The first repeat tries every setting, and the later ones the fastest."""
    return [row.best_setting] if row.peer else SETTINGS


def prepare(name: str, length: int, arena: Arena, section: Section) -> Callable[[], None]:
    model = arena.model(name)
    llama = arena.peers.llama(arena.avx2_only)
    section.peer_version, section.peer_extensions = llama.version, llama.extensions
    prompt = section.row("prompt")
    # The peer decodes from an empty cache, which is no match for a long prompt.
    decode = section.row("decode") if length == PROMPT_TOKENS else Row()
    prompt.unit = decode.unit = TOKEN_RATE
    tensors = arena.ferrule(["inspect", model])[0]["tensors"]
    decode.bytes = bytes_per_token({tensor["name"]: tensor["bytes"] for tensor in tensors})
    decoded = DECODED_TOKENS[name]

    def time_peer(setting: str, prompt_tokens: int, new_tokens: int) -> None:
        counts: Command = ["-p", f"{WARM_UP_TOKENS},{prompt_tokens}", "-n", new_tokens]
        common: Command = ["-m", model, "-t", THREADS, "-r", 1, "-o", "json", "--no-warmup"]
        for test in json.loads(run([llama.program, *common, *counts, *SETTINGS[setting]]))[1:]:
            (prompt if test["n_prompt"] else decode).add_peer(setting, 1 / test["avg_ts"])

    def repeat() -> None:
        arena.bench(section, ["void"])
        for row, cost in zip(
            (prompt, decode), generate(arena, model, length, decoded), strict=True
        ):
            row.ours.append(cost)
        for_prompt = contenders(prompt)
        for_decode = contenders(decode) if length == PROMPT_TOKENS else []
        for setting in dict.fromkeys([*for_prompt, *for_decode]):
            time_peer(
                setting,
                length if setting in for_prompt else 0,
                decoded if setting in for_decode else 0,
            )

    return repeat
