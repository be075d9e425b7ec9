"""`emulate`: a context in which Triton's kernels run on an emulated GPU."""

from collections import Counter
from contextlib import ExitStack
from typing import Self, TypeVar

from . import _native
from ._device import Device
from ._options import Budgets, Mode, StrPath
from ._reports import Report
from ._triton import import_activation
from ._tuning import METRIC_HEADINGS, Table, Tabular, Tuning, format_metrics

ArrayT = TypeVar("ArrayT")


class Emulation(Tabular):
    """One emulated GPU; see `emulate`. It prints as tables of its tunings and its launches."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._exit_stacks: list[ExitStack] = []

    @property
    def reports(self) -> list[Report]:
        """One report for each launch, in order, including the autotuner's."""
        return self._device.reports

    @property
    def tunings(self) -> list[Tuning]:
        """One for each search of `triton.autotune`."""
        return self._device.tunings

    def register(self, array: ArrayT) -> ArrayT:
        """Makes `array` reachable at its host address until the `with` block ends, and returns it.

        A kernel needs this to follow a pointer that it loads from another array.
        """
        self._device.context.register_array(array)
        return array

    def find_violations(self, budget: Budgets) -> list[str]:
        """Describes each limit in `budget` that a launch other than an autotuner's trial exceeds.

        >>> emulation.find_violations({"kernel": "matmul*", "max_spill_bytes": 0})
        """
        renderings = [report._rendering for report in self._list_selected_reports()]
        return list(dict.fromkeys(_native.find_violations(renderings, {"budget": budget})))

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            if not self._exit_stacks:
                stack.callback(self._device.context.unregister_arrays)
            stack.enter_context(import_activation().activate_device(self._device))
            self._exit_stacks.append(stack.pop_all())
        return self

    def __exit__(self, *exception: object) -> None:
        self._exit_stacks.pop().close()

    def _list_selected_reports(self) -> list[Report]:
        trial_indices = self._device.trial_indices
        return [report for index, report in enumerate(self.reports) if index not in trial_indices]

    def _build_tables(self) -> list[Table]:
        launch_counts = Counter(
            (report.kernel, "x".join(map(str, report.launch.grid)), *format_metrics(report))
            for report in self._list_selected_reports()
        )
        rows = [[kernel, f"{count:,}", *cells] for (kernel, *cells), count in launch_counts.items()]
        context = self._device.context
        launches = Table(
            f"Launches on {context.device_name} ({context.target})",
            ["Kernel", "Launches", "Grid", *METRIC_HEADINGS],
            rows,
        )
        return [*(table for tuning in self.tunings for table in tuning._build_tables()), launches]


def emulate(
    device: StrPath | None = None,
    mode: Mode = "timed",
    check: bool = False,
    *,
    target: str | None = None,
    threads: int | None = None,
    max_instructions: int | None = None,
    profile: bool = False,
) -> Emulation:
    """Returns a context manager, inside which Triton compiles for `device` and launches on it.

    >>> with emulate(device="mi300x") as emulation:
    ...     kernel[(4,)](x, y, n, BLOCK=1024)
    >>> emulation.reports[0].occupancy.waves_per_simd

    `device` is a name from `wavetank devices` or a device file. It defaults to the one that fits
    `target`, or else to mi300x. The other arguments are those of `run`.
    """
    options = {
        "device": device,
        "target": target,
        "mode": mode,
        "check": check,
        "threads": threads,
        "max_instructions": max_instructions,
        "profile": profile,
    }
    return Emulation(Device(options))
