"""One launch for each kind of kernel in Triton's tutorials, on PyTorch tensors."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import triton
import triton.language as tl

sys.path.append(str(Path(__file__).resolve().parents[2] / "python/tests"))
import kernels

Launch = Callable[[], Any]

softmax, vector_add = kernels.softmax, kernels.vector_add


@triton.jit
def dropout(x: tl.tensor, out: tl.tensor, probability: float, BLOCK: tl.constexpr) -> None:
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    is_kept = tl.rand(123, index) > probability
    tl.store(out + index, tl.where(is_kept, tl.load(x + index) / (1 - probability), 0.0))


@triton.jit
def grouped_matmul(table: tl.tensor, SIDE: tl.constexpr, TILE: tl.constexpr) -> None:
    """Each row of `table` has the addresses of two square operands and of their product."""
    addresses = table + 3 * tl.program_id(2)
    a = tl.multiple_of(tl.load(addresses).to(tl.pointer_type(tl.float16)), 16)
    b = tl.multiple_of(tl.load(addresses + 1).to(tl.pointer_type(tl.float16)), 16)
    out = tl.multiple_of(tl.load(addresses + 2).to(tl.pointer_type(tl.float32)), 16)
    kernels.matmul(a, b, out, SIDE, SIDE, SIDE, TILE, TILE, 32, tl.float32)


def create_launches(register: Callable[[Any], Any]) -> dict[str, Launch]:
    """`register` makes a tensor reachable through a stored address."""
    torch.manual_seed(0)
    x, y, out = torch.rand(3, 1 << 20)
    halves, half_out = torch.rand(2, 1 << 20).half()
    q, k, v = torch.randn(3, 1024, 64).half()
    operands, products = (
        register(torch.rand(4, 2, 256, 256).half()),
        register(torch.empty(4, 256, 256)),
    )
    table = torch.tensor(
        [
            [t.data_ptr() for t in (*pair, product)]
            for pair, product in zip(operands, products, strict=True)
        ]
    )

    def launch_grouped_matmul(keep_alive: object = (operands, products)) -> Any:
        return grouped_matmul[4, 4, 4](table, SIDE=256, TILE=64)

    return {
        "vector add, 2^20 elements": lambda: vector_add[1024,](x, y, out, 1 << 20, BLOCK=1024),
        "softmax, 1,024 x 781": lambda: softmax[1024,](x, out, 781, BLOCK=1024),
        "matmul, 512 x 512 x 512": lambda: kernels.matmul[4, 4](
            halves, halves, out, 512, 512, 512, M=128, N=128, K=32, SUM=tl.float32
        ),
        "dropout, 2^18 elements": lambda: dropout[256,](x, out, 0.5, BLOCK=1024),
        "layer norm, 512 x 2,048": lambda: kernels.layer_norm[512,](
            halves, halves, halves, half_out, 2048, BLOCK=2048
        ),
        "attention, 1,024 x 64": lambda: kernels.attention[8,](
            q, k, v, half_out, 0.125, M=128, N=64, D=64
        ),
        "grouped GEMM, 4 x 256 x 256 x 256": launch_grouped_matmul,
    }
