"""Checks the libraries against the baseline of functions, fields and enumerators that the
installed headers declare."""

import argparse
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
SHORT_NAMES = {
    STRING: "std::string",
    "std::basic_string_view<char, std::char_traits<char> >": "std::string_view",
    "[abi:cxx11]": "",
}


def exported(nm, library):
    command = [nm, "--dynamic", "--defined-only", "--demangle", library]
    for line in subprocess.check_output(command, text=True).splitlines():
        _, kind, symbol = line.split(" ", 2)
        if kind == "T" and symbol.startswith("ferrule::"):
            for long, short in SHORT_NAMES.items():
                symbol = symbol.replace(long, short)
            yield symbol


def is_field(line):
    return bool(re.match(r"[\w:]+ \w+ = ", line)) or not re.search(r"\)[\w =]*$", line)


def signatures(code):
    """Those of which a library's symbols tell too little: virtual, inline or with defaults."""
    head = r"^(\w[^;{}(]*\((?:[^;{}]|(?<== ){})*\)[\w =]*)([;{])"
    for text, end in re.findall(head, code, re.MULTILINE):
        if is_field(text):
            continue
        if end == "{" or " = " in text or text.startswith("virtual"):
            yield " ".join(text.split()).partition(" : ")[0]


def declarations(scope, code):
    """Each plain struct's fields, with their places and defaults, each enumerator, and the
    signatures; in nested types too."""
    types = r"^(struct|class) (\w+)[^;{\n]* {\n(.*?)^};"
    for kind, name, whole in re.findall(types, code, re.MULTILINE | re.DOTALL):
        body = re.sub(r"^  ", "", whole.partition(" private:")[0], flags=re.MULTILINE)
        yield from declarations(f"{scope}::{name}", body)
        lines = re.findall(r"^(?!enum )(\w.*);\s*$", body, re.MULTILINE)
        fields = [line for line in lines if is_field(line)]
        for place, field in enumerate(fields if kind == "struct" else []):
            yield f"{scope}::{name} field {place}: {field}"
    for name, body in re.findall(r"^enum class (\w+) {(.*?)};", code, re.MULTILINE | re.DOTALL):
        for place, enumerator in enumerate(re.findall(r"\w+", body)):
            yield f"{scope}::{name} enumerator {place}: {enumerator}"
    for signature in signatures(code):
        yield f"{scope} declares: {signature}"


class Headers:
    """The names that each namespace has in the installed headers."""

    def __init__(self):
        code_of = defaultdict(str)
        for path in [*ROOT.glob("*/include/**/*.hpp"), *ROOT.glob("models/*/include/**/*.hpp")]:
            code = re.sub(r"//.*", "", path.read_text())
            if namespace := re.search(r"^namespace (ferrule\S*) {", code, re.MULTILINE):
                code_of[namespace[1]] += code
        self.words = {}
        self.declarations = set()
        for namespace, code in code_of.items():
            if "::detail" not in namespace:
                self.declarations.update(declarations(namespace, code))
            declared = set(re.findall(r"\b(?:class|struct) (\w+);", code))
            defined = set(re.findall(r"\b(?:class|struct) (\w+) [:{]", code))
            # A type that is only declared is internal.
            self.words[namespace] = set(re.findall(r"\w+", code)) - (declared - defined)

    def declare(self, name):
        return any(
            name.startswith(f"{namespace}::")
            and set(name.removeprefix(f"{namespace}::").split("::")) <= words - {"detail"}
            for namespace, words in self.words.items()
        )

    def is_public(self, symbol):
        return all(map(self.declare, re.findall(r"\bferrule(?:::\w+)+", symbol)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nm", required=True)
    parser.add_argument("--baseline", type=Path, required=True)
    parser.add_argument("--add", action="store_true", help="add what is new to the baseline")
    parser.add_argument("libraries", nargs="+")
    args = parser.parse_args()

    present = {symbol for library in args.libraries for symbol in exported(args.nm, library)}
    promised = set(args.baseline.read_text().splitlines())
    headers = Headers()
    new = (set(filter(headers.is_public, present)) | headers.declarations) - promised
    present |= headers.declarations
    if args.add:
        args.baseline.write_text("".join(f"{symbol}\n" for symbol in sorted(promised | new)))
        return 0
    for symbol in sorted(promised - present):
        print(f"removed or changed, which breaks programs: {symbol}")
    for symbol in sorted(new):
        print(f"new; if it is meant to stay public, build the target add_to_symbols: {symbol}")
    return 1 if new or promised - present else 0


if __name__ == "__main__":
    sys.exit(main())
