"""Draws each ratio as a bar from 1x, on a logarithmic axis.

The SVG is written here, without a plotting library, so that the tests can check the docs' chart.
"""

from html import escape
from math import ceil, floor, log2

# In pixels. The right margin has room for the longest bar's figure.
WIDTH, AXIS_LEFT, AXIS_RIGHT = 760, 240, 700
MARGIN, ROW, BAR = 12, 26, 16
FASTER, SLOWER = "#2a7ab0", "#d1703c"


def text(x: float, y: float, anchor: str, content: str) -> str:
    """`y` is the middle of the line."""
    return f'<text x="{x:.1f}" y="{y + 4:.1f}" text-anchor="{anchor}">{escape(content)}</text>'


def rectangle(x: float, y: float, width: float, height: float, color: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" fill="{color}"/>'


def svg(ratios: dict[str, float]) -> str:
    low = floor(log2(min([1, *ratios.values()])))
    high = ceil(log2(max([2, *ratios.values()])))

    def x_of(ratio: float) -> float:
        return AXIS_LEFT + (AXIS_RIGHT - AXIS_LEFT) * (log2(ratio) - low) / (high - low)

    bottom = MARGIN + ROW * len(ratios)
    height = bottom + 2 * ROW
    parts = [rectangle(0, 0, WIDTH, height, "white")]
    for tick in (2.0**power for power in range(low, high + 1)):
        color = "gray" if tick == 1 else "gainsboro"
        parts.append(rectangle(x_of(tick) - 0.5, MARGIN, 1, bottom - MARGIN, color))
        parts.append(text(x_of(tick), bottom + ROW / 2, "middle", f"{tick:g}x"))
    for index, (title, ratio) in enumerate(ratios.items()):
        y = MARGIN + ROW * (index + 0.5)
        left, right = sorted((x_of(1), x_of(ratio)))
        color = FASTER if ratio >= 1 else SLOWER
        parts.append(text(AXIS_LEFT - MARGIN, y, "end", title))
        parts.append(rectangle(left, y - BAR / 2, right - left, BAR, color))
        parts.append(text(right + 6, y, "start", f"{ratio:.2f}x"))
    caption = "The peer's time or memory over Ferrule's"
    parts.append(text((AXIS_LEFT + AXIS_RIGHT) / 2, bottom + 1.3 * ROW, "middle", caption))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
