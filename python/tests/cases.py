"""Inputs for each kernel, and the expected outputs from NumPy."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import ml_dtypes
import numpy as np
import triton.language as tl

import kernels
from case import Array, Case, Output

TARGETS = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201")

EIGHT_BIT_FLOATS: dict[str, tuple[Any, ...]] = {
    "gfx942": (ml_dtypes.float8_e4m3fnuz, ml_dtypes.float8_e5m2fnuz),
    "gfx950": (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2),
    "gfx1201": (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2),
}

MICROSCALED: dict[str, Any] = {
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e2m1": ml_dtypes.float4_e2m1fn,
}


class Cases:
    """The cases of one target, from a fixed seed."""

    def __init__(self, target: str) -> None:
        self.target = target
        self.random = np.random.default_rng(5)

    def __iter__(self) -> Iterator[Case]:
        yield from self.generate_row_cases()
        yield from self.generate_collective_cases()
        yield from self.generate_matmul_cases()
        yield from self.generate_conversion_cases()
        yield self.create_attention_case()
        yield self.create_spilling_case()

    def sample_normal(self, dtype: Any, *shape: int) -> Array:
        return self.random.standard_normal(shape).astype(dtype)

    def sample_integers(self, dtype: Any, low: int, high: int, *shape: int) -> Array:
        return self.random.integers(low, high, shape).astype(dtype)

    def generate_row_cases(self) -> Iterator[Case]:
        x, y = self.sample_normal(np.float32, 3001), self.sample_normal(np.float32, 3001)
        arguments = (x, y, Output(x + y), np.int32(x.size))
        add = Case("vector_add", kernels.vector_add, (3,), arguments, {"BLOCK": 1024})
        yield add
        yield replace(add, name="vector_add_pointers", uses_buffers=False)

        x, n = self.sample_normal(np.float32, 5, 781), np.int32(781)
        out = Output(np.exp(x) / np.exp(x).sum(1, keepdims=True), 1e-6)
        yield Case("softmax", kernels.softmax, (5,), (x, out, n), {"BLOCK": 1024})

        halves, (weight, bias) = x.astype(np.float16), self.sample_normal(np.float16, 2, 781)
        x = halves.astype(np.float64)
        normal = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5)
        out = Output((normal * weight + bias).astype(np.float16), 1e-3)
        yield Case(
            "layer_norm", kernels.layer_norm, (5,), (halves, weight, bias, out, n), {"BLOCK": 1024}
        )

    def generate_collective_cases(self) -> Iterator[Case]:
        x = self.sample_integers(np.int32, -1000, 1000, 3, 1024)
        out = Output(x.cumsum(1, dtype=np.int32))
        yield Case("scan", kernels.scan, (3,), (x, out), {"BLOCK": 1024})

        x = self.sample_integers(np.float32, -1000, 1000, 5000)
        out, n = Output(x.sum(keepdims=True)), np.int32(5000)
        yield Case("reduction", kernels.reduction, (5,), (x, out, n), {"BLOCK": 1024})

        x = self.sample_integers(np.int32, 0, 38, 5000)
        for dtype in (np.int32, np.float16):
            out, name = Output(np.bincount(x).astype(dtype)), f"histogram_{dtype.__name__}"
            yield Case(name, kernels.histogram, (10,), (x, out, n), {"BLOCK": 512})

        x = self.sample_normal(ml_dtypes.bfloat16, 16, 128)
        out = Output(x.astype(np.float32).argmax(1).astype(np.int32))
        yield Case("arg_max", kernels.arg_max, (1,), (x, out), {"ROWS": 16, "COLUMNS": 128})

        x = self.sample_integers(np.int16, -30000, 30000, 64, 64)
        yield Case("transpose", kernels.transpose, (1,), (x, Output(x.T)), {"SIDE": 64})

        x = self.sample_normal(np.float32, 256)
        yield Case("sort", kernels.sort, (1,), (x, Output(np.sort(x))), {"BLOCK": 256})

    def create_matmul_case(
        self,
        dtype: Any,
        tile: tuple[int, int, int],
        shape: tuple[int, int, int] = (80, 96, 160),
        **options: int,
    ) -> Case:
        """Small integers make every order of summation exact."""
        (m, n, k), magnitude = shape, 128 if dtype is np.int8 else 8
        a, b = (
            self.sample_integers(dtype, -magnitude, magnitude, m, k),
            self.sample_integers(dtype, -magnitude, magnitude, k, n),
        )
        accumulator_type = {np.int8: "int32", np.float64: "float64"}.get(dtype, "float32")
        out = Output((a.astype(np.float64) @ b.astype(np.float64)).astype(accumulator_type))
        matrix_mnemonic = "v_wmma" if self.target.startswith("gfx1") else "v_mfma"
        return Case(
            f"matmul_{dtype.__name__}_{'x'.join(map(str, tile))}",
            kernels.matmul,
            (-(-m // tile[0]), -(-n // tile[1])),
            (a, b, out, *map(np.int32, shape)),
            {**dict(zip("MNK", tile, strict=True)), "SUM": getattr(tl, accumulator_type)},
            options,
            expected_instructions=[matrix_mnemonic] if a.itemsize <= 2 else [],
        )

    def generate_matmul_cases(self) -> Iterator[Case]:
        pipelined = self.create_matmul_case(np.float16, (64, 64, 32), num_stages=2)
        if self.target == "gfx950":
            pipelined = replace(
                pipelined, expected_instructions=["v_mfma", "ds_read_b64_tr_b16", "offen lds"]
            )
        yield pipelined
        yield self.create_matmul_case(
            np.float16, (16, 16, 16), (33, 21, 50), num_stages=1, num_warps=1
        )
        yield self.create_matmul_case(ml_dtypes.bfloat16, (128, 64, 32), num_stages=3, num_warps=8)
        yield replace(self.create_matmul_case(ml_dtypes.bfloat16, (32, 32, 64)), uses_buffers=False)
        yield self.create_matmul_case(np.int8, (64, 64, 64))
        yield self.create_matmul_case(np.float32, (32, 32, 16))
        if self.target.startswith("gfx9"):
            yield self.create_matmul_case(np.float64, (32, 32, 16))
        for dtype, depth in zip(EIGHT_BIT_FLOATS.get(self.target, ()), (32, 128), strict=False):
            yield self.create_matmul_case(dtype, (64, 64, depth))
        yield self.create_scaled_matmul_case("e2m1", "e4m3", 32)
        if self.target == "gfx950":
            for left, right, side in [
                ("e4m3", "e5m2", 64),
                ("e2m1", "e2m1", 64),
                ("e5m2", "e2m1", 16),
            ]:
                yield replace(
                    self.create_scaled_matmul_case(left, right, side),
                    expected_instructions=["v_mfma_scale"],
                )

    def create_scaled_matmul_case(self, left: str, right: str, side: int, depth: int = 128) -> Case:
        def create_operand(name: str) -> tuple[Array, Array, Array]:
            numbers = self.sample_integers(MICROSCALED[name], -4, 5, side, depth)
            scales = self.sample_integers(np.uint8, 125, 130, side, depth // 32)
            values = numbers.astype(np.float64) * np.exp2(scales - 127.0).repeat(32, 1)
            codes = numbers.view(np.uint8)
            packed = codes[:, 0::2] | codes[:, 1::2] << 4 if name == "e2m1" else numbers
            return packed, scales, values

        (a, a_scales, a_values), (b, b_scales, b_values) = (
            create_operand(left),
            create_operand(right),
        )
        return Case(
            f"scaled_matmul_{left}_{right}",
            kernels.scaled_matmul,
            (1,),
            (a, a_scales, b, b_scales, Output((a_values @ b_values.T).astype(np.float32))),
            {"SIDE": side, "K": depth, "A_FORMAT": left, "B_FORMAT": right},
        )

    def generate_conversion_cases(self) -> Iterator[Case]:
        for narrow in (ml_dtypes.bfloat16, *EIGHT_BIT_FLOATS.get(self.target, ())):
            x = self.sample_normal(np.float32, 2048) * np.exp2(
                self.sample_integers(np.float32, -14, 5, 2048)
            )
            rounded, block = x.astype(narrow), {"BLOCK": 2048}
            yield Case(f"to_{narrow.__name__}", kernels.convert, (1,), (x, Output(rounded)), block)
            out = Output(rounded.astype(np.float16))
            yield Case(f"from_{narrow.__name__}", kernels.convert, (1,), (rounded, out), block)

    def create_attention_case(self) -> Case:
        q, k, v = self.sample_normal(np.float16, 3, 128, 64)
        scores = q.astype(np.float64) @ k.T.astype(np.float64) / 8
        weights = np.tril(np.exp(scores))
        out = Output((weights @ v / weights.sum(1, keepdims=True)).astype(np.float16), 2e-3)
        arguments = (q, k, v, out, np.float32(1 / 8))
        return Case("attention", kernels.attention, (2,), arguments, {"M": 64, "N": 32, "D": 64})

    def create_spilling_case(self) -> Case:
        block = 65536 if self.target.startswith("gfx9") else 32768
        x = self.sample_integers(np.int32, -1000, 1000, 2, block)
        previous, current = x
        for _ in range(3):
            previous, current = current, current * 3 + previous ^ x[0]
        arguments, options = (x, Output(current), np.int32(3)), {"num_warps": 16, "waves_per_eu": 8}
        return Case(
            "spilling",
            kernels.recurrence,
            (1,),
            arguments,
            {"BLOCK": block},
            options,
            expects_spills=True,
        )
