"""The raw measurements, and the file that keeps them from run to run."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import geometric_mean, median

from process import BenchError, say

WIDEST = "widest"
AVX2 = "avx2"


@dataclass
class Row:
    """What one piece of work cost in each repeat: seconds, or instructions."""

    ours: list[float] = field(default_factory=list)
    # By the peer's setting.
    peer: dict[str, list[float]] = field(default_factory=dict)
    # The work in the terms of the limit that binds it; the other one is 0.
    flops: float = 0
    bytes: float = 0
    # The name of the row with a tenth of the work.
    tenth: str | None = None
    accuracies: list[float] = field(default_factory=list)
    peer_accuracies: list[float] = field(default_factory=list)

    def add_peer(self, setting: str, cost: float) -> None:
        self.peer.setdefault(setting, []).append(cost)

    @property
    def cost(self) -> float:
        return median(self.ours)

    @property
    def best_setting(self) -> str:
        """Among those that ran in every repeat."""
        repeats = max(map(len, self.peer.values()))
        complete = [name for name, costs in self.peer.items() if len(costs) == repeats]
        return min(complete, key=lambda name: median(self.peer[name]))

    @property
    def peer_cost(self) -> float:
        return median(self.peer[self.best_setting])

    @property
    def ratio(self) -> float:
        """Above 1, Ferrule is faster."""
        return self.peer_cost / self.cost

    @property
    def repeat_ratios(self) -> list[float]:
        pairs = zip(self.peer[self.best_setting], self.ours, strict=True)
        return [theirs / ours for theirs, ours in pairs]


def mean_ratio(rows: list[Row]) -> float:
    return geometric_mean(row.ratio for row in rows)


@dataclass
class Section:
    rows: dict[str, Row] = field(default_factory=dict)
    date: str = ""
    repeats: int = 0
    version: str = ""
    target: str = ""
    peer_version: str = ""
    # The machine's limits: the highest that any repeat measured.
    simd: str = ""
    flops_per_second: float = 0
    read_bytes_per_second: float = 0

    def row(self, name: str) -> Row:
        return self.rows.setdefault(name, Row())

    def share(self, row: Row) -> float:
        if row.flops:
            return row.flops / row.cost / self.flops_per_second
        return row.bytes / row.cost / self.read_bytes_per_second


@dataclass
class Results:
    hardware: str
    # By WIDEST or AVX2, and then by the section's name.
    variants: dict[str, dict[str, Section]] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(asdict(self), indent=1) + "\n")
        partial.replace(path)


def load(path: Path, hardware: str) -> Results:
    """The saved results if they are from this hardware, and otherwise none."""
    results = Results(hardware)
    if not path.exists():
        return results
    try:
        saved = json.loads(path.read_text())
        if saved["hardware"] != hardware:
            say(f"starting afresh, since {path} is from other hardware: {saved['hardware']}")
            return results
        for variant, sections in saved["variants"].items():
            for name, section in sections.items():
                section["rows"] = {key: Row(**row) for key, row in section["rows"].items()}
                results.variants.setdefault(variant, {})[name] = Section(**section)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise BenchError(f"{path} holds no results of this program; delete it") from error
    return results
