"""Turns results into the measured part of docs/performance.md."""

from collections.abc import Iterable, Iterator, Sequence

import targets
from process import THREADS, BenchError
from results import AVX2, WIDEST, Results, Row, Section

BEGIN = "<!-- ./dev bench writes from here -->"
END = "<!-- ./dev bench writes up to here -->"
CHART = "performance.svg"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def duration(seconds: float) -> str:
    for unit, scale in (("ns", 1e9), ("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def summary(sections: dict[str, Section]) -> str:
    return table(
        ("Work", "Ratio", "Measured", "Target", "Met", "Aim"),
        (
            (
                line.work,
                "" if line.ratio is None else f"**{line.ratio:.2f}x**",
                line.detail,
                line.target,
                "yes" if line.is_met else "**no**",
                line.aim,
            )
            for line in targets.headlines(sections)
        ),
    )


def share_of_limit(section: Section, row: Row) -> str:
    if not row.flops and not row.bytes:
        return ""
    return f"{section.share(row):.0%} of {'peak' if row.flops else 'bandwidth'}"


def cases(sections: dict[str, Section]) -> str:
    rows = [
        (
            f"`{name}`" if "/" in name or name == title else f"`{title}`, {name}, a token",
            duration(row.cost),
            duration(row.peer_cost),
            row.best_setting,
            f"{row.ratio:.2f}x",
            targets.span(row.repeat_ratios, ".2f"),
            share_of_limit(section, row),
        )
        for title, section in sections.items()
        for name, row in section.rows.items()
        if row.peer
    ]
    header = ("Case", "Ferrule", "Peer", "Its best setting", "Ratio", "In each repeat", "Share")
    return (
        f"<details><summary>All {len(rows)} cases</summary>\n\n{table(header, rows)}\n\n</details>"
    )


def scaling(section: Section) -> str:
    def label(name: str) -> str:
        return f"`{name.removeprefix('scaling/')}`" if "/" in name else name

    rows = []
    for name, large in section.rows.items():
        if large.tenth:
            small = section.rows[large.tenth].cost
            growth = f"{large.cost / small:.1f}x"
            rows.append(
                (label(large.tenth), duration(small), label(name), duration(large.cost), growth)
            )
    return table(("Work", "Time", "Ten times the work", "Time", "Growth"), rows)


def conditions(results: Results) -> str:
    """Sections that ran under the same conditions share a row."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for variant in results.variants.values():
        for name, run in variant.items():
            key = (run.date, run.version, run.target, run.peer_version, str(run.repeats))
            groups.setdefault(key, []).append(name)
    header = ("Sections", "Date", "Ferrule", "Highway's target", "Peer", "Repeats")
    return table(header, ((", ".join(names), *key) for key, names in groups.items()))


def limits(sections: Iterable[Section]) -> str:
    measured = [section for section in sections if section.simd]
    if not measured:
        return ""
    peak = targets.span([section.flops_per_second / 1e9 for section in measured], ".0f")
    bandwidth = targets.span([section.read_bytes_per_second / 1e9 for section in measured], ".1f")
    return (
        f"\nWith {THREADS} threads, the sections measured an FMA peak of {peak} GFLOP/s "
        f"({measured[0].simd}) and a read bandwidth of {bandwidth} GB/s."
    )


def limited_to_avx2(results: Results) -> Iterator[str]:
    target = next(iter(results.variants[WIDEST].values())).target
    if AVX2 in results.variants:
        yield "Both sides are limited to AVX2. Shares are still of the whole machine's limits."
        yield summary(results.variants[AVX2])
        yield cases(results.variants[AVX2])
    elif target == "AVX2":
        yield "AVX2 is this CPU's widest target, so the figures above are those."
    elif target.startswith("AVX3"):
        yield "This was not measured."
    else:
        yield f"This CPU has no AVX2; its widest target is {target}."


def blocks(results: Results) -> Iterator[str]:
    sections = results.variants[WIDEST]
    yield f"On {results.hardware}.{limits(sections.values())}"
    if any(row.peer for section in sections.values() for row in section.rows.values()):
        yield f"![Ferrule's speed over each peer's]({CHART})"
    yield summary(sections)
    yield cases(sections)
    yield "### Limited to AVX2"
    yield from limited_to_avx2(results)
    if "scaling" in sections:
        yield "### Ten times the work"
        yield scaling(sections["scaling"])
    yield "### Versions"
    yield conditions(results)


def with_results(page: str, results: Results) -> str:
    """The page, with all that stands between the markers replaced."""
    before, begin, rest = page.partition(BEGIN)
    _, end, after = rest.partition(END)
    if not (begin and end):
        raise BenchError(f"the page needs the line {BEGIN} and then {END}")
    return "\n\n".join([before + BEGIN, *blocks(results), END + after])
