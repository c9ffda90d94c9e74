"""Keeps the results from run to run, with the page and the chart that are made of them."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import chart
import headlines
import page
import results
from results import WIDEST, Results

DATA = "performance.toml"
PAGE = "performance.md"


def write(path: Path, text: str) -> None:
    partial = path.with_suffix(".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)


@dataclass(frozen=True)
class Publisher:
    """The docs hold every section, all from one hardware. Until then, results wait in `scratch`."""

    docs: Path
    scratch: Path
    sections: Collection[str]

    def resume(self, hardware: str) -> Results:
        for path in (self.docs / DATA, self.scratch / DATA):
            if path.exists() and (saved := results.load(path)).hardware == hardware:
                return saved
        return Results(hardware)

    def missing(self, saved: Results) -> list[str]:
        """None on the docs' own hardware, whose results a new section simply joins."""
        if results.load(self.docs / DATA).hardware == saved.hardware:
            return []
        return [name for name in self.sections if name not in saved.variants[WIDEST]]

    def publish(self, saved: Results) -> Path:
        """Returns the page that it wrote."""
        folder = self.scratch if self.missing(saved) else self.docs
        # The figures come first, so that a fault in the page loses no measurement.
        write(folder / DATA, results.to_toml(saved))
        if folder == self.docs:
            for name in (DATA, PAGE, page.CHART):
                (self.scratch / name).unlink(missing_ok=True)
        template = (self.docs / PAGE).read_text(encoding="utf-8")
        write(folder / PAGE, page.with_results(template, saved))
        write(folder / page.CHART, chart.svg(headlines.ratios(saved.variants[WIDEST])))
        return folder / PAGE
