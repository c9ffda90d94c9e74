"""Writes expected.jsonl: what transformers' Jinja makes of each snippet, or null for an error.

Needs transformers and jinja2. The committed file is from 5.27.1 and 3.1.6.
"""

import datetime
import json
from pathlib import Path

from transformers.utils import chat_template_utils

HERE = Path(__file__).parent


class FixedClock(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return cls(2031, 3, 7)


def render(template, variables):
    chat_template_utils.datetime = FixedClock
    try:
        return chat_template_utils._compile_jinja_template(template).render(**variables)
    except Exception:
        return None


def main():
    variables = json.loads((HERE / "variables.json").read_text())
    with (HERE / "expected.jsonl").open("w") as out:
        for line in (HERE / "snippets.txt").read_text().split("\n"):
            if line and not line.startswith("# "):
                text = render(line.replace("␤", "\n").replace("␍", "\r"), variables)
                print(json.dumps(text, ensure_ascii=False), file=out)


if __name__ == "__main__":
    main()
