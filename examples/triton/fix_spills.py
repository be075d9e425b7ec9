"""Finds the `num_warps` at which a Triton kernel stops spilling, with no GPU."""

import numpy as np
import triton
import triton.language as tl

import wavetank


@triton.autotune([triton.Config({}, num_warps=count) for count in (2, 4, 8)], key=[])
@triton.jit
def recurrence(x: tl.tensor, steps: int, BLOCK: tl.constexpr) -> None:
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    first = tl.load(x + index)
    previous, current = first, first + index
    for _ in range(steps):
        previous, current = current, current * 3 + previous ^ first
    tl.store(x + index, current)


with wavetank.emulate(device="mi210") as emulation:
    recurrence[(4,)](np.arange(65536, dtype=np.int32), 8, BLOCK=16384)
print(emulation.tunings[0])
