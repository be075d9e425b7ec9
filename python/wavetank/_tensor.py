"""Presents arrays to Triton, whose front end accepts only PyTorch's interface."""

import functools
from collections.abc import Callable
from typing import Any, Self

from . import _native


class DataType:
    """An element type that hashes by name. Triton looks types up by hash alone, and NumPy gives
    several 8-bit floats the same one."""

    def __init__(self, name: str, itemsize: int, original: object) -> None:
        self.name = name
        self.itemsize = itemsize
        self.is_floating_point = "float" in name
        self._original = original

    def __repr__(self) -> str:
        return self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, DataType):
            return self.name == other.name
        return bool(self._original == other)


@functools.cache
def get_data_type(name: str, itemsize: int, original: object) -> DataType:
    from triton._utils import type_canonicalisation_dict

    if name not in type_canonicalisation_dict:
        raise TypeError(f"Triton has no element type for an array of {name}")
    return DataType(name, itemsize, original)


class Tensor(_native.Array):
    """A view of any array, with the methods of a PyTorch tensor that Triton calls.

    A launch wraps its arguments itself. Wrap an array explicitly to build a `TensorDescriptor`.
    Other attributes are the array's own.
    """

    __slots__ = ("dtype", "source")

    def __init__(self, source: Any) -> None:
        self.source = source
        self.dtype = get_data_type(self.type_name, self.itemsize, getattr(source, "dtype", None))

    def stride(self, axis: int | None = None) -> Any:
        strides = tuple(stride // self.itemsize for stride in self.strides)
        return strides if axis is None else strides[axis]

    # For the autotuner's `reset_to_zero` and `restore_value`.

    def zero_(self) -> None:
        self.source[...] = 0

    def clone(self) -> Self:
        return type(self)(self.source.copy())

    def copy_(self, other: Self) -> None:
        self.source[...] = other.source

    # For heuristics, hooks and grid functions, which expect the array.

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "source"), name)

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, index: Any) -> Any:
        return self.source[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        self.source[index] = value


def adapt_argument(argument: Any) -> Any:
    """Converts arrays and NumPy scalars to what Triton accepts, and leaves anything else."""
    argument_type = type(argument)
    try:
        adapter = _adapters[argument_type]
    except KeyError:
        adapter = _adapters[argument_type] = _select_adapter(argument)
    return adapter(argument) if adapter else argument


_adapters: dict[type, Callable[[Any], Any] | None] = {}


def _select_adapter(argument: Any) -> Callable[[Any], Any] | None:
    if isinstance(argument, tuple):
        create_tuple = getattr(type(argument), "_make", tuple)
        return lambda items: create_tuple(map(adapt_argument, items))
    if _native.is_numpy_scalar(argument):
        return lambda scalar: scalar.item()
    if not hasattr(type(argument), "data_ptr") and _native.is_array(argument):
        return Tensor
    return None
