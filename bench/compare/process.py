"""Running other programs, and talking to the user."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
THREADS = 2

Command = Sequence[str | int | float | Path]

# Put before a command, it adds a line of JSON: the seconds, and the most resident bytes.
TIME_AND_PEAK: Command = (
    sys.executable,
    "-c",
    """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024])
""",
)


class BenchError(Exception):
    """A failure whose message says all that the user needs."""


def say(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def run(command: Command, environment: Mapping[str, str] | None = None) -> str:
    """Returns the standard output. Standard error is shown only if the command fails."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words,
            env={**os.environ, **(environment or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        raise BenchError(f"cannot run {words[0]}: {error.strerror}") from error
    if done.returncode != 0:
        tail = (done.stdout[-2000:] + done.stderr[-2000:]).strip()
        raise BenchError(f"{shlex.join(words)[:300]} ended with status {done.returncode}:\n{tail}")
    return done.stdout
