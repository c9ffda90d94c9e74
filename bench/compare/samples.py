"""What a section measures in each repeat, and the figures that follow from it."""

from dataclasses import dataclass, field
from math import isnan
from statistics import mean, median

from results import SECONDS, TOKEN_RATE, Case, Record


def rounded(value: float) -> float:
    return float(f"{value:.4g}")


@dataclass
class Row:
    """What one piece of work cost in each repeat: seconds, or instructions."""

    ours: list[float] = field(default_factory=list)
    # By the peer's setting.
    peer: dict[str, list[float]] = field(default_factory=dict)
    # How the cost is reported. TOKEN_RATE is the inverse of the seconds for a token.
    unit: str = SECONDS
    # The work in the terms of the limit that binds it; the other one is 0.
    flops: float = 0
    bytes: float = 0
    # The name of the row with a tenth of the work.
    tenth: str | None = None
    accuracies: list[float] = field(default_factory=list)
    peer_accuracies: list[float] = field(default_factory=list)
    # The most resident bytes in each repeat: ours, and the peer's.
    peaks: list[tuple[int, int]] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)

    def add_peer(self, setting: str, cost: float) -> None:
        self.peer.setdefault(setting, []).append(cost)

    @property
    def best_setting(self) -> str:
        """Among those that ran in every repeat."""
        repeats = max(map(len, self.peer.values()))
        complete = [name for name, costs in self.peer.items() if len(costs) == repeats]
        return min(complete, key=lambda name: median(self.peer[name]))

    def figure(self, cost: float) -> float:
        return rounded(1 / cost if self.unit == TOKEN_RATE else cost)


@dataclass
class Section:
    rows: dict[str, Row] = field(default_factory=dict)
    date: str = ""
    repeats: int = 0
    version: str = ""
    target: str = ""
    peer_version: str = ""
    peer_extensions: str = ""
    # The machine's limits: the highest that any repeat measured.
    simd: str = ""
    flops_per_second: float = 0
    read_bytes_per_second: float = 0

    def row(self, name: str) -> Row:
        return self.rows.setdefault(name, Row())

    def case(self, name: str) -> Case:
        row = self.rows[name]
        cost = median(row.ours)
        case = Case(name, row.figure(cost), unit=row.unit)
        if row.peer:
            case.setting = row.best_setting
            peer_costs = row.peer[case.setting]
            case.peer = row.figure(median(peer_costs))
            case.ratio = rounded(median(peer_costs) / cost)
            ratios = [theirs / ours for theirs, ours in zip(peer_costs, row.ours, strict=True)]
            case.spread = [rounded(min(ratios)), rounded(max(ratios))]
        if row.flops:
            case.of_peak = rounded(row.flops / cost / self.flops_per_second)
        elif row.bytes:
            case.of_bandwidth = rounded(row.bytes / cost / self.read_bytes_per_second)
        if row.accuracies:
            case.accuracy = rounded(mean(row.accuracies))
            case.peer_accuracy = rounded(mean(row.peer_accuracies))
        if row.peaks:
            sides = zip(*row.peaks, strict=True)
            case.peak_mib, case.peer_peak_mib = (round(median(side) / 2**20) for side in sides)
        if row.errors:
            case.error = rounded(max(row.errors, key=lambda error: (isnan(error), error)))
        if row.tenth:
            case.tenth, case.growth = row.tenth, rounded(cost / median(self.rows[row.tenth].ours))
        return case

    def record(self) -> Record:
        record = Record(self.date, self.version, self.target, self.repeats)
        record.peer_version, record.peer_extensions = self.peer_version, self.peer_extensions
        if self.simd:
            peak, bandwidth = self.flops_per_second / 1e9, self.read_bytes_per_second / 1e9
            record.limits = f"peak {peak:.0f} GFLOP/s ({self.simd}), bandwidth {bandwidth:.1f} GB/s"
        record.cases = [self.case(name) for name in self.rows]
        return record
