"""Turns the arguments of a Triton launch into those of the code object."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from triton.backends.driver import decompose_descriptor, expand_signature
from triton.runtime.jit import TensorWrapper

from .. import _native
from .._device import Binary
from .current import get_device

# A type such as "*fp32", or a tuple of them.
Signature = str | tuple["Signature", ...]
Hook = Callable[[Any], None] | None


def iter_parameter_types(signature: Signature) -> Iterator[str]:
    if isinstance(signature, tuple):
        for item in signature:
            yield from iter_parameter_types(item)
    elif signature != "constexpr":
        yield signature


def append_values(values: list[object], signatures: Sequence[Signature], arguments: Any) -> None:
    """Flattens tuples and tensor descriptors, and omits constants."""
    for signature, argument in zip(signatures, arguments, strict=True):
        if signature == "constexpr":
            continue
        if isinstance(signature, tuple):
            append_values(values, signature, argument)
        elif signature.startswith("tensordesc"):
            base, *fields = decompose_descriptor(argument)
            values += [base.base if isinstance(base, TensorWrapper) else base, *fields]
        else:
            values.append(argument.base if isinstance(argument, TensorWrapper) else argument)


class Launcher:
    """The counterpart of Triton's `HIPLauncher`, for one compiled kernel."""

    def __init__(self, source: Any, metadata: Any) -> None:
        if metadata.tensordesc_meta:
            raise NotImplementedError("wavetank does not implement hardware tensor descriptors")
        self.signatures: list[Signature] = list(source.signature.values())
        parameters = [
            (str(name), parameter_type)
            for name, signature in source.signature.items()
            for parameter_type in iter_parameter_types(
                tuple(expand_signature([signature], None, "tensordesc"))
            )
        ]
        # For each workgroup.
        self.scratch_sizes = [metadata.global_scratch_size, metadata.profile_scratch_size]
        self.layout = _native.LaunchLayout(
            [*parameters, ("global_scratch", "*i8"), ("profile_scratch", "*i8")],
            block_size=metadata.num_warps * metadata.warp_size,
            lds_bytes=metadata.shared,
            is_cooperative=metadata.launch_cooperative_grid,
        )

    def __call__(
        self,
        grid_x: int,
        grid_y: int,
        grid_z: int,
        stream: object,
        binary: Binary,
        kernel_metadata: object,
        launch_metadata: object,
        enter_hook: Hook,
        exit_hook: Hook,
        *arguments: object,
    ) -> None:
        if len(arguments) != len(self.signatures):
            raise TypeError(
                f"{binary.name} takes {len(self.signatures)} arguments with its constants, "
                f"got {len(arguments)}"
            )
        values: list[object] = []
        append_values(values, self.signatures, arguments)
        if enter_hook:
            enter_hook(launch_metadata)
        if grid_x and grid_y and grid_z:
            for size in self.scratch_sizes:
                values.append(bytearray(size * grid_x * grid_y * grid_z) if size else None)
            get_device().launch_kernel(binary, self.layout, (grid_x, grid_y, grid_z), values)
        if exit_hook:
            exit_hook(launch_metadata)
