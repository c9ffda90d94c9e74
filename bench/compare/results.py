"""The measured figures, and the TOML file that holds them with one line for each case."""

import json
import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path

from process import BenchError

WIDEST = "widest"
AVX2 = "avx2"

SECONDS = "s"
TOKEN_RATE = "tokens/s"
INSTRUCTIONS = "instructions"

LEGEND = """\
# Written by ./dev bench. performance.md has the method, and its tables and chart come from here.
# A table is a section, at the CPU's widest target or limited to AVX2.
#   ferrule, peer   the medians of the repeats, in seconds unless a unit is given
#   ratio, spread   Ferrule's speed over the peer's; its lowest and highest in a single repeat
#   setting         the peer's fastest
#   of_peak, of_bandwidth   Ferrule's share of the machine's limit that binds the case
#   error           the relative L2 distance between the outputs of the two sides
#   tenth, growth   the case with a tenth of the work, and this one's time over that one's
"""


@dataclass
class Case:
    name: str
    ferrule: float
    peer: float | None = None
    unit: str = SECONDS
    ratio: float | None = None
    spread: list[float] | None = None
    of_peak: float | None = None
    of_bandwidth: float | None = None
    setting: str | None = None
    accuracy: float | None = None
    peer_accuracy: float | None = None
    tenth: str | None = None
    growth: float | None = None
    peak_mib: int | None = None
    peer_peak_mib: int | None = None
    error: float | None = None


@dataclass
class Record:
    """A section's cases, and the conditions under which they ran."""

    date: str
    version: str
    target: str
    repeats: int
    peer_version: str = ""
    peer_extensions: str = ""
    limits: str = ""
    cases: list[Case] = field(default_factory=list)


@dataclass
class Results:
    hardware: str
    # By WIDEST or AVX2, and then by the section's name.
    variants: dict[str, dict[str, Record]] = field(default_factory=dict)


def toml_pair(key: str, value: object) -> str:
    # Strings, finite numbers and lists of them are the same in JSON and in TOML.
    return f"{key} = {json.dumps(value, ensure_ascii=False, allow_nan=False)}"


def toml_pairs(item: Case | Record) -> list[str]:
    return [
        toml_pair(key.name, value)
        for key in fields(item)
        if key.name != "cases" and (value := getattr(item, key.name)) != key.default
    ]


def to_toml(results: Results) -> str:
    lines = [LEGEND, toml_pair("hardware", results.hardware)]
    for variant, records in results.variants.items():
        for name, record in records.items():
            lines += ["", f'[{variant}."{name}"]', *toml_pairs(record), "cases = ["]
            lines += [f"  {{ {', '.join(toml_pairs(case))} }}," for case in record.cases]
            lines += ["]"]
    return "\n".join(lines) + "\n"


def load(path: Path) -> Results:
    try:
        saved = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        results = Results(saved.pop("hardware"))
        for variant, records in saved.items():
            for name, record in records.items():
                record["cases"] = [Case(**case) for case in record["cases"]]
                results.variants.setdefault(variant, {})[name] = Record(**record)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise BenchError(
            f"{path} holds no results of this program ({error!r}); restore or delete it"
        ) from error
    return results
