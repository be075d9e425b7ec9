"""A PEP 517 backend: maturin, with the `wavetank` command and the reports' classes added.

maturin packages either an extension module or a binary. The command must be the real executable,
because `wavetank exec` loads that file into programs as their HIP runtime.
"""

import argparse
import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from typing import Any

import maturin

from generate_records import PROJECT_DIRECTORY, write_records

Settings = Mapping[str, Any] | None

SCRIPT_DIRECTORY = PROJECT_DIRECTORY / "wavetank.data/scripts"

os.environ["MATURIN_NO_MISSING_BUILD_BACKEND_WARNING"] = "1"


def build_command(config_settings: Settings) -> None:
    """Builds with maturin's profile and features, so that the emulator is compiled once."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--profile", default="release")
    parser.add_argument("--features", default="command")
    parser.add_argument("--target")
    parser.add_argument("--target-dir")
    options, _ = parser.parse_known_args(maturin.get_maturin_pep517_args(config_settings))
    command = ["cargo", "build", "--locked", "--message-format=json-render-diagnostics"]
    command += ["-p", "wavetank-python", "-p", "wavetank", "--bin", "wavetank"]
    command += [
        f"--{name.replace('_', '-')}={value}" for name, value in vars(options).items() if value
    ]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    (executable,) = filter(
        None, (json.loads(line).get("executable") for line in output.splitlines())
    )
    SCRIPT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    shutil.copy(executable, SCRIPT_DIRECTORY)


def build_wheel(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    write_records()
    build_command(config_settings)
    return maturin.build_wheel(wheel_directory, config_settings, metadata_directory)


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    write_records()
    build_command(config_settings)
    return maturin.build_editable(wheel_directory, config_settings, metadata_directory)


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings = None
) -> str:
    """Without this hook, pip would build the wheel only to read its metadata."""
    SCRIPT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    return maturin.prepare_metadata_for_build_wheel(metadata_directory, config_settings)


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel
