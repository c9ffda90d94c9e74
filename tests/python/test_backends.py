import json
import shutil
import subprocess
import sys
from pathlib import Path

import ferrule as fr
import numpy as np
import pytest


@pytest.fixture(scope="module")
def installed(root, tmp_path_factory):
    """A folder in which pip has installed the C example, from outside the checkout."""
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(root / "examples/c_plugin", folder / "source")
    pip = [sys.executable, "-m", "pip", "install", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", folder / "site", source], check=True)
    return folder / "site"


@pytest.fixture
def library(installed):
    return installed / "ferrule_example/libexample.so"


def test_a_plugin_loads_by_its_path(library):
    context = fr.Context(chain=[str(library)], strict=True)
    x = fr.from_dlpack(np.array([-3, 0.5], np.float32), context)
    assert np.from_dlpack(fr.clamp(x, -1, 1)).tolist() == [-1, 0.5]
    assert [(s.op, s.calls) for s in context.op_statistics()] == [("clamp", 1)]
    with pytest.raises(NotImplementedError, match="lacks this op"):
        fr.exp(x)


def test_a_wheel_registers_its_backend_below_the_users_files(
    installed, library, command, monkeypatch
):
    monkeypatch.syspath_prepend(installed)
    assert fr.Context(["example"]).backends[0].library == str(library)
    assert "ferrule_example" not in sys.modules
    listed = json.loads(command("backends", "--json", PYTHONPATH=str(installed)).stdout)
    assert "example" in [backend["name"] for backend in listed["backends"]]

    Path("ferrule").mkdir()
    Path("ferrule/backends.toml").write_text("[backends.example]\nlibrary = '/mine.so'")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(Path.cwd()))
    assert fr.Registry.load().backend("example").candidates == [Path("/mine.so")]


def test_a_broken_wheel_is_named(installed, command):
    site = shutil.copytree(installed, Path.cwd() / "site")
    (site / "ferrule_example/example.toml").unlink()
    done = command("backends", PYTHONPATH=str(site))
    assert done.returncode == 2
    assert "ferrule-example registers the backend example" in done.stderr


def test_the_registry_and_the_default_context():
    registry = fr.Registry.load()
    assert {"highway", "reference", "void"} <= {entry.name for entry in registry.backends}
    registry.set_chain(["highway"])
    registry.set_option("highway", "max_target", "scalar")
    registry.set_route("exp", "reference")
    outside = fr.default_context()
    with fr.Context(registry=registry, threads=1) as context:
        assert fr.ones(1).exp().context == context != outside
    assert fr.ones(1).context == outside
    assert context.backends[0].target in ("SCALAR", "EMU128")
    assert ("exp", "reference") in [(s.op, s.backend) for s in context.op_statistics()]


def test_conformance_finds_a_fault(root, library):
    report = fr.conformance.run(library, only="clamp")
    assert report.conforms and report.passed > 0 and "clamp" in str(report)

    source = (root / "examples/c_plugin/plugin.c").read_text()
    assert "fabsf(" in source
    Path("bad.c").write_text(source.replace("fabsf(", "("))
    compiler = ["cc", "-shared", "-fPIC", "-I", fr.get_include()]
    subprocess.run([*compiler, "bad.c", "-lm", "-o", "libbad.so"], check=True)
    report = fr.conformance.run("./libbad.so", only="abs/f32/typical")
    (failure,) = (result for result in report.results if result.status == "failed")
    assert not report.conforms and Path(failure.case_file).exists()

    context = fr.Context(["./libbad.so", "reference"])
    fr.conformance.verify(context)
    with pytest.raises(fr.Divergence, match="abs"):
        fr.tensor([-1.0], context=context).abs()


def test_bench_times_what_a_plugin_has(library):
    results = fr.bench.run(library, only="abs,gelu", seconds=0.01, threads=1)
    assert {result.status for result in results if "/abs/" in result.name} >= {"timed"}
    assert all((result.seconds is not None) == (result.status == "timed") for result in results)
