"""The definition of a kernel test case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy import generic
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Output:
    """A zero-initialized buffer with its expected contents."""

    expected: Array
    tolerance: float = 0.0


@dataclass(frozen=True)
class Case:
    name: str
    kernel: Any
    grid: tuple[int, ...]
    arguments: Sequence[Array | Output | generic]
    constants: Mapping[str, object]
    options: Mapping[str, int] = field(default_factory=dict)
    uses_buffers: bool = True
    """Tells Triton that the tensors are below 2 GiB, as its launcher does when they are."""
    expected_instructions: Sequence[str] = ()
    """Substrings that the assembly must contain."""
    expects_spills: bool = False
