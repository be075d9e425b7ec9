"""Runs a project's Triton tests under emulation, and fails those whose kernels exceed a budget.

A test is emulated if it requests the `wavetank_emulation` fixture or has the `wavetank` marker.
With `--wavetank DEVICE`, every test is, and so is the import of the test modules.
"""

from collections.abc import Generator, Iterator
from contextlib import nullcontext
from typing import Any

import pytest

from ._emulation import Emulation, emulate

FIXTURE_NAME = "wavetank_emulation"
EMULATE_KEYWORDS = ("device", "target", "mode", "check", "threads", "max_instructions", "profile")

emulation_key = pytest.StashKey[Emulation]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("wavetank", "Triton kernels on an emulated AMD GPU")
    group.addoption("--wavetank", metavar="DEVICE", help="emulate every test on DEVICE, as mi300x")
    group.addoption(
        "--wavetank-mode", choices=["fast", "timed"], default="fast", help="default: fast"
    )
    group.addoption("--wavetank-check", action="store_true", help="enable every correctness check")
    budget_help = "limits for each launch, as in 'gemm*:min_occupancy=4,max_spill_bytes=0'"
    group.addoption(
        "--wavetank-budget", action="append", default=[], metavar="BUDGET", help=budget_help
    )
    parser.addini("wavetank_budgets", f"{budget_help}; one on each line", type="linelist")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "wavetank(**options): emulate the test. Takes the arguments of wavetank.emulate, "
        "and budgets such as min_occupancy=4 and max_spill_bytes=0",
    )


def get_default_options(config: pytest.Config) -> dict[str, Any]:
    names = {"device": "wavetank", "mode": "wavetank_mode", "check": "wavetank_check"}
    return {keyword: config.getoption(option) for keyword, option in names.items()}


def read_markers(item: pytest.Item) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns the arguments of `emulate` and the budget. The closest marker takes precedence."""
    budget: dict[str, Any] = {}
    for marker in reversed(list(item.iter_markers("wavetank"))):
        if marker.args:
            raise TypeError(f"the wavetank marker takes only keyword arguments, got {marker.args}")
        budget.update(marker.kwargs)
    options = {keyword: budget.pop(keyword) for keyword in EMULATE_KEYWORDS if keyword in budget}
    return options, budget


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session: pytest.Session) -> Generator[None, object, object]:
    """Covers fixtures with a wider scope than one test."""
    with create_session_emulation(session.config):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_collection(session: pytest.Session) -> Generator[None, object, object]:
    """Test modules often query Triton's driver when they are imported."""
    with create_session_emulation(session.config):
        return (yield)


def create_session_emulation(config: pytest.Config) -> Emulation | nullcontext[None]:
    try:
        is_enabled = config.getoption("wavetank") is not None
        return emulate(**get_default_options(config)) if is_enabled else nullcontext()
    except ValueError as error:
        raise pytest.UsageError(f"--wavetank: {error}") from None


@pytest.fixture(autouse=True, name="_wavetank_marker")
def apply_marker(request: pytest.FixtureRequest) -> None:
    if request.config.getoption("wavetank") or request.node.get_closest_marker("wavetank"):
        request.getfixturevalue(FIXTURE_NAME)


@pytest.fixture(name=FIXTURE_NAME)
def create_emulation(request: pytest.FixtureRequest) -> Iterator[Emulation]:
    """An active `wavetank.Emulation`, whose launches are checked against the test's budgets."""
    options, _ = read_markers(request.node)
    defaults = get_default_options(request.config)
    if "target" in options:
        del defaults["device"]
    with emulate(**defaults | options) as emulation:
        request.node.stash[emulation_key] = emulation
        yield emulation
        del request.node.stash[emulation_key]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, object, object]:
    """Checks the budgets, whose failure in the fixture's teardown would count as an error."""
    result = yield
    if emulation := item.stash.get(emulation_key, None):
        _, budget = read_markers(item)
        budgets = [*item.config.getini("wavetank_budgets"), *item.config.option.wavetank_budget]
        if violations := emulation.find_violations([*budgets, budget] if budget else budgets):
            pytest.fail("\n".join([*violations, "", repr(emulation)]), pytrace=False)
    return result
