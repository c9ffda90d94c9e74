"""The `ferrule` command: the native program, told where Python's additions are."""

import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from .backends import drop_ins

BAD_INPUT = 2


def main() -> NoReturn:
    try:
        files = [*map(str, drop_ins()), os.environ.get("FERRULE_DROP_INS", "")]
    except FileNotFoundError as error:
        print(f"ferrule: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    os.environ["FERRULE_DROP_INS"] = ":".join(filter(None, files))
    os.environ["FERRULE_PYTHON"] = sys.executable
    # Python ignores this signal, and a program inherits that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    spec = find_spec("ferrule")
    assert spec is not None and spec.origin is not None
    os.execv(Path(spec.origin).with_name("bin") / "ferrule", ["ferrule", *sys.argv[1:]])
