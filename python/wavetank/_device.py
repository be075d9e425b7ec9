"""The state of one emulated GPU, behind both an `Emulation` and Triton's driver."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from . import _native
from ._reports import KernelFault, Report
from ._tuning import Tuning


@dataclass(frozen=True, eq=False)
class Binary:
    """A compiled kernel. Triton keeps this handle, which is valid on every device of its target."""

    name: str
    code_object: bytes


class Device:
    def __init__(self, options: Mapping[str, object]) -> None:
        self.context = _native.Context(options)
        self.reports: list[Report] = []
        self.tunings: list[Tuning] = []
        # The indices in `reports` of the autotuner's trials.
        self.trial_indices: set[int] = set()
        # For each autotuner, the configurations that it has selected on this device.
        self.autotuner_caches: dict[Any, dict[Any, Any]] = {}
        # While a benchmark measures, a launch in fast mode is timed instead.
        self.is_measuring = False
        self._kernels: dict[Binary, _native.Kernel] = {}

    def load_kernel(self, binary: Binary) -> _native.Kernel:
        kernel = self._kernels.get(binary)
        if kernel is None:
            kernel = self.context.load_kernel(binary.code_object, binary.name)
            self._kernels[binary] = kernel
        return kernel

    def launch_kernel(
        self,
        binary: Binary,
        layout: _native.LaunchLayout,
        grid: tuple[int, int, int],
        arguments: Sequence[object],
    ) -> None:
        kernel = self.load_kernel(binary)
        rendering = self.context.launch_kernel(kernel, layout, grid, arguments, self.is_measuring)
        report = Report(rendering)
        self.reports.append(report)
        if rendering.has_findings:
            raise KernelFault(report, layout.parameter_names)

    def sum_time_ms(self, start_index: int, end_index: int) -> float:
        """Returns the modelled time of the launches in that range of `reports`."""
        total_us = 0.0
        for report in self.reports[start_index:end_index]:
            if report.time_us is None:
                raise ValueError(f'{report.kernel} ran with mode="fast", which models no time')
            total_us += report.time_us
        return total_us / 1000
