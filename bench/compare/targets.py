"""The figures that the project has set itself, each held against its measurement."""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import mean

from results import Row, Section, mean_ratio

MODELS = ("llama-1b", "apertus-8b")
ELEMENT_COUNTS = ("1e3", "1e6", "3e7")
LARGE_PRODUCT_FLOPS = 5e8


@dataclass(frozen=True)
class Headline:
    work: str
    # Above 1, Ferrule is faster. None: there is no peer.
    ratio: float | None
    detail: str
    target: str
    target_ratio: float | None
    is_met: bool
    aim: str


def span(values: list[float], form: str) -> str:
    low, high = format(min(values), form), format(max(values), form)
    return low if low == high else f"{low} to {high}"


def against(work: str, rows: list[Row], target: float, detail: str, aim: str) -> Headline:
    ratio = mean_ratio(rows)
    return Headline(work, ratio, detail, f"{target:g}x", target, ratio >= target, aim)


def ratio_span(rows: list[Row]) -> str:
    return f"{len(rows)} cases, {span([row.ratio for row in rows], '.2f')}x"


def tinyfoa(section: Section) -> Headline:
    row = section.rows["tinyfoa"]
    ours, theirs = 100 * mean(row.accuracies), 100 * mean(row.peer_accuracies)
    detail = f"{row.cost:.1f} s and {ours:.1f}% against {row.peer_cost:.1f} s and {theirs:.1f}%"
    is_met = row.ratio >= 4 and ours >= theirs - 1.5
    return Headline("TinyFoA 4 x 2000", row.ratio, detail, "4x, within 1.5 points", 4, is_met, "8x")


def token_rates(row: Row) -> str:
    return f"{1 / row.cost:.3g} against {1 / row.peer_cost:.3g} tokens/s"


def decode(name: str, section: Section) -> Headline:
    row = section.rows["decode"]
    share = section.share(row)
    detail = f"{token_rates(row)}; {share:.0%} of bandwidth"
    is_met = row.ratio >= 1.3 or share >= 0.8
    target = "1.3x, or 80% of bandwidth"
    return Headline(f"Decode, {name}", row.ratio, detail, target, 1.3, is_met, "2x, or 90%")


def prompt(name: str, section: Section) -> Headline:
    row = section.rows["prompt"]
    return against(f"Prompt of 128, {name}", [row], 1.3, token_rates(row), "2x")


def linear(section: Section) -> Headline:
    rows = list(section.rows.values())
    shares = [section.share(row) for row in rows if row.flops >= LARGE_PRODUCT_FLOPS]
    detail = f"{ratio_span(rows)}; large ones {span(shares, '.0%')} of FMA peak"
    ratio = mean_ratio(rows)
    is_met = ratio >= 1 and all(row.ratio >= 0.85 for row in rows)
    return Headline("f32 linear", ratio, detail, "1x, none under 0.85x", 1, is_met, "85% of peak")


def conv(section: Section) -> Iterator[Headline]:
    for title, is_backward in (("conv2d forward", False), ("conv2d backward", True)):
        rows = [row for name, row in section.rows.items() if ("_grad/" in name) == is_backward]
        yield against(title, rows, 1, ratio_span(rows), "1.5x")


def cnn(section: Section) -> Headline:
    (row,) = section.rows.values()
    detail = f"{row.cost * 1e3:.1f} against {row.peer_cost * 1e3:.1f} ms"
    return against("CNN training step", [row], 1, detail, "1.5x")


def elementwise(section: Section) -> Iterator[Headline]:
    for count in ELEMENT_COUNTS:
        rows = [row for name, row in section.rows.items() if name.endswith(count)]
        detail, aim = ratio_span(rows), ""
        if count == ELEMENT_COUNTS[-1]:
            detail += f"; {span([section.share(row) for row in rows], '.0%')} of bandwidth"
            aim = "90% of bandwidth"
        yield against(f"Elementwise, {count}", rows, 1, detail, aim)


def dispatch(section: Section) -> Headline:
    counts = {op: row.cost for op, row in section.rows.items()}
    detail = "Instructions: " + ", ".join(f"{op} {count:.0f}" for op, count in counts.items())
    is_met = max(counts.values()) <= 600
    return Headline("One eager op on 8 elements", None, detail, "600 or fewer", None, is_met, "300")


def headlines(sections: dict[str, Section]) -> Iterator[Headline]:
    if "tinyfoa" in sections:
        yield tinyfoa(sections["tinyfoa"])
    for phase in (decode, prompt):
        yield from (phase(name, sections[name]) for name in MODELS if name in sections)
    if "linear" in sections:
        yield linear(sections["linear"])
    if "conv" in sections:
        yield from conv(sections["conv"])
    if "cnn" in sections:
        yield cnn(sections["cnn"])
    if "elementwise" in sections:
        yield from elementwise(sections["elementwise"])
    if "dispatch" in sections:
        yield dispatch(sections["dispatch"])
