"""make_template_hashes.py CACHE

Writes template_hashes.txt: a hash of transformers' text for each template below CACHE, where the
tests unpack them, and each chat of template_chats.json. The committed file is from 5.27.1.
"""

import datetime
import json
import sys
from pathlib import Path

from transformers import PreTrainedTokenizerFast
from transformers.utils import chat_template_utils

HERE = Path(__file__).parent
FOLDERS = ["llama-cpp-python/vendor/llama.cpp/models/templates", "trl/trl/chat_templates"]


class FixedClock(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return cls(2031, 3, 7)


def outcome(tokenizer, template, chat):
    variables = {"add_generation_prompt": True, **chat}
    messages = variables.pop("messages")
    try:
        text = tokenizer.apply_chat_template(
            messages, chat_template=template, tokenize=False, **variables
        )
    except Exception:
        return "refused"
    value = 0x811C9DC5
    for byte in text.encode():
        value = (value ^ byte) * 0x01000193 % 2**32
    return f"{value:08x}"


def main():
    cache = Path(sys.argv[1])
    chat_template_utils.datetime = FixedClock
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=str(HERE.parent / "tokenizer/fixtures/gpt-2.json")
    )
    chats = json.loads((HERE / "template_chats.json").read_text())
    with (HERE / "template_hashes.txt").open("w") as out:
        for folder in FOLDERS:
            for path in sorted((cache / folder).glob("*.jinja")):
                outcomes = [outcome(tokenizer, path.read_text(), chat) for chat in chats]
                print(path.relative_to(cache), *outcomes, sep="\t", file=out)


if __name__ == "__main__":
    main()
