"""What this computer is."""

import os
import platform
from pathlib import Path


def cpu_facts() -> dict[str, str]:
    first_cpu = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    pairs = (line.partition(":") for line in first_cpu.splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def cpu_flags() -> set[str]:
    facts = cpu_facts()
    return set(facts.get("flags", facts.get("Features", "")).split())


def describe() -> str:
    facts = cpu_facts()
    name = facts.get("model name", platform.machine())
    if "cpu family" in facts:
        name += f" (family {facts['cpu family']}, model {facts['model']})"
    kind = "virtual CPUs" if "hypervisor" in cpu_flags() else "CPUs"
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") / 2**30
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{name}, {len(os.sched_getaffinity(0))} {kind}, {memory:.0f} GiB, {system}"
