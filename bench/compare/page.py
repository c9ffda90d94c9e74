"""Turns results into the measured part of docs/performance.md."""

from collections.abc import Iterable, Iterator, Sequence

import headlines
from process import BenchError
from results import AVX2, SECONDS, WIDEST, Case, Record, Results

BEGIN = "<!-- ./dev bench writes from here -->"
END = "<!-- ./dev bench writes up to here -->"
CHART = "performance.svg"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def span(values: list[float], form: str) -> str:
    low, high = format(min(values), form), format(max(values), form)
    return low if low == high else f"{low} to {high}"


def duration(seconds: float) -> str:
    for unit, scale in (("ns", 1e9), ("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def measured(cases: list[Case]) -> str:
    if len(cases) > 1:
        return f"{len(cases)} cases, {span([case.ratio for case in cases if case.ratio], '.2f')}x"
    (case,) = cases
    assert case.peer is not None
    if case.unit != SECONDS:
        return f"{case.ferrule:.3g} against {case.peer:.3g} {case.unit}"
    ours, theirs = duration(case.ferrule), duration(case.peer)
    if case.accuracy is None:
        return f"{ours} against {theirs}"
    return f"{ours} and {case.accuracy:.1%} against {theirs} and {case.peer_accuracy:.1%}"


def shares(cases: list[Case]) -> str:
    limits = {
        "peak": [case.of_peak for case in cases if case.of_peak],
        "bandwidth": [case.of_bandwidth for case in cases if case.of_bandwidth],
    }
    return "; ".join(f"{span(found, '.0%')} of {name}" for name, found in limits.items() if found)


def summary(results: Results) -> str:
    widest = results.variants[WIDEST]
    ratios = headlines.ratios(widest)
    limited = headlines.ratios(results.variants.get(AVX2, {}))
    header = ["Work", "Ratio", "Measured", "Share"] + (["Limited to AVX2"] if limited else [])
    rows = []
    for title, cases in headlines.groups(widest).items():
        rows.append([title, f"**{ratios[title]:.2f}x**", measured(cases), shares(cases)])
        if limited:
            rows[-1].append(f"{limited[title]:.2f}x" if title in limited else "not measured")
    return table(header, rows)


def without_avx2(target: str) -> str:
    if target == "AVX2":
        return "AVX2 is this CPU's widest target."
    if target.startswith("AVX3"):
        return "The speed with AVX2 alone was not measured."
    return f"This CPU has no AVX2; its widest target is {target}."


def dispatch(record: Record) -> str:
    counts = ", ".join(f"`{case.name}` {case.ferrule:.0f}" for case in record.cases)
    return f"Instructions for one eager op on 8 elements: {counts}."


def generation(record: Record) -> str:
    rows = (
        (f"`{case.name}`", str(case.setting), f"**{case.ratio:.2f}x**", measured([case]))
        for case in record.cases
    )
    return table(("Decoding", "Against", "Ratio", "Measured"), rows)


def onnx(record: Record) -> str:
    def cells(case: Case) -> tuple[str, ...]:
        peaks = f"{case.peak_mib} against {case.peer_peak_mib} MiB"
        ratio, error = f"**{case.ratio:.2f}x**", f"{case.error:.1e}"
        return *case.name.split("/"), ratio, measured([case]), peaks, error

    header = ("Model", "Batch", "Ratio", "Measured", "Peak memory", "Error")
    return table(header, map(cells, record.cases))


def scaling(record: Record) -> str:
    def cells(case: Case) -> tuple[str, str]:
        label = f"`{case.name.removeprefix('scaling/')}`" if "/" in case.name else case.name
        return label, duration(case.ferrule)

    by_name = {case.name: case for case in record.cases}
    rows = (
        (*cells(by_name[case.tenth]), *cells(case), f"{case.growth:.1f}x")
        for case in record.cases
        if case.tenth
    )
    return table(("Work", "Time", "Ten times the work", "Time", "Growth"), rows)


def conditions(results: Results) -> str:
    """After a partial run, the sections have several dates and versions."""

    def each_once(values: Iterable[str]) -> str:
        return "; ".join(sorted(set(values) - {""}))

    runs = [record for records in results.variants.values() for record in records.values()]
    return "\n".join(
        [
            f"- Hardware: {results.hardware}",
            f"- Ferrule: {each_once(f'{run.version}, on {run.date}' for run in runs)}",
            f"- Peers and tools: {each_once(run.peer_version for run in runs)}",
        ]
    )


def blocks(results: Results) -> Iterator[str]:
    records = results.variants[WIDEST]
    yield conditions(results)
    if headlines.groups(records):
        yield f"![Ferrule's speed over each peer's]({CHART})"
        yield summary(results)
        if AVX2 not in results.variants:
            yield without_avx2(next(iter(records.values())).target)
    if "dispatch" in records:
        yield dispatch(records["dispatch"])
    if "generation" in records:
        yield "### Sampling and guessing"
        yield generation(records["generation"])
    if "onnx" in records:
        yield "### ONNX models"
        yield onnx(records["onnx"])
    if "scaling" in records:
        yield "### Ten times the work"
        yield scaling(records["scaling"])


def with_results(page: str, results: Results) -> str:
    """The page, with all that stands between the markers replaced."""
    before, begin, rest = page.partition(BEGIN)
    _, end, after = rest.partition(END)
    if not (begin and end):
        raise BenchError(f"the page needs the line {BEGIN} and then {END}")
    return "\n\n".join([before + BEGIN, *blocks(results), END + after])
