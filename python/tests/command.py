"""Runs the `wavetank` command that the wheel installs."""

import json
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

ROOT_DIRECTORY = Path(__file__).resolve().parents[2]
SUM_PATH = ROOT_DIRECTORY / "examples/sum.hsaco"


def run_command(*arguments: object, exit_code: int = 0) -> subprocess.CompletedProcess[str]:
    command_line = [f"{sysconfig.get_path('scripts')}/wavetank", *map(str, arguments)]
    process = subprocess.run(command_line, capture_output=True, text=True, timeout=120)
    assert process.returncode == exit_code, process.stderr
    return process


def read_json(*arguments: object) -> Any:
    return json.loads(run_command(*arguments, "--json").stdout)
