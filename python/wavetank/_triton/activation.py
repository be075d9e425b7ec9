"""Installs the driver in Triton, and restores Triton's state when the last emulation ends.

The driver interface covers compiling, launching and timing. Three things lie outside it, and need
a method to be wrapped: arrays that are not PyTorch's, the autotuner's caches, whose keys omit the
device, and the destructor of a loaded kernel, which calls whichever driver is active by then.
"""

import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import triton
from triton.compiler import CompiledKernel
from triton.runtime import Autotuner, JITFunction

from .._device import Binary, Device
from .._tensor import adapt_argument
from .._tuning import Trial, Tuning
from .current import get_device, select_device
from .driver import Driver

Method = Callable[..., Any]

AUTOTUNER_STATE = ("cache", "cache_results", "do_bench")


class Installation:
    """The changes to Triton, which all active emulations share."""

    def __init__(self) -> None:
        self.driver = Driver()
        self.lock = threading.RLock()
        self.user_count = 0
        self.undo_stack = ExitStack()
        self.loaded_kernels: weakref.WeakSet[Any] = weakref.WeakSet()
        self.modified_autotuners: set[Any] = set()
        # For each autotuner, the search of its current call.
        self.searches: dict[Any, Tuning] = {}

    def __enter__(self) -> None:
        with self.lock:
            if self.user_count == 0:
                self.install()
            self.user_count += 1

    def __exit__(self, *exception: object) -> None:
        with self.lock:
            self.user_count -= 1
            if self.user_count == 0:
                self.undo_stack.close()

    def install(self) -> None:
        configuration = triton.runtime.driver
        # Reading `active` would create the default driver, which fails without a GPU.
        self.undo_stack.callback(configuration.set_active, configuration._active)
        configuration.set_active(self.driver)
        self.undo_stack.callback(self.unload_kernels)
        self.undo_stack.callback(self.modified_autotuners.clear)
        self.wrap_method(JITFunction, "run", run_with_adapted_arguments)
        self.wrap_method(Autotuner, "run", self.run_autotuner)
        self.wrap_method(Autotuner, "_bench", self.run_trial)
        self.wrap_method(CompiledKernel, "_init_handles", self.load_kernel)

    def wrap_method(self, owner: type, name: str, wrapper: Method) -> None:
        """`wrapper` receives the original method, and then its arguments."""
        original = getattr(owner, name)
        self.undo_stack.callback(setattr, owner, name, original)
        setattr(owner, name, functools.wraps(original)(lambda *a, **k: wrapper(original, *a, **k)))

    def load_kernel(self, load: Method, kernel: Any) -> None:
        if kernel.module is None:
            self.loaded_kernels.add(kernel)
            load(kernel)

    def unload_kernels(self) -> None:
        for kernel in self.loaded_kernels:
            if isinstance(kernel.module, Binary):
                kernel.module = kernel.function = kernel._run = None
        self.loaded_kernels.clear()

    def run_autotuner(self, run: Method, autotuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        device, state = get_device(), vars(autotuner)
        if autotuner not in self.modified_autotuners:
            self.modified_autotuners.add(autotuner)
            saved = {name: state.pop(name) for name in AUTOTUNER_STATE if name in state}
            self.undo_stack.callback(restore_autotuner, autotuner, saved)
        # A real GPU would reuse the modelled times from the cache on disk.
        state.update(cache=device.autotuner_caches.setdefault(autotuner, {}), cache_results=False)
        tuning = self.searches[autotuner] = Tuning(autotuner.base_fn.__name__)
        try:
            result = run_with_adapted_arguments(run, autotuner, *args, **kwargs)
        finally:
            self.searches.pop(autotuner, None)
        if tuning.trials:
            tuning.best = autotuner.best_config
            device.tunings.append(tuning)
        return result

    def run_trial(self, run: Method, autotuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        device = get_device()
        start_index = len(device.reports)
        times = run(autotuner, *args, **kwargs)
        indices = range(start_index, len(device.reports))
        device.trial_indices.update(indices)
        if tuning := self.searches.get(autotuner):
            tuning.trials.append(Trial(kwargs["config"], device.reports[-1] if indices else None))
        return times


def run_with_adapted_arguments(run: Method, kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
    grid = kwargs.pop("grid")
    kwargs = {name: adapt_argument(value) for name, value in kwargs.items()}
    return run(kernel, *map(adapt_argument, args), grid=grid, **kwargs)


def restore_autotuner(autotuner: Any, saved: dict[str, Any]) -> None:
    vars(autotuner).pop("do_bench", None)
    vars(autotuner).update(saved)


_installation = Installation()


@contextmanager
def activate_device(device: Device) -> Iterator[None]:
    with select_device(device), _installation:
        yield
