"""What Triton's autotuner tried, and the tables that show it."""

import html
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ._reports import Report

METRIC_HEADINGS = ("Waves/SIMD", "Limited by", "VGPRs", "Spill bytes", "Time (µs)")


@dataclass
class Trial:
    """One `triton.Config`. It has no report if it cannot be launched, as with too much LDS."""

    config: Any
    report: Report | None


class Tabular:
    """Prints as a table, and draws one in a notebook."""

    def _build_tables(self) -> list["Table"]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(table.format_text() for table in self._build_tables())

    def _repr_html_(self) -> str:
        return "".join(table.format_html() for table in self._build_tables())


@dataclass(repr=False)
class Tuning(Tabular):
    """One search of the autotuner. `best` is the `triton.Config` that it selected."""

    kernel: str
    trials: list[Trial] = field(default_factory=list)
    best: Any = None

    def _build_tables(self) -> list["Table"]:
        rows = [
            [f"{'*' if trial.config is self.best else ' '} {label}", *format_metrics(trial.report)]
            for trial, label in zip(self.trials, self._format_labels(), strict=True)
        ]
        title = f"Autotuning of {self.kernel} (* is selected)"
        return [Table(title, ["  Configuration", *METRIC_HEADINGS], rows)]

    def _format_labels(self) -> list[str]:
        """Omits the settings that all configurations share."""
        settings = [trial.config.all_kwargs() for trial in self.trials]
        return [
            " ".join(
                f"{name}={value}"
                for name, value in setting.items()
                if any(other.get(name) != value for other in settings)
            )
            for setting in settings
        ]


def format_metrics(report: Report | None) -> list[str]:
    """Returns the cells under `METRIC_HEADINGS`."""
    if report is None:
        return ["-", "cannot launch", "-", "-", "-"]
    occupancy, scratch = report.occupancy, report.scratch
    return [
        f"{occupancy.waves_per_simd:g}",
        ", ".join(occupancy.limiters),
        str(report.resources.vgprs + report.resources.agprs),
        f"{scratch.spill_load_bytes + scratch.spill_store_bytes:,}",
        "-" if report.time_us is None else f"{report.time_us:,.2f}",
    ]


@dataclass
class Table:
    title: str
    headings: Sequence[str]
    rows: list[list[str]]

    def format_text(self) -> str:
        rows = [self.headings, *self.rows]
        first_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = (
            "  ".join([label.ljust(first_width), *map(str.rjust, cells, widths)])
            for label, *cells in rows
        )
        return "\n".join([self.title, *lines])

    def format_html(self) -> str:
        def format_row(tag: str, cells: Sequence[str]) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        body = "".join(format_row("td", row) for row in self.rows)
        caption = f"<caption>{html.escape(self.title)}</caption>"
        return f"<table>{caption}{format_row('th', self.headings)}{body}</table>"
