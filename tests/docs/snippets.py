"""Turns the C and C++ code that the docs show into sources, which the build then compiles.

Usage: snippets.py SOURCE_DIR OUTPUT_DIR
"""

import re
import sys
from pathlib import Path
from typing import NamedTuple

FENCE = re.compile(r"^```(c|cpp|c\+\+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
INCLUDE = re.compile(r"^#include .*$", re.MULTILINE)
# A test compares this page with the header that it quotes.
GENERATED_PAGE = "ops.md"
NEW_OP_PAGE = "adding-an-op.md"


class Snippet(NamedTuple):
    page: Path
    line: int
    language: str
    code: str

    def located(self):
        """So that the compiler's messages point into the page."""
        return f'#line {self.line} "{self.page}"\n{self.code}'


def snippets_of(page):
    text = page.read_text(encoding="utf-8")
    return [
        Snippet(page, text.count("\n", 0, match.start(2)) + 1, match[1], match[2])
        for match in FENCE.finditer(text)
    ]


def statements(snippets):
    """Each snippet becomes a function, in which given.hpp supplies what the page takes as known."""
    includes = {line for snippet in snippets for line in INCLUDE.findall(snippet.code)}
    bodies = [snippet._replace(code=INCLUDE.sub("", snippet.code)) for snippet in snippets]
    functions = [f"void shown_{i}() {{\n{body.located()}}}" for i, body in enumerate(bodies)]
    lines = [*sorted(includes), '#include "given.hpp"', "struct Shown : Given {", *functions, "};"]
    return "\n".join(lines) + "\n"


def new_op(root):
    """The page's pieces, each added to the file that the page names."""
    entry, attributes, declaration, core, kernel, samples = snippets_of(root / "docs" / NEW_OP_PAGE)
    header = (root / "api/include/ferrule/plugin_ops.h").read_text()
    before, list_end, after = header.partition("\n/* clang-format on */\n")
    if not list_end:
        sys.exit("snippets.py: the end of the op list was not found in plugin_ops.h")

    def extended(path, namespace, *pieces):
        added = "".join(piece.located() for piece in pieces)
        return f'#include "{root / path}"\nnamespace {namespace} {{\n{added}}}\n'

    return {
        "new_op/ferrule/plugin_ops.h": f"{before} \\\n{entry.code}{attributes.code}{after}",
        "new_op/ferrule/plugin.h": (root / "api/include/ferrule/plugin.h").read_text(),
        "new_op_core.cpp": extended("core/src/ops/activations.cpp", "ferrule", declaration, core),
        "new_op_kernel.cpp": extended(
            "plugins/reference/activations.cpp", "reference::kernels", kernel
        ),
        "new_op_samples.cpp": extended(
            "conformance/src/samples/ops/activations.cpp", "ferrule::conformance", samples
        ),
    }


def main():
    root, output = map(Path, sys.argv[1:])
    pages = [root / "README.md", root / "examples/README.md", *sorted(root.glob("docs/*.md"))]
    snippets = [
        snippet
        for page in pages
        if page.name not in (GENERATED_PAGE, NEW_OP_PAGE)
        for snippet in snippets_of(page)
    ]
    # The README's backend is the only C outside the new op's page.
    (backend,) = (snippet for snippet in snippets if snippet.language == "c")
    files = {
        "shown_backend.c": backend.located(),
        "shown_statements.cpp": statements([other for other in snippets if other != backend]),
        **new_op(root),
    }
    for name, text in files.items():
        path = output / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
