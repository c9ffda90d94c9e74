"""The pages of the manual, and their fenced blocks."""

import re
from pathlib import Path
from typing import NamedTuple

FENCE = re.compile(r"^```(\S*) ?([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    page: Path
    line: int
    language: str
    mark: str
    code: str


def all_pages(root):
    others = [root / name for name in ("README.md", "CHANGELOG.md", "examples/README.md")]
    return [*others, *sorted(root.glob("docs/*.md"))]


def blocks_of(page):
    text = page.read_text(encoding="utf-8")
    return [
        Block(page, text.count("\n", 0, match.start(3)) + 1, *match.groups())
        for match in FENCE.finditer(text)
    ]
