"""The integration with Triton, which is imported only when an emulation starts."""

import re
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from .._device import Device

MIN_VERSION = (3, 8)


class Activation(Protocol):
    def activate_device(self, device: "Device") -> "AbstractContextManager[None]": ...


def import_activation() -> Activation:
    """Imports the modules that need Triton, after checking that its version can work."""
    try:
        import triton
    except ModuleNotFoundError as error:
        error.add_note("wavetank.emulate needs Triton: pip install triton")
        raise
    if tuple(map(int, re.findall(r"\d+", triton.__version__)[:2])) < MIN_VERSION:
        raise NotImplementedError(
            f"wavetank.emulate does not support Triton {triton.__version__}; "
            f"it needs {'.'.join(map(str, MIN_VERSION))} or later"
        )
    if triton.knobs.runtime.interpret:
        raise RuntimeError(
            "TRITON_INTERPRET is set, so kernels would run in Triton's interpreter "
            "and not in wavetank.emulate"
        )
    from . import activation

    return activation
