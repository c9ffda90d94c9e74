"""Compares Ferrule with its peers, and writes docs/performance.toml and its page."""

import argparse
import datetime
import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import headlines
import machine
import measure_dispatch
import measure_finetune
import measure_generation
import measure_language
import measure_onnx
import measure_ops
import measure_python
import measure_scaling
import measure_tinyfoa
import measure_whisper
import page
import results
from arena import Arena, Prepare
from measure_language import LONG_PROMPT_TOKENS, PROMPT_TOKENS
from peers import Peers
from process import ROOT, BenchError, run, say
from publisher import DATA, Publisher
from results import AVX2, WIDEST, Results
from samples import Section

SECTIONS: dict[str, Prepare] = {
    "tinyfoa": measure_tinyfoa.prepare,
    **{name: partial(measure_language.prepare, name, PROMPT_TOKENS) for name in headlines.MODELS},
    "long-prompt": partial(measure_language.prepare, "llama-1b", LONG_PROMPT_TOKENS),
    "generation": measure_generation.prepare,
    **{name: partial(measure_whisper.prepare, name) for name in headlines.WHISPERS},
    "linear": partial(measure_ops.prepare, "linear"),
    "conv": partial(measure_ops.prepare, "conv"),
    "cnn": partial(measure_ops.prepare, "training/cnn_step/64"),
    "elementwise": partial(measure_ops.prepare, "elementwise"),
    "python": measure_python.prepare,
    "onnx": measure_onnx.prepare,
    "dispatch": measure_dispatch.prepare,
    "finetune": measure_finetune.prepare,
    "scaling": measure_scaling.prepare,
}
# Callgrind's CPU has no AVX-512 anyway, and scaling has no peer. ONNX Runtime cannot be limited,
# and a small op from Python spends no time in a kernel.
WIDEST_ONLY = ("dispatch", "scaling", "onnx", "python")


def parse_arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        # Not resolved: the link that is a venv's python must stay one.
        return Path(text).absolute()

    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"default: all of {', '.join(SECTIONS)}")
    add("--repeats", type=int, default=3, metavar="N", help="turns for each side (default: 3)")
    add("--no-avx2", action="store_true", help="leave out the second run, limited to AVX2")
    add("--page-only", action="store_true", help="measure nothing, and write the page and chart")
    add("--python", type=path, metavar="PROGRAM", help="one with the packages that peers.py lists")
    add("--llama", type=path, metavar="DIR", help="llama.cpp's build folder, made for this CPU")
    add("--llama-avx2", type=path, metavar="DIR", help="the same, limited to AVX2")
    add("--models", type=path, metavar="DIR", help="where the model files are, or are to be put")
    add("--data", type=path, metavar="DIR", default="/usr/share/datasets/fashion-mnist")
    args = parser.parse_args()
    if unknown := [name for name in args.sections if name not in SECTIONS]:
        parser.error(f"unknown section '{unknown[0]}'; the sections are {', '.join(SECTIONS)}")
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    if args.page_only and args.sections:
        parser.error("--page-only measures nothing, so it takes no section")
    return args


def ferrule_version(build: Path) -> str:
    version = run([build / "bin/ferrule", "--version"]).split()[-1]
    if not (ROOT / ".git").exists():
        return version
    commit = run(["git", "-C", ROOT, "rev-parse", "--short", "HEAD"]).strip()
    changes = run(["git", "-C", ROOT, "status", "--porcelain", "--", ".", ":!docs"])
    return f"{version} at {commit}{', modified' if changes else ''}"


def measure(arenas: list[Arena], names: list[str], saved: Results, publisher: Publisher) -> None:
    """All setting up comes first, so that a missing peer is found before the long part."""
    jobs = []
    for arena in arenas:
        for name in names:
            if arena.variant != WIDEST and name in WIDEST_ONLY:
                continue
            section = Section(
                date=datetime.date.today().isoformat(),
                repeats=arena.repeats,
                version=ferrule_version(arena.build),
                target=arena.target(),
            )
            jobs.append((arena.variant, name, section, SECTIONS[name](arena, section)))
    for variant, name, section, repeat in jobs:
        for index in range(section.repeats):
            say(f"{name} ({section.target}): repeat {index + 1} of {section.repeats}")
            repeat()
        saved.variants.setdefault(variant, {})[name] = section.record()
        say(f"wrote {publisher.publish(saved)}")


def main() -> None:
    args = parse_arguments()
    build = ROOT / "build"
    scratch = build / "performance"
    scratch.mkdir(parents=True, exist_ok=True)
    publisher = Publisher(ROOT / "docs", scratch, SECTIONS)
    if args.page_only:
        say(f"wrote {publisher.publish(results.load(publisher.docs / DATA))}")
        return

    saved = publisher.resume(machine.describe())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ferrule/bench"
    peers = Peers(cache, args.python, args.llama, args.llama_avx2, args.models)
    arenas = [Arena(build, scratch, args.data, peers, args.repeats, WIDEST)]
    if arenas[0].target().startswith("AVX3") and not args.no_avx2:
        arenas.append(replace(arenas[0], variant=AVX2))
    names = list(dict.fromkeys(args.sections or SECTIONS))
    measure(arenas, names, saved, publisher)
    print(*page.blocks(saved), sep="\n\n")
    if missing := publisher.missing(saved):
        say(f"the docs keep their figures until this hardware has run {', '.join(missing)} too")
    if "onnx" in names:
        measure_onnx.check_errors(saved.variants[WIDEST]["onnx"])


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        say(str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        say("interrupted; the sections that had finished are saved")
        sys.exit(130)
