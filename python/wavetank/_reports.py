"""The reports that the package returns, and the exception that a finding raises."""

import functools
import html
import json
import linecache
import re
from collections.abc import Sequence
from typing import Any, Self

from . import _native, records
from ._record import Record


class BaseReport(Record):
    """A command's report. It prints as the command's text, and is rendered only when it is read."""

    def __init__(self, rendering: _native.Rendering) -> None:
        self._rendering = rendering

    @functools.cached_property
    def _data(self) -> dict[str, Any]:  # type: ignore[override]
        data: dict[str, Any] = json.loads(self._rendering.format_json())
        return data

    @property
    def has_failed(self) -> bool:
        """Whether the command would exit with 1: for a finding, a budget or a wrong output."""
        return self._rendering.has_failed

    def __repr__(self) -> str:
        return self._rendering.format_text().rstrip("\n")

    def _repr_html_(self) -> str:
        page = self._rendering.format_html()
        if page is None:
            return f"<pre>{html.escape(repr(self))}</pre>"
        # The frame keeps the page's styles out of the notebook.
        style = "width: 100%; height: 40em; border: 0; resize: vertical"
        return f'<div><iframe sandbox style="{style}" srcdoc="{html.escape(page)}"></iframe></div>'

    def __reduce__(self) -> tuple[type[Self], tuple[_native.Rendering]]:
        return type(self), (self._rendering,)


class Report(BaseReport, records.Run):
    """The report of one launch."""


class Inspection(BaseReport, records.Inspect):
    """The static report on the kernels of a file."""


class Occupancy(BaseReport, records.StaticOccupancy):
    """The occupancy that given resources allow."""


class OccupancyTable(BaseReport):
    """The range of one resource that gives each occupancy."""

    @functools.cached_property
    def _data(self) -> dict[str, Any]:  # type: ignore[override]
        return {"rows": json.loads(self._rendering.format_json())}

    rows: list[dict[str, Any]]


class Sweep(BaseReport, records.Sweep):
    """One launch under each register budget, or other settings."""


class RunComparison(BaseReport, records.CompareRuns):
    """What changed between two runs."""


class KernelComparison(BaseReport, records.CompareKernels):
    """What changed between the kernels of two builds."""


class KernelFault(Exception):
    """A launch had a finding. The attributes are those of the first; `report` has them all.

    The arrays hold what the kernel had written when it stopped.
    """

    def __init__(self, report: Report, parameter_names: Sequence[str] = ()) -> None:
        super().__init__(report, parameter_names)
        self._parameter_names = dict(enumerate(parameter_names))
        self.report = report
        self.finding = report.findings[0]
        self.kind = self.finding.kind
        source = self.finding.source
        # None if the code object has no line table.
        self.file = source.file if source else None
        self.line = source.line if source else None

    def __str__(self) -> str:
        finding, finding_count = self.finding, len(self.report.findings)
        message = re.sub(r"\bargument (\d+)", self._add_parameter_name, finding.message)
        lines = [f"{self.kind} in {self.report.kernel}: {message}"]
        if self.file and self.line:
            lines.append(f"  at {self.file}:{self.line}")
            if source_text := linecache.getline(self.file, self.line).strip():
                lines.append(f"    {source_text}")
        workgroup = ",".join(map(str, finding.workgroup))
        instruction = f": {finding.instruction}" if finding.instruction else ""
        lines.append(
            f"  in workgroup {workgroup}, wave {finding.wave}, at pc {finding.pc:#x}{instruction}"
        )
        if finding_count > 1:
            lines.append(f"  `report.findings` has all {finding_count} findings")
        return "\n".join(lines)

    def _add_parameter_name(self, match: re.Match[str]) -> str:
        """Triton's code objects do not name their parameters."""
        name = self._parameter_names.get(int(match[1]))
        return f"{match[0]} ({name})" if name else match[0]
