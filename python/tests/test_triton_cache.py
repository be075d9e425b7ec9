"""The command line on the directories of Triton's cache."""

import shutil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pytest
import triton.language as tl

import kernels
import wavetank
from command import read_json, run_command

SOFTMAX_LAUNCH = ["--grid=2", "--arg=f32x256:1", "--arg=f32x256", "--arg=i32:100"]


class Entry(NamedTuple):
    directory: Path
    report: wavetank.Report


def create_entry(cache: Path, kernel: Any, device: str, *arguments: Any, **options: Any) -> Entry:
    with wavetank.emulate(device) as emulation:
        compiled = kernel[(2,)](*arguments, **options)
    source = Path(next(iter(compiled.metadata_group.values()))).parent
    return Entry(shutil.copytree(source, cache / source.name), emulation.reports[0])


def create_softmax_entry(cache: Path, device: str = "mi300x", **options: Any) -> Entry:
    arguments = np.ones(256, np.float32), np.zeros(256, np.float32), 100
    return create_entry(cache, kernels.softmax, device, *arguments, BLOCK=128, **options)


def test_entry_runs_with_the_report_of_the_emulation(tmp_path: Path) -> None:
    directory, report = create_softmax_entry(tmp_path)
    assert read_json("run", directory, *SOFTMAX_LAUNCH) == report.to_dict()


def test_whole_cache_gives_each_kernel_separate_metadata(tmp_path: Path) -> None:
    for device, warp_count in [("mi300x", 1), ("mi300x", 4), ("mi210", 2)]:
        create_softmax_entry(tmp_path, device, num_warps=warp_count)
    (tmp_path / "launcher").mkdir()
    entries = wavetank.inspect(tmp_path).kernels
    assert {
        (entry.target, entry.occupancy.block, entry.resources.lds_bytes) for entry in entries
    } == {
        ("gfx942", 64, 0),
        ("gfx942", 256, 8),
        ("gfx90a", 128, 8),
    }
    assert "--nth" in run_command("run", tmp_path, *SOFTMAX_LAUNCH, exit_code=2).stderr
    assert read_json("run", tmp_path, "--device=mi210", *SOFTMAX_LAUNCH)["launch"]["waves"] == 4
    assert (
        "gfx90a and gfx942"
        in run_command("inspect", tmp_path, "--target=gfx950", exit_code=2).stderr
    )
    assert "no .hsaco" in run_command("inspect", tmp_path / "launcher", exit_code=2).stderr


def test_sweep_point_equals_a_build_with_waves_per_eu(tmp_path: Path) -> None:
    arguments = np.arange(8192, dtype=np.int32), np.zeros(8192, np.int32), 3
    baseline, expected = (
        create_entry(tmp_path, kernels.recurrence, "mi300x", *arguments, BLOCK=4096, **options)
        for options in [{"num_warps": 2}, {"num_warps": 2, "waves_per_eu": 8}]
    )
    (point,) = wavetank.sweep(baseline.directory, grid=2, args=arguments, waves=8).points
    assert (point.how, point.outputs.verdict) == (["waves_per_eu=8"], "same")
    assert (point.resources, point.cycles) == (expected.report.resources, expected.report.cycles)
    assert point.scratch.spill_load_bytes > 0


@pytest.mark.parametrize("name", ["softmax", "matmul"])
def test_clang_builds_the_ir_of_a_newer_llvm(tmp_path: Path, name: str) -> None:
    """Softmax has new float constants, and on gfx950 the product has asynchronous loads."""
    matrix = np.random.default_rng(1).integers(-4, 4, (128, 128)).astype(np.float16)
    out = np.zeros((128, 128), np.float32)
    tile = {"M": 64, "N": 64, "K": 32, "SUM": tl.float32}
    arguments: list[object]
    arguments, options = {
        "softmax": ([matrix, out, 100], {"BLOCK": 128}),
        "matmul": ([matrix, matrix, out, 128, 128, 128], tile),
    }[name]
    directory, _ = create_entry(tmp_path, getattr(kernels, name), "mi355x", *arguments, **options)
    expected, out[:] = out.copy(), 0
    wavetank.run(directory / f"{name}.llir", clang="clang-22", grid=2, args=arguments, check=True)
    np.testing.assert_allclose(out, expected, rtol=1e-6)
