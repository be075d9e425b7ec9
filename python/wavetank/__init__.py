"""An AMD GPU emulator that reports occupancy, spill traffic and compare-and-swap retries.

`emulate` runs unmodified Triton kernels. `run`, `inspect`, `occupancy`, `sweep` and `compare` are
the commands of the same names.
"""

from . import records
from ._commands import compare, inspect, occupancy, run, sweep
from ._emulation import Emulation, emulate
from ._native import __version__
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
from ._tensor import Tensor
from ._tuning import Trial, Tuning

__all__ = [
    "Emulation",
    "Inspection",
    "KernelComparison",
    "KernelFault",
    "Occupancy",
    "OccupancyTable",
    "Report",
    "RunComparison",
    "Sweep",
    "Tensor",
    "Trial",
    "Tuning",
    "__version__",
    "compare",
    "emulate",
    "inspect",
    "occupancy",
    "records",
    "run",
    "sweep",
]

# Tracebacks and `help` then show `wavetank.KernelFault`, not the private module.
for _name in __all__:
    if isinstance(_class := globals()[_name], type):
        _class.__module__ = __name__
