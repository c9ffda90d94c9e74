import importlib.metadata
import json
import re
import subprocess
import sys
from pathlib import Path

import ferrule as fr


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```$", page.read_text(), re.M | re.S)


def mypy(*words, module="mypy"):
    done = subprocess.run([sys.executable, "-m", module, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_it_needs_numpy_alone_and_holds_its_libraries(script, command):
    needs = [need for need in importlib.metadata.requires("ferrule") if "extra" not in need]
    assert needs == ["numpy>=2.1"]
    assert command("--version").stdout == f"ferrule {importlib.metadata.version('ferrule')}\n"
    assert fr.__version__ == importlib.metadata.version("ferrule")
    assert script("import sys, ferrule; print({'sklearn', 'onnx'} & set(sys.modules))") == "set()\n"

    package = Path(fr.__file__).parent
    system = r"lib(c|m|z|dl|pthread|mvec|gcc_s|stdc\+\+)\.so"
    for binary in [package / "bin/ferrule", *package.rglob("*.so*")]:
        for path in re.findall(r"=> (\S+)", subprocess.check_output(["ldd", binary], text=True)):
            assert path.startswith(str(package)) or re.search(system, path), (binary, path)


def test_the_command_keeps_a_small_budget(script):
    code = """
        import os, sys
        words = "train --data /usr/share/datasets/fashion-mnist --limit 500 --epochs 1 --threads 2"
        ferrule = os.path.join(os.path.dirname(sys.executable), "ferrule")
        words += " --json --memory-budget 24M"
        print(os.wait4(os.posix_spawn(ferrule, ["ferrule", *words.split()], os.environ), 0)[2][2])
    """
    *layers, peak_kib = script(code).splitlines()
    assert json.loads(layers[-1])["test_accuracy"] > 0.3
    assert int(peak_kib) <= 24 << 10


def test_the_types_hold_and_the_stubs_are_the_extensions(root):
    settings = ["--config-file", root / "pyproject.toml"]
    mypy(*settings, "-p", "ferrule", "-p", "_ferrule_host")
    Path("shown.py").write_text("".join(python_blocks(root / "docs/python.md")))
    mypy(*settings, "--allow-untyped-defs", "--allow-untyped-calls", "shown.py")
    stubs = "".join(path.read_text() for path in Path(fr.__file__).parent.rglob("*.pyi"))
    assert "ferrule::" not in stubs and "std::" not in stubs
    for module in (fr._core, *(m for m in vars(fr._core).values() if type(m) is type(fr))):
        for name in vars(module):
            assert name.startswith("_") or re.search(rf"\b{name}\b", stubs), name


def test_the_docs_run_as_far_as_they_need_no_download(root, script):
    Path("examples").symlink_to(root / "examples")
    for page in ("README.md", "docs/python.md"):
        text = (root / page).read_text().partition("\n## Hugging Face names")[0]
        Path("page.md").write_text(text)
        blocks = python_blocks(Path("page.md"))
        assert blocks and script("".join(blocks))
