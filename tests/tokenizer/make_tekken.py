"""Writes a tiny tekken.json, and records what mistral-common does with it.

Run it with no arguments. It needs the packages mistral-common[audio], tokenizers and gguf. The
fixtures of tests/speech use the same file.
"""

import base64
import json
from typing import Any

from make_fixtures import FIXTURES, TEKKEN, TEXTS, UNSEEN
from mistral_common.protocol.instruct.request import ChatCompletionRequest
from mistral_common.tokens.tokenizers.mistral import MistralTokenizer
from mistral_common.tokens.tokenizers.tekken import Tekkenizer

FOLDER = FIXTURES / "mistral"
# With the ids of Voxtral's.
AUDIO_TOKENS = {
    24: "[AUDIO]",
    25: "[BEGIN_AUDIO]",
    34: "[TRANSCRIBE]",
    35: "[REPEAT_AUDIO_TEXT]",
    36: "[NEXT_AUDIO_TEXT]",
}
CHATS = [
    [("user", "the [INST] handle</s> ")],
    [("system", " holds"), ("system", "the"), ("user", "a"), ("assistant", " b\n  "), ("user", "")],
    [
        ("user", "a"),
        ("user", ""),
        ("user", "b"),
        ("assistant", "c "),
        ("assistant", "d "),
        ("user", "e"),
    ],
    [("user", "a"), ("system", "b"), ("user", "c")],
]


def ranked_tokens() -> list[bytes]:
    """The commonest runs of bytes. Some cannot be reached by merges, but only as whole words."""
    text = " ".join(text for text in TEXTS if "<" not in text).encode()
    runs = {text[at : at + size] for size in (2, 3, 4, 6) for at in range(len(text) - size)}
    ranked = sorted(runs, key=lambda run: (-text.count(run), run[::-1]))
    return [bytes([byte]) for byte in range(256)] + [b" ferrule", *ranked[:99]]


def tekken() -> dict[str, Any]:
    usual = {token["rank"]: token["token_str"] for token in Tekkenizer.DEPRECATED_SPECIAL_TOKENS}
    special = usual | AUDIO_TOKENS
    tokens = ranked_tokens()
    return {
        "config": {
            "pattern": "|".join(TEKKEN),
            "num_vocab_tokens": len(tokens),
            # As in the published files, the last tokens are not the model's.
            "default_vocab_size": 384,
            "default_num_special_tokens": 40,
            "version": "v7",
        },
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
            for rank, token in enumerate(tokens)
        ],
        "special_tokens": [
            {"rank": rank, "token_str": special.get(rank, f"<SPECIAL_{rank}>"), "is_control": True}
            for rank in range(37)
        ],
        "audio": {
            "sampling_rate": 16000,
            "frame_rate": 12.5,
            "audio_encoding_config": {"num_mel_bins": 128, "hop_length": 160, "window_size": 400},
            "chunk_length_s": 2.0,
            "voice_num_audio_tokens": {"casual_male": 5, "fr_female": 3},
        },
    }


def write_lines(name: str, lines: list[dict[str, Any]]) -> None:
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    (FIXTURES / name).write_text(text)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / "tekken.json").write_text(json.dumps(tekken(), separators=(",", ":")))
    oracle = MistralTokenizer.from_file(FOLDER / "tekken.json")
    plain = oracle.instruct_tokenizer.tokenizer
    texts = []
    for text in TEXTS + UNSEEN:
        ids = plain.encode(text, bos=True, eos=False)
        texts.append({"text": text, "ids": ids, "decoded": plain.decode(ids)})
    write_lines("mistral.jsonl", texts)
    chats = []
    for chat in CHATS:
        messages = [{"role": role, "content": content} for role, content in chat]
        request = ChatCompletionRequest.from_openai(messages)
        chats.append({"messages": messages, "ids": oracle.encode_chat_completion(request).tokens})
    write_lines("mistral_chats.jsonl", chats)


if __name__ == "__main__":
    main()
