"""Turns the C and C++ code that the docs show into sources, which the build then compiles.

Usage: snippets.py SOURCE_DIR OUTPUT_DIR
       snippets.py SOURCE_DIR               lists the sources that are whole programs

A snippet with `int main(` is a program. Any other may use what earlier ones of its page declare.
"""

import re
import sys
from pathlib import Path

from pages import all_pages, blocks_of

INCLUDE = re.compile(r"^#include .*$", re.MULTILINE)
# A test compares this page with the header that it quotes.
GENERATED_PAGE = "ops.md"
NEW_OP_PAGE = "adding-an-op.md"


def snippets_of(page):
    return [block for block in blocks_of(page) if block.language in ("c", "cpp", "c++")]


def located(snippet):
    """So that the compiler's messages point into the page."""
    return f'#line {snippet.line} "{snippet.page}"\n{snippet.code}'


def is_program(snippet):
    return "int main(" in snippet.code


def name_of(root, page):
    return re.sub(r"\W", "_", str(page.relative_to(root).with_suffix(""))).lower()


def programs(root, snippets):
    files = {}
    for page in all_pages(root):
        whole = [snippet for snippet in snippets if snippet.page == page and is_program(snippet)]
        for number, snippet in enumerate(whole, 1):
            suffix = "c" if snippet.language == "c" else "cpp"
            files[f"shown_{name_of(root, page)}_{number}.{suffix}"] = located(snippet)
    return files


def statements(root, snippets):
    """Each page becomes a function, and each snippet a scope within that of the one before."""
    includes = {line for snippet in snippets for line in INCLUDE.findall(snippet.code)}
    lines = [*sorted(includes), '#include "given.hpp"']
    for page in all_pages(root):
        bodies = [INCLUDE.sub("", located(snippet)) for snippet in snippets if snippet.page == page]
        if bodies:
            lines.append(f"void shown_{name_of(root, page)}()")
            lines += [*("{\n" + body for body in bodies), "}" * len(bodies)]
    return "\n".join(lines) + "\n"


def new_op(root):
    """The page's pieces, each added to the file that the page names."""
    entry, attributes, declaration, core, kernel, samples = snippets_of(root / "docs" / NEW_OP_PAGE)
    header = (root / "api/include/ferrule/plugin_ops.h").read_text()
    before, list_end, after = header.partition("\n/* clang-format on */\n")
    if not list_end:
        sys.exit("snippets.py: the end of the op list was not found in plugin_ops.h")

    def extended(path, namespace, *pieces):
        added = "".join(located(piece) for piece in pieces)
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
    root, *output = map(Path, sys.argv[1:])
    snippets = [
        snippet
        for page in all_pages(root)
        if page.name not in (GENERATED_PAGE, NEW_OP_PAGE)
        for snippet in snippets_of(page)
    ]
    if not output:
        print(*programs(root, snippets), sep=";", end="")
        return
    parts = [snippet for snippet in snippets if not is_program(snippet)]
    # The README's backend is the only other C outside the new op's page.
    (backend,) = (snippet for snippet in parts if snippet.language == "c")
    files = {
        "shown_backend.c": located(backend),
        "shown_statements.cpp": statements(root, [other for other in parts if other != backend]),
        **programs(root, snippets),
        **new_op(root),
    }
    for name, text in files.items():
        path = output[0] / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
