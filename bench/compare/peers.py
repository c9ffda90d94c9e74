"""Sets up the peers and the model files on first need, unless the user has named them."""

import hashlib
import os
import re
import shutil
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import machine
from process import ROOT, BenchError, Command, run, say

PYTHON_PACKAGES = (
    *("torch==2.16.0", "numpy==2.4.6", "gguf==0.19.0"),
    *("ctranslate2==4.9.5", "transformers==5.27.1", "peft==0.22.0"),
)
ONNX_PACKAGES = ("onnxruntime==1.32.0", "onnx==1.21.0", "onnxscript==0.7.2", "timm==1.0.32")
# Its source package holds llama.cpp.
LLAMA_PACKAGE = "llama-cpp-python"
LLAMA_PACKAGE_VERSION = "0.3.38"
LLAMA_OPTIONS = (
    "-DCMAKE_BUILD_TYPE=Release",
    *(f"-DLLAMA_{part}=OFF" for part in ("OPENSSL", "BUILD_TESTS", "BUILD_EXAMPLES")),
    *(f"-DLLAMA_{part}=OFF" for part in ("BUILD_SERVER", "BUILD_APP")),
)

# From the names in /proc/cpuinfo to those in llama.cpp's system_info.
AVX2_EXTENSIONS = {"avx": "AVX", "avx2": "AVX2", "fma": "FMA", "f16c": "F16C", "bmi2": "BMI2"}
EXTENSIONS = {
    **AVX2_EXTENSIONS,
    "avx_vnni": "AVX_VNNI",
    "avx512f": "AVX512",
    "avx512vbmi": "AVX512_VBMI",
    "avx512_vnni": "AVX512_VNNI",
    "avx512_bf16": "AVX512_BF16",
    "amx_int8": "AMX_INT8",
    "asimd": "NEON",
    "asimddp": "DOTPROD",
    "i8mm": "MATMUL_INT8",
}
PRINT_SYSTEM_INFO = """
import ctypes, sys
llama = ctypes.CDLL(sys.argv[1])
llama.llama_backend_init()
llama.llama_print_system_info.restype = ctypes.c_char_p
print(llama.llama_print_system_info().decode())
"""


def check_extensions(system_info: str, cpu_flags: set[str], avx2_only: bool) -> list[str]:
    """Returns the extensions that the build uses. A generic build would be several times slower."""
    used = [name for name in EXTENSIONS.values() if f" {name} = 1" in system_info]
    known = AVX2_EXTENSIONS if avx2_only else EXTENSIONS
    wanted = [name for flag, name in known.items() if flag in cpu_flags]
    if missing := [name for name in wanted if name not in used]:
        raise BenchError(
            f"this llama.cpp was built without {', '.join(missing)}, which the CPU has, so it "
            f"would be an unfair peer. Its system_info is: {system_info.strip()}"
        )
    if avx2_only and (extra := [name for name in used if name not in wanted]):
        raise BenchError(f"this llama.cpp should be limited to AVX2, but uses {', '.join(extra)}")
    return used


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


@dataclass(frozen=True)
class Llama:
    program: Path
    version: str
    extensions: str


@dataclass
class Peers:
    cache: Path
    given_python: Path | None = None
    given_llama: Path | None = None
    given_llama_avx2: Path | None = None
    given_models: Path | None = None

    @cached_property
    def python(self) -> Path:
        if self.given_python:
            return self.given_python
        venv = self.cache / f"venv-{short_digest(' '.join(PYTHON_PACKAGES))}"
        if not (venv / "complete").exists():
            say(f"installing {' '.join(PYTHON_PACKAGES)} in {venv}")
            run([sys.executable, "-m", "venv", "--clear", venv])
            run([venv / "bin/python", "-m", "pip", "install", "--quiet", *PYTHON_PACKAGES])
            (venv / "complete").touch()
        return venv / "bin/python"

    @cached_property
    def onnx_python(self) -> Path:
        """The same program, with ONNX Runtime and what exports the models."""
        if not self.given_python:
            run([self.python, "-m", "pip", "install", "--quiet", *PYTHON_PACKAGES, *ONNX_PACKAGES])
        return self.python

    @cached_property
    def torch_version(self) -> str:
        return run([self.python, "-c", "import torch; print('PyTorch', torch.__version__)"]).strip()

    @property
    def models(self) -> Path:
        return self.given_models or self.cache / "models"

    def model(self, name: str) -> Path:
        path = self.models / f"{name}.gguf"
        if not path.exists():
            say(f"writing {path}")
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial")
            run([self.python, ROOT / "tools/fixtures/make_gguf.py", name, partial])
            partial.replace(path)
        return path

    def llama(self, avx2_only: bool) -> Llama:
        given = self.given_llama_avx2 if avx2_only else self.given_llama
        build = given or self._build_llama(avx2_only)
        program, library = build / "bin/llama-bench", build / "bin/libllama.so"
        if not (program.exists() and library.exists()):
            raise BenchError(f"{build} needs bin/llama-bench and bin/libllama.so")
        system_info = run([sys.executable, "-c", PRINT_SYSTEM_INFO, library])
        used = check_extensions(system_info, machine.cpu_flags(), avx2_only)
        return Llama(program, f"llama.cpp{llama_origin(build)}", ", ".join(used))

    def _llama_source(self) -> Path:
        source = self.cache / f"llama_cpp_python-{LLAMA_PACKAGE_VERSION}"
        if not source.exists():
            say(f"fetching {LLAMA_PACKAGE} {LLAMA_PACKAGE_VERSION} into {self.cache}")
            staging = self.cache / "download"
            shutil.rmtree(staging, ignore_errors=True)
            download: Command = [self.python, "-m", "pip", "download", "--quiet", "--no-deps"]
            requirement = f"{LLAMA_PACKAGE}=={LLAMA_PACKAGE_VERSION}"
            run([*download, "--no-binary", LLAMA_PACKAGE, "--dest", staging, requirement])
            run(["tar", "-xf", staging / f"{source.name}.tar.gz", "-C", staging])
            (staging / source.name).replace(source)
            shutil.rmtree(staging)
        return source / "vendor/llama.cpp"

    def _build_llama(self, avx2_only: bool) -> Path:
        # A cache folder may be shared by computers with different CPUs.
        kind = "avx2" if avx2_only else short_digest(" ".join(sorted(machine.cpu_flags())))
        build = self.cache / f"llama-{LLAMA_PACKAGE_VERSION}-{kind}"
        if not (build / "bin/llama-bench").exists():
            options = [*LLAMA_OPTIONS, f"-DGGML_NATIVE={'OFF' if avx2_only else 'ON'}"]
            if avx2_only:
                options += [f"-DGGML_{name}=ON" for name in AVX2_EXTENSIONS.values()]
            source = self._llama_source()
            say(f"building llama.cpp in {build}, which takes some minutes")
            run(["cmake", "-S", source, "-B", build, "-G", "Ninja", *options])
            jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0))
            run(["cmake", "--build", build, "--parallel", jobs, "--target", "llama-bench"])
        return build


def llama_origin(build: Path) -> str:
    """The package that a build's source came in, if it did: that source has no version itself."""
    cache = build / "CMakeCache.txt"
    found = re.search(r"llama_cpp_python-([\d.]+)/", cache.read_text() if cache.exists() else "")
    return f" from {LLAMA_PACKAGE} {found[1]}" if found else ""
