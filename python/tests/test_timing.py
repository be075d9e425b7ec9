"""Modelled time in the autotuner and in `do_bench`."""

import math
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.testing import do_bench

import wavetank
from command import ROOT_DIRECTORY


@triton.jit
def accumulate(total: tl.tensor, counter: tl.tensor, STEP_COUNT: tl.constexpr) -> None:
    tl.atomic_add(counter, 1)
    for _ in range(STEP_COUNT):
        tl.atomic_add(total, 1)


@pytest.mark.parametrize("mode", ["fast", "timed"])
def test_autotuner_selects_the_shortest_modelled_time(mode: Any) -> None:
    configs = [triton.Config({"STEP_COUNT": count}) for count in (40, 2, 20)]
    kernel = triton.autotune(
        configs, key=[], reset_to_zero=["total"], restore_value=["counter"], cache_results=True
    )(accumulate)
    for device in ("mi300x", "mi300a"):
        total, counter = np.zeros(1, np.int32), np.array([10], np.int32)
        with wavetank.emulate(device, mode) as emulation:
            kernel[lambda arguments: (len(arguments["total"]),)](total, counter)
            kernel[(1,)](total, counter)
        assert (kernel.best_config, total[0], counter[0]) == (configs[1], 4, 12)
        assert [report.mode for report in emulation.reports] == ["timed"] * 3 + [mode] * 2
        (tuning,) = emulation.tunings
        assert [trial.report for trial in tuning.trials] == emulation.reports[:3]
        rows = str(tuning).splitlines()[2:]
        assert [row[0] for row in rows] == [" ", "*", " "]
        assert rows[1].endswith(f"{emulation.reports[1].time_us:.2f}")
        assert "STEP_COUNT=20" in emulation._repr_html_()
        assert (kernel.cache, kernel.cache_results) == ({}, True)
    assert not list(Path(os.environ["TRITON_CACHE_DIR"]).glob("*/*.autotune.json"))


@pytest.mark.parametrize("mode", ["fast", "timed"])
def test_do_bench_returns_the_modelled_time_of_one_call(mode: Any) -> None:
    def launch() -> None:
        accumulate[(1,)](total, total, STEP_COUNT=2)

    total = np.zeros(1, np.int32)
    with wavetank.emulate() as reference:
        launch()
    expected_ms = (reference.reports[0].time_us or math.nan) / 1000
    with wavetank.emulate(mode=mode) as emulation:
        assert do_bench(launch) == pytest.approx(expected_ms)
        assert len(emulation.reports) < 10
        assert do_bench(launch, quantiles=[0.2, 0.8]) == pytest.approx([expected_ms] * 2)
        assert math.isnan(do_bench(lambda: None))
        launch()
    assert emulation.reports[-1].mode == mode


def test_documented_example_prints_the_documented_table() -> None:
    example = ROOT_DIRECTORY / "examples/triton/fix_spills.py"
    output = subprocess.run([sys.executable, example], capture_output=True, text=True, check=True)
    page = (ROOT_DIRECTORY / "docs/triton.md").read_text()
    assert f"```text\n{output.stdout}```" in page
    assert example.read_text().partition("import wavetank\n\n\n")[2] in page
