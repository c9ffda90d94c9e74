"""Checks the manual's relative links and anchors, and the files of examples/ that its code names.

Usage: links.py SOURCE_DIR
"""

import re
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pages import FENCE, all_pages, blocks_of

CODE = re.compile(r"`[^`]+`")
LINK = re.compile(r'(?:\]\(|\b(?:src|href)="|^\[[^\]]+\]: +)([^\s)"]+)', re.MULTILINE)
HEADING = re.compile(r"^#+ +(.*)$", re.MULTILINE)
SAMPLE = re.compile(r"(?<![\w/])examples/[\w/.-]*\w")


def without(pattern, text):
    """The other lines keep their numbers."""
    return pattern.sub(lambda match: "\n" * match[0].count("\n"), text)


def prose(page):
    return without(FENCE, page.read_text(encoding="utf-8"))


@cache
def anchors(page):
    """As GitHub makes them. A repeated heading gets a number."""
    titles = (re.sub(r"\]\(.*?\)", "", title) for title in HEADING.findall(prose(page)))
    counts = Counter(re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles)
    return {
        f"{name}-{repeat}" if repeat else name
        for name, count in counts.items()
        for repeat in range(count)
    }


def problems(root, page):
    text = without(CODE, prose(page))
    for match in LINK.finditer(text):
        link = urlsplit(match[1])
        if link.scheme or link.netloc:
            continue
        line = text.count("\n", 0, match.start()) + 1
        target = page.parent / unquote(link.path) if link.path else page
        if not target.exists():
            yield line, f"{match[1]}: no such file"
        elif link.fragment and target.suffix == ".md" and link.fragment not in anchors(target):
            yield line, f"{match[1]}: no such heading"
    for block in blocks_of(page):
        for name in SAMPLE.findall(block.code):
            if not (root / name).exists():
                yield block.line, f"{name}: no such file"


def main():
    root = Path(sys.argv[1])
    found = [
        f"{page}:{line}: {problem}"
        for page in all_pages(root)
        for line, problem in problems(root, page)
    ]
    if found:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
