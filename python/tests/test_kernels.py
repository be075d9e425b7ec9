"""Triton kernels for five targets, against NumPy."""

import numpy as np
import pytest
import triton

import wavetank
from case import Case, Output
from cases import TARGETS, Cases


@pytest.mark.parametrize(
    ("target", "case"),
    [
        pytest.param(target, case, id=f"{target}-{case.name}")
        for target in TARGETS
        for case in Cases(target)
    ],
)
def test_kernel_matches_numpy_in_each_mode(target: str, case: Case) -> None:
    for emulation in (
        wavetank.emulate(target=target, mode="fast"),
        wavetank.emulate(target=target, mode="timed"),
        wavetank.emulate(target=target, mode="fast", check=True),
    ):
        values = [
            np.zeros(argument.expected.shape, argument.expected.dtype)
            if isinstance(argument, Output)
            else argument
            for argument in case.arguments
        ]
        with emulation, triton.knobs.amd.scope():
            triton.knobs.amd.use_buffer_ops = case.uses_buffers
            compiled = case.kernel[case.grid](*values, **case.constants, **case.options)

        for argument, actual in zip(case.arguments, values, strict=True):
            if isinstance(argument, Output):
                np.testing.assert_allclose(
                    actual.astype(np.float64),
                    argument.expected.astype(np.float64),
                    argument.tolerance,
                    argument.tolerance,
                )
        for substring in case.expected_instructions:
            assert substring in compiled.asm["amdgcn"]
        (report,) = emulation.reports
        assert report.target == target
        assert report.scratch.spill_load_bytes > 0 or not case.expects_spills
