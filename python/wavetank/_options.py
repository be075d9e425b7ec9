"""The keyword arguments of the commands: `--max-instructions 9` is `max_instructions=9`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypeAlias, TypedDict

StrPath: TypeAlias = str | os.PathLike[str]
Extent: TypeAlias = int | Sequence[int] | str
Mode: TypeAlias = Literal["timed", "fast", "estimate"]
Value: TypeAlias = int | float | str
Values: TypeAlias = Value | Iterable[Value]
Budgets: TypeAlias = str | Mapping[str, Value] | Sequence[str | Mapping[str, Value]]


class InputOptions(TypedDict, total=False):
    kernel: str | None
    nth: int | None
    target: str | None
    device: StrPath | None
    set: Mapping[str, Values]
    clang: StrPath | None
    clang_flags: Sequence[StrPath]


class LaunchOptions(InputOptions, total=False):
    grid: Extent | None
    block: Extent | None
    lds: int | None
    stack: int | None
    args: Sequence[object]
    source: StrPath | None
    mode: Mode | None
    warm: bool
    threads: int | None
    max_instructions: int | None


class RunOptions(LaunchOptions, total=False):
    check: bool
    save: Mapping[int, StrPath]
    profile: bool
    top: int
    html: StrPath | None
    trace: StrPath | None
    trace_units: Values


class InspectOptions(InputOptions, total=False):
    block: Extent | None
    lds: int | None
    sort: Literal[
        "name", "occupancy", "vgprs", "agprs", "sgprs", "lds", "scratch", "spills", "code"
    ]
    spills: bool
    scratch: bool
    cas: bool
    below: float | None
    top: int | None
    explain: bool
    descriptor: bool
    liveness: bool
    atomics: bool
    budget: Budgets
    budgets: StrPath | None


class OccupancyOptions(TypedDict, total=False):
    target: str | None
    device: StrPath | None
    wave: int | None
    cu_mode: bool
    vgprs: int
    agprs: int
    sgprs: int
    lds: int
    static_lds: int
    scratch: int
    block: Extent | None
    exact_block: bool


class OutputCheckOptions(LaunchOptions, total=False):
    tolerance: float
    absolute_tolerance: float
    ignore_arg: int | Sequence[int]
    html: StrPath | None


class SweepOptions(OutputCheckOptions, total=False):
    waves: Values | None
    define: Mapping[str, Values]
    blocks: Sequence[Extent]
    devices: Sequence[StrPath]
    margin: float
    shard: str | None


class CompareOptions(OutputCheckOptions, total=False):
    flags_b: str | None
    clang_b: StrPath | None
    set_b: Mapping[str, Value]
    kernel_b: str | None
    device_b: StrPath | None
