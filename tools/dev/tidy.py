"""Runs clang-tidy on C and C++ files, skipping those that passed before and have not changed.

Run it through `./dev lint`. A pass is recorded under a hash of the clang-tidy version, its
configuration, the flags, the source and the project headers that the source includes. The hash
holds no absolute path of the checkout, so all checkouts share one cache.

Parsing the standard library is most of a run, so sources that the build compiles as one unit are
checked as one, if all of them are asked for.
"""

import argparse
import bisect
import functools
import hashlib
import json
import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONFIGURATION = ROOT / ".clang-tidy"
CLANG_TIDY = "clang-tidy-22"
HEADER_SUFFIXES = (".h", ".hpp")
INCLUDE = re.compile(rb'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
WARNING_COUNT = re.compile(r"^\d+ (warning|error)s? .*generated\.\n", re.MULTILINE)
# A macro makes readability-duplicate-include forget the includes before it.
BETWEEN_SOURCES = b"#define FERRULE_NEXT_SOURCE\n"

# Highway would compile a source once per SIMD target. One is enough: AVX2, where there is one.
HIGHWAY_FLAGS = ["-UHWY_COMPILE_ALL_ATTAINABLE", "-DHWY_COMPILE_ONLY_STATIC"]
if platform.machine() == "x86_64":
    HIGHWAY_FLAGS += ["-march=haswell", "-maes"]


@dataclass(frozen=True)
class Unit:
    """One run of clang-tidy."""

    sources: tuple[Path, ...]
    flags: tuple[str, ...]
    inputs: frozenset[Path]  # The sources and every project header that they may include.


@functools.cache
def contents(path: Path) -> bytes:
    return path.read_bytes()


@functools.cache
def included_names(path: Path) -> list[str]:
    return [name.decode() for name in INCLUDE.findall(contents(path))]


@functools.cache
def included_files(path: Path, search_path: tuple[Path, ...]) -> list[Path]:
    """Ignores #if and the search order: too many inputs cost a rerun, too few a wrong pass."""
    directories = (path.parent, *search_path)
    candidates = (directory / name for name in included_names(path) for directory in directories)
    return [candidate.resolve() for candidate in candidates if candidate.is_file()]


def make_unit(sources: tuple[Path, ...], flags: list[str]) -> Unit:
    directories = (Path(flag.removeprefix("-I")).resolve() for flag in flags if flag[:2] == "-I")
    search_path = tuple(path for path in directories if path.is_relative_to(ROOT))
    inputs, pending = set(sources), list(sources)
    while pending:
        found = set(included_files(pending.pop(), search_path)) - inputs
        inputs |= found
        pending += found
    if any("hwy/highway.h" in included_names(path) for path in inputs):
        flags = flags + HIGHWAY_FLAGS
    return Unit(sources, (*flags, "-Wno-unknown-warning-option"), frozenset(inputs))


def read_compile_commands(build_dir: Path) -> dict[tuple[Path, ...], list[str]]:
    """The sources of each unit, and its flags from the first target that compiles it."""
    commands: dict[tuple[Path, ...], list[str]] = {}
    for entry in json.loads((build_dir / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source.is_relative_to(ROOT) and source.is_file():
            is_unity = source.parent == (build_dir / "unity").resolve()
            sources = tuple(included_files(source, ())) if is_unity else (source,)
            words = shlex.split(entry["command"])
            # CMake writes: COMPILER FLAGS... -o OBJECT -c SOURCE
            flags = [word for word in words[1 : words.index("-o")] if word != "-Werror"]
            commands.setdefault(sources, flags)
    return commands


def guess_flags(path: Path, database: dict[Path, list[str]]) -> list[str]:
    """For a file that CMake does not compile: a neighbour's paths, defines and warnings."""
    neighbour = max(database, key=lambda source: len(os.path.commonpath([source, path])))
    flags = [flag for flag in database[neighbour] if not flag.startswith(("-std=", "-f"))]
    public = sorted([*ROOT.glob("*/include"), *ROOT.glob("models/*/include")])
    flags += [f"-I{directory}" for directory in public]
    language = "c" if path.suffix in (".c", ".h") else "c++"
    standard = "-std=c99" if language == "c" else "-std=c++20"
    return [*flags, standard, "-x", language + ("-header" if is_header(path) else "")]


def is_header(path: Path) -> bool:
    return path.suffix in HEADER_SUFFIXES


def select_units(files: list[Path], commands: dict[tuple[Path, ...], list[str]]) -> list[Unit]:
    """A header is checked through a source that includes it, or alone if there is none."""
    database = {source: flags for sources, flags in commands.items() for source in sources}

    @functools.cache
    def unit_of(path: Path) -> Unit:
        return make_unit((path,), database.get(path) or guess_flags(path, database))

    units = [make_unit(*item) for item in commands.items() if set(item[0]) <= set(files)]
    covered = {source for unit in units for source in unit.sources}
    units += [unit_of(path) for path in files if not is_header(path) and path not in covered]
    for header in filter(is_header, files):
        if not any(header in unit.inputs for unit in units):
            users = [unit for unit in map(unit_of, database) if header in unit.inputs]
            units.append(min(users, key=lambda unit: len(unit.inputs), default=unit_of(header)))
    return units


def cache_key(unit: Unit, version: str) -> str:
    files = {
        os.path.relpath(path, ROOT): hashlib.sha256(contents(path)).hexdigest()
        for path in unit.inputs | {CONFIGURATION}
    }
    flags = [flag.replace(str(ROOT), ".") for flag in unit.flags]
    sources = [os.path.relpath(source, ROOT) for source in unit.sources]
    description = [version, sources, flags, files]
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()


def run_clang_tidy(source: Path, flags: Iterable[str]) -> str:
    """What it finds."""
    result = subprocess.run(
        [CLANG_TIDY, "--quiet", str(source), "--", *flags],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    # A broken configuration file is reported, but leaves the exit status at 0.
    findings = WARNING_COUNT.sub("", result.stdout).strip()
    return findings or (f"exit status {result.returncode}" if result.returncode else "")


def run_on_joined(unit: Unit) -> str:
    """Pastes the sources together, since some checks skip a file that is only included."""
    text, starts = b"", []
    for source in unit.sources:
        starts.append(text.count(b"\n"))
        text += contents(source) + BETWEEN_SOURCES

    def original_place(place: re.Match[str]) -> str:
        index = bisect.bisect_left(starts, int(place[1])) - 1
        return f"{unit.sources[index]}:{int(place[1]) - starts[index]}"

    # Inside the checkout, where clang-tidy finds its configuration.
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as folder:
        joined = Path(folder) / "joined.cpp"
        joined.write_bytes(text)
        findings = run_clang_tidy(joined, [f"-iquote{unit.sources[0].parent}", *unit.flags])
    return re.sub(re.escape(str(joined)) + r":(\d+)", original_place, findings)


def check(unit: Unit, record: Path) -> bool:
    """Prints what clang-tidy finds, and creates `record` if that is nothing."""
    first, *others = unit.sources
    if findings := run_on_joined(unit) if others else run_clang_tidy(first, unit.flags):
        report = f"clang-tidy: {first.parent if others else first} failed\n{findings}"
        print(report.replace(f"{ROOT}/", ""), flush=True)
        return False
    # The key describes the files as they were first read, which is not what passed after an edit.
    if all(path.is_file() and path.read_bytes() == contents(path) for path in unit.inputs):
        record.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-dir", type=Path, required=True, help="a configured CMake build")
    parser.add_argument("--cache-dir", type=Path, required=True)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()

    files = [path.resolve() for path in arguments.files]
    units = select_units(files, read_compile_commands(arguments.build_dir))
    version = subprocess.check_output([CLANG_TIDY, "--version"], text=True).strip().splitlines()[0]
    arguments.cache_dir.mkdir(parents=True, exist_ok=True)
    records = {unit: arguments.cache_dir / cache_key(unit, version) for unit in units}
    stale = {unit: record for unit, record in records.items() if not record.exists()}

    print(f"clang-tidy: {len(stale)} to check, {len(records) - len(stale)} unchanged", flush=True)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        passed = list(pool.map(check, stale.keys(), stale.values()))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
