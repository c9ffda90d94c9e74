"""Draws each ratio as a bar, with a mark at its target."""

import argparse
import json

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bars", type=json.loads, help="a JSON list of [label, ratio, target]")
    parser.add_argument("output")
    args = parser.parse_args()
    labels, ratios, targets = zip(*args.bars, strict=True)

    # Text stays text, and the same figures give the same file.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ferrule"})
    figure = Figure(figsize=(8, 1 + 0.32 * len(labels)), layout="constrained")
    axes = figure.subplots()
    colors = ["#2a7ab0" if ratio >= 1 else "#d1703c" for ratio in ratios]
    axes.barh(labels, [ratio - 1 for ratio in ratios], left=1, height=0.6, color=colors)
    axes.scatter(targets, labels, marker="|", s=220, color="black", label="target", zorder=3)
    for label, ratio, target in args.bars:
        axes.text(max(ratio, target) * 1.04, label, f"{ratio:.2f}x", va="center")
    axes.axvline(1, color="gray", linewidth=0.8)

    axes.set_xscale("log")
    low, high = min(*ratios, 1) / 1.2, max(*ratios, *targets) * 1.4
    ticks = [2.0**power for power in range(-6, 9) if low <= 2.0**power <= high]
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlim(low, high)
    axes.set_xlabel("Ferrule's speed over the peer's")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="lower left", frameon=False)
    figure.savefig(args.output, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
