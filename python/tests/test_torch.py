"""PyTorch's tensors. PyTorch is large, so these run only with `pytest -m torch`."""

from typing import Any

import pytest
import triton
import triton.language as tl

import kernels
import wavetank
from command import SUM_PATH

pytestmark = pytest.mark.torch


@pytest.fixture
def torch() -> Any:
    import torch

    return torch


def test_run_changes_a_view_in_place(torch: Any) -> None:
    values, totals = torch.ones(64, requires_grad=True), torch.zeros(3, 2)
    wavetank.run(SUM_PATH, grid=1, block=64, args=[values, totals.T[1, 1:]])
    assert totals.tolist() == [[0, 0], [0, 64], [0, 0]]


@pytest.mark.parametrize("type_name", ["bfloat16", "float8_e4m3fnuz", "float8_e5m2", "bool"])
def test_narrow_types_are_converted(torch: Any, type_name: str) -> None:
    source, out = torch.arange(8.0).to(getattr(torch, type_name)), torch.zeros(8)
    with wavetank.emulate(mode="fast"):
        kernels.convert[(1,)](source, out, BLOCK=8)
    assert torch.equal(out, source.float())


def test_reinterpreted_tensor_passes_its_base(torch: Any) -> None:
    out = torch.zeros(8)
    with wavetank.emulate(mode="fast"):
        bits = torch.ones(8).view(torch.int32)
        kernels.convert[(1,)](triton.reinterpret(bits, tl.float32), out, BLOCK=8)
    assert out.tolist() == [1] * 8


def test_tensor_without_host_memory_is_rejected(torch: Any) -> None:
    for tensor in (torch.zeros(64, device="meta"), torch.zeros(64).to_sparse()):
        with pytest.raises(ValueError, match="argument 0"):
            wavetank.run(SUM_PATH, grid=1, block=64, args=[tensor, torch.zeros(1)])
