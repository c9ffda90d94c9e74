"""How each side is started, at the CPU's widest target or limited to AVX2."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peers import Peers
from process import THREADS, Command, run
from results import AVX2
from samples import Section

# glibc gives each large result back to the system, and PyTorch then spends most of an elementwise
# op on page faults. The tuned settings keep freed memory, in huge pages. They also turn off the
# caches of small blocks, whose slivers would keep large ones from reuse; tiny ops pay for that.
TUNED_MALLOC = "tuned malloc"
MALLOC_SETTINGS = {
    "default malloc": [],
    TUNED_MALLOC: [
        "mmap_max=0",
        f"trim_threshold={2**34}",
        "hugetlb=1",
        "tcache_count=0",
        "mxfast=0",
    ],
}
TORCH_AVX2_ENVIRONMENT = {
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


@dataclass
class Arena:
    build: Path
    scratch: Path
    data: Path
    peers: Peers
    repeats: int
    variant: str

    @property
    def avx2_only(self) -> bool:
        return self.variant == AVX2

    def config(self) -> Path:
        """A registry with the highway backend alone, so that nothing can fall back."""
        text = f'chain = ["highway"]\nthreads = {THREADS}\n'
        if self.avx2_only:
            text += '[backends.highway.options]\nmax_target = "avx2"\n'
        path = self.scratch / f"{self.variant}.toml"
        path.write_text(text)
        return path

    def ferrule_environment(self) -> dict[str, str]:
        """Hides the user's own registry."""
        return {
            "XDG_CONFIG_HOME": str(self.scratch),
            "FERRULE_CONFIG": str(self.config()),
            "FERRULE_BACKEND": "highway",
        }

    def model(self, name: str) -> Path:
        """SmolLM2 is the real one, which the tests' fixtures make. Others have random weights."""
        if not name.startswith("smollm2-"):
            return self.peers.model(name)
        stem = f"HuggingFaceTB/SmolLM2-135M-Instruct-{name.removeprefix('smollm2-').upper()}"
        return self.fixture(f"quantize.{stem}") / f"{stem}.gguf"

    def fixture(self, test: str) -> Path:
        """Runs a test that fetches or makes a model, and returns the folder of all such models."""
        run(["ctest", "--test-dir", self.build, "--no-tests=error", "-R", f"{test}$"])
        settings = (self.build / "CMakeCache.txt").read_text()
        return Path(re.findall("^FERRULE_MODEL_CACHE:PATH=(.*)", settings, re.MULTILINE)[0])

    def ferrule(self, arguments: Command, wrapper: Command = ()) -> list[Any]:
        """The lines of JSON that the command prints."""
        output = run(
            [*wrapper, self.build / "bin/ferrule", *arguments, "--json"], self.ferrule_environment()
        )
        return [json.loads(line) for line in output.splitlines()]

    def torch(
        self, script: Path, arguments: Command, malloc: str, wrapper: Command = ()
    ) -> list[Any]:
        environment = {
            "GLIBC_TUNABLES": ":".join(f"glibc.malloc.{item}" for item in MALLOC_SETTINGS[malloc]),
            "OMP_NUM_THREADS": str(THREADS),
            "MKL_NUM_THREADS": str(THREADS),
            **(TORCH_AVX2_ENVIRONMENT if self.avx2_only else {}),
        }
        output = run(
            [*wrapper, self.peers.python, "-B", script, *arguments, "--threads", THREADS],
            environment,
        )
        return [json.loads(line) for line in output.splitlines()]

    def target(self) -> str:
        backends = self.ferrule(["backends"])[0]["backends"]
        return str(next(entry["target"] for entry in backends if entry["name"] == "highway"))

    def bench(self, section: Section, arguments: Command) -> list[Any]:
        """Runs `ferrule bench`, notes the machine's limits and returns the cases."""
        report = self.ferrule(["bench", *arguments])[0]
        limits = report["machine"]
        section.simd = limits["simd"]
        section.flops_per_second = max(section.flops_per_second, limits["flops_per_second"])
        section.read_bytes_per_second = max(
            section.read_bytes_per_second, limits["read_bytes_per_second"]
        )
        return list(report["backends"][0]["cases"])


# Sets up what a section needs, and returns what measures one repeat of both sides.
Prepare = Callable[[Arena, Section], Callable[[], None]]
