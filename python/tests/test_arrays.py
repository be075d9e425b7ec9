"""The arguments of `run`, on `sum(global const float *values, global float *total)`."""

import array
import ctypes
import mmap
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import pytest

import wavetank
from command import SUM_PATH


class DLPackOnly:
    def __init__(self, source: Any) -> None:
        self.source = source

    def __dlpack__(self, **keywords: Any) -> Any:
        return self.source.__dlpack__(**keywords)


class LegacyDLPack(DLPackOnly):
    def __dlpack__(self) -> Any:  # type: ignore[override]
        return self.source.__dlpack__()


def run_sum(values: object, total: object, **options: Any) -> wavetank.Report:
    return wavetank.run(SUM_PATH, grid=1, block=64, args=[values, total], **options)


def create_values() -> np.typing.NDArray[np.float32]:
    return np.arange(64, dtype=np.float32)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda source: source,
        lambda source: memoryview(source),
        lambda source: memoryview(source).cast("B"),
        lambda source: (ctypes.c_float * source.size).from_buffer(source),
        DLPackOnly,
        LegacyDLPack,
        wavetank.Tensor,
    ],
)
def test_arrays_change_in_place(wrap: Any) -> None:
    total = np.ones(1, np.float32)
    run_sum(wrap(create_values()), wrap(total))
    assert total[0] == 1 + 63 * 64 / 2


def test_arrays_need_no_numpy() -> None:
    total = array.array("f", [0])
    run_sum(array.array("f", [2] * 64), total)
    assert total[0] == 128


def test_warm_run_applies_the_launch_once() -> None:
    total = np.zeros((), np.float32)
    run_sum(create_values(), total, warm=True)
    assert total == 2016


def test_strided_view_passes_its_first_element() -> None:
    values, totals = np.arange(128, dtype=np.float32), np.zeros(5, np.float32)
    run_sum(values[1::2], totals[3::-1])
    assert totals.tolist() == [0, 0, 0, values[1:65].sum(), 0]


def test_overlapping_arrays_share_memory() -> None:
    values = np.ones(65, np.float32)
    run_sum(values, values[64:])
    assert values[64] == 65


def test_access_past_a_view_is_a_fault() -> None:
    with pytest.raises(wavetank.KernelFault, match="argument 0") as fault:
        run_sum(create_values()[:63], np.zeros(1, np.float32))
    assert (fault.value.kind, fault.value.finding.lanes) == ("out-of-bounds", [63])


@pytest.mark.parametrize("total", [np.zeros(0, np.float32), None])
def test_access_to_an_empty_array_or_null_is_a_fault(total: object) -> None:
    with pytest.raises(wavetank.KernelFault):
        run_sum(create_values(), total)


def test_read_only_memory_is_read_but_never_written() -> None:
    total = np.zeros(1, np.float32)
    run_sum(create_values().tobytes(), total)
    assert total[0] == 2016
    with pytest.raises(wavetank.KernelFault, match="read-only"):
        run_sum(create_values(), mmap.mmap(-1, 4096, prot=mmap.PROT_READ))


def test_strings_and_paths_are_argument_specifications(tmp_path: Path) -> None:
    np.save(tmp_path / "values.npy", create_values())
    run_sum(tmp_path / "values.npy", "f32x1", save={1: tmp_path / "total.npy"})
    assert np.load(tmp_path / "total.npy").tolist() == [2016]


@pytest.mark.parametrize(
    ("values", "error", "message"),
    [
        (np.zeros(64), ValueError, "a buffer of f64"),
        (np.zeros(64, ml_dtypes.bfloat16), ValueError, "a buffer of bf16"),
        (np.zeros(64, ">f4"), TypeError, "little-endian"),
        (np.zeros(64, object), TypeError, "plain data"),
        ([1.0] * 64, TypeError, "argument 0: expected an array.*got list"),
        (1.5, ValueError, "expected a pointer"),
        (1 << 200, ValueError, "argument 0"),
        ("f33x64", ValueError, "TYPE:VALUE"),
    ],
)
def test_invalid_argument_is_rejected(values: object, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        run_sum(values, np.zeros(1, np.float32))


def test_numbers_take_the_types_of_their_parameters(tmp_path: Path) -> None:
    source = tmp_path / "scalars.cl"
    source.write_text("""
        typedef struct { int a; float b; } Pair;
        kernel void k(global double *out, float f, double d, char c, ulong u, int i, Pair p) {
            out[0] = f; out[1] = d; out[2] = c; out[3] = u; out[4] = i; out[5] = p.a + p.b;
        }""")
    out, pair = np.zeros(6), np.array((2, 0.5), [("a", "i4"), ("b", "f4")])
    options: Any = {"device": "mi210", "grid": 1, "block": 1}
    wavetank.run(
        source, args=[out, 3, np.float32(0.25), np.int64(-5), 2**63, True, pair], **options
    )
    assert out.tolist() == [3, 0.25, -5, 2**63, 1, 2.5]
    with pytest.raises(ValueError, match=r"argument 3: .* from -128 to 127"):
        wavetank.run(source, args=[out, 0, 0, 128, 0, 0, pair], **options)
