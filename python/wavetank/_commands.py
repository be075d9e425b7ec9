"""The commands as functions. Each takes the command's options as keyword arguments."""

from typing import Literal, Unpack, overload

from . import _native
from ._options import (
    CompareOptions,
    InspectOptions,
    OccupancyOptions,
    RunOptions,
    StrPath,
    SweepOptions,
)
from ._reports import (
    Inspection,
    KernelComparison,
    KernelFault,
    Occupancy,
    OccupancyTable,
    Report,
    RunComparison,
    Sweep,
)


def run(input: StrPath, **options: Unpack[RunOptions]) -> Report:
    """Runs one launch of a code object, source, launch file or built-in workload.

    >>> run("sum.hsaco", grid=1, block=64, args=[values, total], mode="fast")

    Each of `args` is an array, which changes in place; a number, which takes the parameter's type;
    None, for a null pointer; or a string in the syntax of `--arg`. `check=True` is
    `wavetank check`. A finding raises `KernelFault`.
    """
    rendering = _native.run(input, options)
    if rendering.has_findings:
        raise KernelFault(Report(rendering))
    return Report(rendering)


def inspect(input: StrPath, **options: Unpack[InspectOptions]) -> Inspection:
    """Reports on every kernel in a file, without a launch.

    >>> inspect("k.hip", device="mi210", budget={"max_vgpr_spills": 0})
    """
    return Inspection(_native.inspect(input, options))


@overload
def occupancy(*, table: None = None, **options: Unpack[OccupancyOptions]) -> Occupancy: ...
@overload
def occupancy(
    *, table: Literal["vgprs", "sgprs", "lds"], **options: Unpack[OccupancyOptions]
) -> OccupancyTable: ...
def occupancy(
    *, table: str | None = None, **options: Unpack[OccupancyOptions]
) -> Occupancy | OccupancyTable:
    """Computes how many waves are resident, from registers, LDS and block size.

    >>> occupancy(target="gfx942", vgprs=160, block=256).waves_per_simd
    3.0
    """
    rendering = _native.occupancy({**options, "table": table})
    return Occupancy(rendering) if table is None else OccupancyTable(rendering)


def sweep(input: StrPath, **options: Unpack[SweepOptions]) -> Sweep:
    """Runs a launch under each register budget, or other settings, and finds the fastest.

    >>> sweep("matmul", set={"tile": [2, 4, 8]}, devices=["mi210", "mi300x"])

    Each point gets a copy of the arrays in `args`, which do not change.
    """
    return Sweep(_native.sweep(input, options))


def compare(
    a: StrPath, b: StrPath, **options: Unpack[CompareOptions]
) -> RunComparison | KernelComparison:
    """Compares two builds, saved reports or libraries. With a launch, both are run.

    >>> compare("spill", "spill", set_b={"budget": 40}, device="mi210")

    Each run gets a copy of the arrays in `args`, which do not change.
    """
    rendering = _native.compare(a, b, options)
    comparison = RunComparison(rendering)
    return comparison if "outputs" in comparison.to_dict() else KernelComparison(rendering)
