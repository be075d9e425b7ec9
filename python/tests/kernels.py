"""Triton kernels that represent common workloads."""

import triton
import triton.language as tl


@triton.jit
def vector_add(x: tl.tensor, y: tl.tensor, out: tl.tensor, n: int, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = at < n
    tl.store(out + at, tl.load(x + at, inside) + tl.load(y + at, inside), inside)


@triton.jit
def softmax(x: tl.tensor, out: tl.tensor, n: int, BLOCK: tl.constexpr) -> None:
    column = tl.arange(0, BLOCK)
    at = tl.program_id(0) * n + column
    row = tl.load(x + at, column < n, other=-float("inf")).to(tl.float32)
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, powers / tl.sum(powers, 0), column < n)


@triton.jit
def layer_norm(
    x: tl.tensor, weight: tl.tensor, bias: tl.tensor, out: tl.tensor, n: int, BLOCK: tl.constexpr
) -> None:
    column = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * n + column, column < n
    row = tl.load(x + at, inside, other=0.0).to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row, 0) / n, 0.0)
    normal = centred / tl.sqrt(tl.sum(centred * centred, 0) / n + 1e-5)
    scaled = normal * tl.load(weight + column, inside) + tl.load(bias + column, inside)
    tl.store(out + at, scaled, inside)


@triton.jit
def matmul(
    a: tl.tensor,
    b: tl.tensor,
    out: tl.tensor,
    m: int,
    n: int,
    k: int,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
    SUM: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    columns = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    total = tl.zeros((M, N), SUM)
    for start in range(0, k, K):
        inner = start + tl.arange(0, K)
        left = tl.load(a + rows * k + inner[None, :], (rows < m) & (inner[None, :] < k), 0.0)
        right = tl.load(b + inner[:, None] * n + columns, (inner[:, None] < k) & (columns < n), 0.0)
        total = tl.dot(left, right, total, out_dtype=SUM)
    tl.store(out + rows * n + columns, total, (rows < m) & (columns < n))


@triton.jit
def scaled_matmul(
    a: tl.tensor,
    a_scale: tl.tensor,
    b: tl.tensor,
    b_scale: tl.tensor,
    out: tl.tensor,
    SIDE: tl.constexpr,
    K: tl.constexpr,
    A_FORMAT: tl.constexpr,
    B_FORMAT: tl.constexpr,
) -> None:
    """One tile of a microscaled product. `b` is given transposed."""
    A_BYTES: tl.constexpr = K // 2 if A_FORMAT == "e2m1" else K
    B_BYTES: tl.constexpr = K // 2 if B_FORMAT == "e2m1" else K
    line = tl.arange(0, SIDE)
    scales = line[:, None] * (K // 32) + tl.arange(0, K // 32)[None, :]
    left = tl.load(a + line[:, None] * A_BYTES + tl.arange(0, A_BYTES)[None, :])
    right = tl.load(b + line[None, :] * B_BYTES + tl.arange(0, B_BYTES)[:, None])
    product = tl.dot_scaled(
        left, tl.load(a_scale + scales), A_FORMAT, right, tl.load(b_scale + scales), B_FORMAT
    )
    tl.store(out + line[:, None] * SIDE + line[None, :], product)


@triton.jit
def attention(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    scale: float,
    M: tl.constexpr,
    N: tl.constexpr,
    D: tl.constexpr,
) -> None:
    """Causal attention with a running softmax."""
    rows = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    depth = tl.arange(0, D)
    queries = tl.load(q + rows * D + depth[None, :])
    peak = tl.full((M,), -float("inf"), tl.float32)
    weight = tl.zeros((M,), tl.float32)
    total = tl.zeros((M, D), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * M, N):
        keys = start + tl.arange(0, N)
        scores = tl.dot(queries, tl.load(k + keys[None, :] * D + depth[:, None])) * scale
        scores = tl.where(rows >= keys[None, :], scores, -float("inf"))
        higher = tl.maximum(peak, tl.max(scores, 1))
        powers, decay = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        values = tl.load(v + keys[:, None] * D + depth[None, :])
        total = tl.dot(powers.to(values.dtype), values, total * decay[:, None])
        peak, weight = higher, weight * decay + tl.sum(powers, 1)
    tl.store(out + rows * D + depth[None, :], total / weight[:, None])


@triton.jit
def scan(x: tl.tensor, out: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.cumsum(tl.load(x + at), 0))


@triton.jit
def reduction(x: tl.tensor, out: tl.tensor, n: int, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(out, tl.sum(tl.load(x + at, at < n, other=0.0), 0))


@triton.jit
def arg_max(x: tl.tensor, out: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> None:
    rows = tl.arange(0, ROWS)
    tile = tl.load(x + rows[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :])
    tl.store(out + rows, tl.argmax(tile, 1))


@triton.jit
def histogram(x: tl.tensor, out: tl.tensor, n: int, BLOCK: tl.constexpr) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(out + tl.load(x + at, at < n, other=0), 1, at < n)


@triton.jit
def transpose(x: tl.tensor, out: tl.tensor, SIDE: tl.constexpr) -> None:
    at = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]
    tl.store(out + at, tl.trans(tl.load(x + at)))


@triton.jit
def convert(x: tl.tensor, out: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at).to(out.dtype.element_ty))


@triton.jit
def sort(x: tl.tensor, out: tl.tensor, BLOCK: tl.constexpr) -> None:
    at = tl.arange(0, BLOCK)
    tl.store(out + at, tl.sort(tl.load(x + at)))


@triton.jit
def recurrence(x: tl.tensor, out: tl.tensor, steps: int, BLOCK: tl.constexpr) -> None:
    """Keeps three whole blocks alive around a loop, so a large block spills."""
    at = tl.arange(0, BLOCK)
    first = tl.load(x + at)
    previous, current = first, tl.load(x + BLOCK + at)
    for _ in range(steps):
        previous, current = current, current * 3 + previous ^ first
    tl.store(out + at, current)
