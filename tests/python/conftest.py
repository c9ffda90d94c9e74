import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

for variable in ("FERRULE_CONFIG", "FERRULE_BACKEND", "FERRULE_DROP_INS"):
    os.environ.pop(variable, None)
os.environ["XDG_CONFIG_HOME"] = "/nonexistent"
# Without it, scikit-learn skips one of its checks.
os.environ["SCIPY_ARRAY_API"] = "1"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def llama():
    return ROOT / "tests/language/fixtures/llama3"


@pytest.fixture
def script(tmp_path):
    """Runs Python code in a process of its own, which must succeed, and gives its output."""

    def run(code, **environment):
        path = tmp_path / "script.py"
        path.write_text(textwrap.dedent(code))
        done = subprocess.run(
            [sys.executable, path],
            capture_output=True,
            text=True,
            timeout=300,
            env=os.environ | environment,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def command():
    def run(*words, **environment):
        program = Path(sys.executable).with_name("ferrule")
        return subprocess.run(
            [program, *words], capture_output=True, text=True, env=os.environ | environment
        )

    return run
