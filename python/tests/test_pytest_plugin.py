"""The pytest plugin, on small projects."""

from pathlib import Path

import pytest

PRELUDE = f"""
import sys
sys.path.append({str(Path(__file__).parent)!r})
import numpy as np, pytest, triton
from kernels import vector_add

def add():
    values = np.ones(64, np.float32)
    vector_add[(1,)](values, values, values, 64, BLOCK=64)
    assert (values == 2).all()
"""


def test_fixture_and_marker_emulate_with_budgets(pytester: pytest.Pytester) -> None:
    pytester.makepyfile(f"""{PRELUDE}
def test_fixture(wavetank_emulation):
    add()
    assert wavetank_emulation.reports[0].device == "mi300x"

@pytest.mark.wavetank(device="mi300a", max_spill_bytes=0, min_occupancy=8)
def test_within_budget(): add()

@pytest.mark.wavetank(min_occupancy=9)
def test_over_budget(): add()

@pytest.mark.wavetank(kernel="other*", min_occupancy=9)
def test_other_kernel(): add()

def test_not_emulated():
    assert triton.runtime.driver._active is None
""")
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=4, failed=1)
    result.stdout.fnmatch_lines(
        ["*test_over_budget*", "vector_add on gfx942: min_occupancy: 8 is*"]
    )


def test_option_emulates_an_unmodified_project(pytester: pytest.Pytester) -> None:
    pytester.makeini("[pytest]\nwavetank_budgets = vector*:max_vgprs=1")
    pytester.makepyfile(f"""{PRELUDE}
TARGET = triton.runtime.driver.active.get_current_target()

@pytest.fixture(scope="module")
def launched(): add()

def test_target(launched): assert TARGET.arch == "gfx90a"

@pytest.mark.parametrize("index", [0, 1])
def test_over_budget(index): add()
""")
    result = pytester.runpytest_subprocess("--wavetank=mi210")
    result.assert_outcomes(passed=1, failed=2)
    result.stdout.fnmatch_lines(["vector_add on gfx90a: max_vgprs:*"])
