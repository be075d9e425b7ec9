"""The package's functions against the commands."""

import html
import pickle
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import wavetank
from command import SUM_PATH, read_json, run_command
from wavetank import _options

SUM_LAUNCH = [SUM_PATH, "--grid=1", "--block=64", "--arg=f32x64:1", "--arg=f32x1"]

CALLS: list[tuple[Callable[[], Any], list[object]]] = [
    (
        lambda: wavetank.run(
            SUM_PATH, grid=1, block=(64,), args=[np.ones(64, "f4"), np.zeros(1, "f4")]
        ),
        ["run", *SUM_LAUNCH],
    ),
    (
        lambda: wavetank.run("spill", set={"budget": 40}, grid=1, profile=True, top=2, check=True),
        ["check", "spill", "--set=budget=40", "--grid=1", "--profile", "--top=2"],
    ),
    (
        lambda: wavetank.inspect(SUM_PATH, sort="vgprs", budget={"max_vgprs": 256}),
        ["inspect", SUM_PATH, "--sort=vgprs", "--budget=max_vgprs=256"],
    ),
    (
        lambda: wavetank.occupancy(target="gfx942", vgprs=160, block=256, lds=32768),
        ["occupancy", "--target=gfx942", "--vgprs=160", "--block=256", "--lds=32768"],
    ),
    (
        lambda: wavetank.sweep("spill", grid=1, waves=[4, 8], devices=["mi210"], margin=2.5),
        ["sweep", "spill", "--grid=1", "--waves=4,8", "--devices=mi210", "--margin=2.5"],
    ),
    (
        lambda: wavetank.compare("spill", "spill", grid=1, set_b={"budget": 40}),
        ["compare", "spill", "spill", "--grid=1", "--set-b=budget=40"],
    ),
    (lambda: wavetank.compare(SUM_PATH, SUM_PATH), ["compare", SUM_PATH, SUM_PATH]),
]


@pytest.mark.parametrize(("call", "command_line"), CALLS)
def test_report_is_that_of_the_command(call: Callable[[], Any], command_line: list[object]) -> None:
    report = call()
    assert report.to_dict() == read_json(*command_line)
    assert str(report) == run_command(*command_line).stdout.rstrip("\n")
    copy = pickle.loads(pickle.dumps(report))
    assert (copy, str(copy), copy._repr_html_()) == (report, str(report), report._repr_html_())


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("run", _options.RunOptions),
        ("inspect", _options.InspectOptions),
        ("occupancy", _options.OccupancyOptions),
        ("sweep", _options.SweepOptions),
        ("compare", _options.CompareOptions),
    ],
)
def test_each_option_is_a_keyword_argument(command: str, options: Any) -> None:
    names = re.findall(r"^ +(?:-\w, )?--([\w-]+)", run_command(command, "-h").stdout, re.MULTILINE)
    formats = {"help", "json", "csv", "remarks", "yaml", "table"}
    expected = {"args" if name == "arg" else name.replace("-", "_") for name in names} - formats
    assert set(options.__annotations__) - {"check", "clang_flags"} == expected
    inputs = ["missing"] * {"occupancy": 0, "compare": 2}.get(command, 1)
    with pytest.raises(ValueError, match=r"missing|name the chip"):
        getattr(wavetank, command)(*inputs, **dict.fromkeys(options.__annotations__))


def test_attributes_are_typed_records() -> None:
    report = wavetank.run(SUM_PATH, grid=1, block=64, args=["f32x64:1", "f32x1"], mode="fast")
    assert report.cas.attempts == 64 * 65 // 2
    assert isinstance(report.cas.loops[0], wavetank.records.CasLoop)
    assert (report.cycles, report.profile, report.breaches) == (None, None, [])
    assert "occupancy" in dir(report)
    assert not hasattr(report, "ocupancy")
    assert "<svg" in html.unescape(report._repr_html_())
    rows = wavetank.occupancy(target="gfx90a", table="vgprs").rows
    assert rows == read_json("occupancy", "--target=gfx90a", "--table")


def test_broken_budget_fails_the_report() -> None:
    inspection = wavetank.inspect(SUM_PATH, budget="s*:max_vgprs=1")
    assert inspection.has_failed
    assert [violation.rule for violation in inspection.breaches or []] == ["max_vgprs"]


def test_sweep_and_compare_leave_arrays_unchanged(tmp_path: Path) -> None:
    total = np.zeros(1, np.float32)
    options: Any = {"grid": 1, "block": 64, "args": [np.ones(64, np.float32), total]}
    sweep = wavetank.sweep(SUM_PATH, waves=[1, 2], html=tmp_path / "sweep.html", **options)
    assert [point.outputs.verdict for point in sweep.points] == ["same", "same"]
    assert "<svg" in (tmp_path / "sweep.html").read_text()
    comparison = wavetank.compare(SUM_PATH, SUM_PATH, **options)
    assert isinstance(comparison, wavetank.RunComparison)
    assert (comparison.outputs.verdict, total[0]) == ("same", 0)


def test_output_never_replaces_the_input(tmp_path: Path) -> None:
    path = shutil.copy(SUM_PATH, tmp_path)
    with pytest.raises(ValueError, match="would overwrite the input"):
        wavetank.run(path, grid=1, block=64, args=["f32x64", "f32x1"], html=path)
    assert Path(path).read_bytes() == SUM_PATH.read_bytes()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"gird": 1}, TypeError, "unexpected keyword argument 'gird'"),
        ({"grid": 0}, ValueError, "grid: invalid value"),
        ({"grid": (1, 1, 1, 1)}, ValueError, "grid: invalid value"),
        ({"grid": object()}, TypeError, "grid: expected a number"),
        ({"lds": -1}, ValueError, "lds"),
        ({"threads": 0}, ValueError, "threads"),
        ({"mode": "slow"}, ValueError, "timed"),
        ({"device": "h100"}, ValueError, "mi300x"),
        ({"args": np.zeros(3)}, TypeError, "a list or a tuple"),
        ({"set": [1]}, TypeError, "set"),
        ({"set": {"tile": 1}}, ValueError, "tile"),
    ],
)
def test_invalid_option_is_rejected(options: Any, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        wavetank.run("spill", **options)


def test_installed_command_runs_a_hip_program(tmp_path: Path) -> None:
    source = tmp_path / "program.hip"
    source.write_text("""
        #include <hip/hip_runtime.h>
        __global__ void store(int *out) { *out = 42; }
        int main() {
            int *out;
            if (hipMallocManaged(&out, sizeof *out) != hipSuccess) return 1;
            store<<<1, 1>>>(out);
            return hipDeviceSynchronize() == hipSuccess ? *out : 1;
        }""")
    assert "store" in run_command("exec", "--", source, exit_code=42).stderr
