"""Triton's driver interface, on the current emulated device."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from triton.backends.amd.driver import ty_to_cpp
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase

from .._device import Binary
from .current import get_device
from .launcher import Launcher

# Triton caches compiled kernels and limits by device index. Each target gets its own, above those
# of any real GPU.
FIRST_DEVICE_INDEX = 1000


class Utilities:
    def get_device_properties(self, device_index: object = None) -> dict[str, int | str]:
        return get_device().context.get_triton_properties()

    def load_binary(
        self, name: str, code_object: bytes, lds_bytes: int, device_index: int
    ) -> tuple[Binary, Binary, int, int, int]:
        """Returns the module, the function, `n_regs`, `n_spills` and `n_max_threads`."""
        binary = Binary(name, code_object)
        kernel = get_device().load_kernel(binary)
        return binary, binary, kernel.vgpr_count, kernel.scratch_bytes // 4, kernel.max_block_size

    def unload_module(self, module: object) -> None:
        """A device keeps its modules, which its reports refer to."""


class Benchmark:
    """Makes `do_bench` measure one call, since the model gives each the same time.

    `do_bench` requests a cache, times five calls to compute its repeat counts, and then clears the
    cache before each call that it measures. An infinite estimate makes both counts 1.
    """

    def __init__(self) -> None:
        self.is_estimating = False


class Event:
    """The counterpart of `torch.cuda.Event`, in modelled time."""

    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark = benchmark
        self.launch_count = 0

    def record(self, stream: object = None) -> None:
        self.launch_count = len(get_device().reports)

    def synchronize(self) -> None:
        """Launches are synchronous."""

    def elapsed_time(self, end: "Event") -> float:
        """In milliseconds. NaN without a launch, since work on the host has no modelled time."""
        if self.benchmark.is_estimating:
            self.benchmark.is_estimating = False
            return math.inf
        return get_device().sum_time_ms(self.launch_count, end.launch_count) or math.nan


def measure_call(
    call: Callable[[], object], quantiles: Sequence[float], **_: object
) -> list[float]:
    """The autotuner's benchmark: the modelled time of one call, as each quantile."""
    device = get_device()
    start_index, was_measuring = len(device.reports), device.is_measuring
    device.is_measuring = True
    try:
        call()
    finally:
        device.is_measuring = was_measuring
    return [device.sum_time_ms(start_index, len(device.reports))] * len(quantiles)


class Driver(DriverBase):  # type: ignore[misc]
    """Also the device interface, which is `torch.cuda` for a real GPU."""

    launcher_cls = Launcher
    utils = Utilities()

    def __init__(self) -> None:
        self._benchmark = Benchmark()
        self._device_indices: dict[str, int] = {}

    @classmethod
    def is_active(cls) -> bool:
        return True

    def map_python_to_cpp_type(self, type_name: str) -> str:
        return str(ty_to_cpp(type_name))

    def get_current_device(self) -> int:
        indices = self._device_indices
        return indices.setdefault(get_device().context.target, FIRST_DEVICE_INDEX + len(indices))

    def get_current_stream(self, device_index: object = None) -> int:
        return 0

    def get_current_target(self) -> Any:
        context = get_device().context
        return GPUTarget("hip", context.target, context.wave_size)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cpu")

    def get_benchmarker(self) -> Callable[..., list[float]]:
        return measure_call

    def get_empty_cache_for_benchmark(self) -> None:
        self._benchmark.is_estimating = True

    def clear_cache(self, cache: object) -> None:
        """Every launch starts with cold caches."""
        get_device().is_measuring = not self._benchmark.is_estimating

    def get_device_interface(self) -> "Driver":
        return self

    current_device = get_current_device

    def Event(self, enable_timing: bool = True) -> Event:
        return Event(self._benchmark)

    def synchronize(self, device_index: object = None) -> None:
        get_device().is_measuring = False
