"""Checks that the names which a release's docs showed are still there, as the baseline has them,
and that the libraries export nothing that their headers do not declare."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STRING = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
SHORT_NAMES = {
    STRING: "std::string",
    "std::basic_string_view<char, std::char_traits<char> >": "std::string_view",
    "[abi:cxx11]": "",
}
NAMESPACES = {"conformance", "data", "language", "nn", "onnx", "optim", "speech", "tinyfoa"}


def exported(nm, library):
    command = [nm, "--dynamic", "--defined-only", "--demangle", library]
    for line in subprocess.check_output(command, text=True).splitlines():
        symbol = line.split(" ", 2)[2]
        for long, short in SHORT_NAMES.items():
            symbol = symbol.replace(long, short)
        yield symbol


def read_code(*patterns):
    paths = sorted(path for pattern in patterns for path in ROOT.glob(pattern))
    return [re.sub(r"//.*", "", path.read_text()) for path in paths]


def documented_words():
    """Those in the code of the user docs and of the examples."""
    code = read_code("examples/*.?pp")
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        if page.stem not in ("adding-an-op", "development", "fuzzing", "python"):
            code += re.findall(r"```.*?```|`[^`]+`", page.read_text(), re.DOTALL)
    return set(re.findall(r"\w+", " ".join(code)))


def name_parts(line):
    """The type, if any, and the name that a symbol or a line of the baseline is about."""
    line = re.sub(r"^(typeinfo name|typeinfo|vtable) for ", "", line)
    scope, kind, declaration = re.match(
        r"([\w:~]+)( (?:declares|names|\w+ \d+): )?(.*)", line
    ).groups()
    parts = re.findall(r"\w+", scope)[1:]
    if kind:
        parts += re.findall(r"\w+", re.split(r"[(={]", declaration)[0])[-1:]
    return parts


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
    for names in re.findall(r"^using (data::.*);", code, re.MULTILINE):
        yield from (f"{scope} names: {name}" for name in names.split(", "))
    for signature in signatures(code):
        yield f"{scope} declares: {signature}"


class Headers:
    """What the installed headers declare, and what the core lends to the conformance library."""

    def __init__(self):
        self.declarations = set()
        self.words = set()
        for code in read_code("*/include/**/*.hpp", "models/*/include/**/*.hpp"):
            # A type that is only declared is internal.
            self.words.update(re.findall(r"\w+", re.sub(r"\b(class|struct) \w+;", "", code)))
            namespace = re.search(r"^namespace (ferrule\S*) {", code, re.MULTILINE)
            if namespace and "::detail" not in namespace[1]:
                self.declarations.update(declarations(namespace[1], code))
        private = " ".join(read_code("core/src/**/*.hpp", "registry/internal/**/*.hpp"))
        self.private = set(re.findall(r"FERRULE_PRIVATE_API[^;(]*?(\w+)[(;]", private))

    def declare(self, symbol):
        if not re.match(r"(\w+ (name )?for )?ferrule::", symbol):
            return False
        parts = name_parts(symbol)
        return set(parts) <= self.words or parts[-1] in self.private


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nm", required=True)
    parser.add_argument("--baseline", type=Path, required=True)
    parser.add_argument("--add", action="store_true", help="add what today's docs show")
    parser.add_argument("libraries", nargs="+")
    args = parser.parse_args()

    symbols = {symbol for library in args.libraries for symbol in exported(args.nm, library)}
    promised = set(args.baseline.read_text().splitlines())
    headers = Headers()
    present = symbols | headers.declarations
    if args.add:
        shown = documented_words() - NAMESPACES
        public = (line for line in present if line.startswith("ferrule") and "detail" not in line)
        promised.update(line for line in public if shown.intersection(name_parts(line)))
        args.baseline.write_text("".join(f"{line}\n" for line in sorted(promised)))
        return 0
    faults = [f"removed or changed, which breaks programs: {line}" for line in promised - present]
    faults += [f"exported, but in no header: {s}" for s in symbols if not headers.declare(s)]
    print("\n".join(sorted(faults)))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
