"""Runs the blocks that open with "```sh tested": those that need no download and take seconds.

Usage: commands.py SOURCE_DIR FERRULE

A page's blocks run in order in one shell, in an empty folder with links into the checkout.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from pages import all_pages, blocks_of

LINKED = ("api", "examples", "tests")


def run(script, root, ferrule):
    with tempfile.TemporaryDirectory() as folder:
        for name in LINKED:
            Path(folder, name).symlink_to(root / name)
        return subprocess.run(
            ["bash", "-euxc", script],
            cwd=folder,
            env={**os.environ, "PATH": f"{ferrule.parent}:{os.environ['PATH']}"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


def main():
    root, ferrule = (Path(argument).absolute() for argument in sys.argv[1:])
    passed = []
    for page in all_pages(root):
        script = "".join(
            block.code
            for block in blocks_of(page)
            if (block.language, block.mark) == ("sh", "tested")
        )
        if script:
            result = run(script, root, ferrule)
            passed.append(result.returncode == 0)
            print(f"{page}: passed" if passed[-1] else f"{page}: failed\n{result.stdout}")
    if not passed:
        sys.exit("no block is marked as tested")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
