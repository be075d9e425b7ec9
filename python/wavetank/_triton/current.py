"""Which device Triton launches on. Its driver is global, but emulations can nest and overlap."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from .._device import Device

# The active devices, each with the thread that activated it, innermost last.
_activations: list[tuple[int, Device]] = []


def get_device() -> Device:
    """Returns this thread's innermost device, or else the one that was activated last."""
    thread_id, activations = threading.get_ident(), _activations[::-1]
    for owner_id, device in activations:
        if owner_id == thread_id:
            return device
    if not activations:
        raise RuntimeError("the kernel was launched outside `with wavetank.emulate(...)`")
    return activations[0][1]


@contextmanager
def select_device(device: Device) -> Iterator[None]:
    activation = (threading.get_ident(), device)
    _activations.append(activation)
    try:
        yield
    finally:
        _activations.remove(activation)
