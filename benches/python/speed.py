"""Times the Python package: small launches, a large one, and Triton's interpreter.

Needs wavetank's wheel, Triton and PyTorch. Exits with 1 if a figure misses its limit.
"""

import json
import os
import statistics
import subprocess
import sys
import sysconfig
import time
import timeit
from pathlib import Path

import numpy as np
import torch
from workloads import Launch, create_launches, softmax, vector_add

import wavetank

MAX_CALL_MICROSECONDS = 100
MAX_COMMAND_RATIO = 1.1
MIN_INTERPRETER_RATIO = 10


def measure_seconds(call: Launch, repeat_count: int) -> float:
    """The median, after a call that compiles."""
    call()
    return statistics.median(
        timeit.repeat(call, timer=time.perf_counter, number=1, repeat=repeat_count)
    )


def measure_small_calls() -> bool:
    def print_microseconds(name: str, call: Launch) -> float:
        with wavetank.emulate(mode="fast"):
            microseconds = 1e6 * measure_seconds(call, 2000)
        print(f"{name:36} {microseconds:8.1f} µs")
        return microseconds

    array, total, tensor = np.ones(4096, np.float32), np.zeros(1, np.float32), torch.ones(4096)
    add, code_path = vector_add, Path(__file__).parents[2] / "examples/sum.hsaco"
    calls: dict[str, Launch] = {
        "Triton, 1 workgroup, NumPy": lambda: add[1,](array, array, array, 1024, BLOCK=1024),
        "Triton, 4 workgroups, NumPy": lambda: add[4,](array, array, array, 4096, BLOCK=1024),
        "Triton, 4 workgroups, PyTorch": lambda: add[4,](tensor, tensor, tensor, 4096, BLOCK=1024),
    }
    durations = [print_microseconds(name, call) for name, call in calls.items()]
    print_microseconds(
        "run, which also loads the file",
        lambda: wavetank.run(code_path, grid=1, block=64, args=[array, total], mode="fast"),
    )
    return max(durations) < MAX_CALL_MICROSECONDS


def measure_large_launch() -> bool:
    """The command's time includes starting it and allocating its buffers."""
    row_count = 1 << 15
    x, out = np.ones((2, row_count * 1024), np.float32)
    with wavetank.emulate(mode="fast"):
        compiled = softmax[1,](x, out, 1024, BLOCK=1024)
        seconds = measure_seconds(lambda: softmax[row_count,](x, out, 1024, BLOCK=1024), 5)
    command_line = [f"{sysconfig.get_path('scripts')}/wavetank", "run", "--mode=fast"]
    command_line += [compiled.metadata_group["softmax.hsaco"], f"--grid={row_count}"]
    command_line += [f"--arg=f32x{x.size}:1", f"--arg=f32x{x.size}", "--arg=i32:1024"]
    command_seconds = measure_seconds(
        lambda: subprocess.run(command_line, check=True, stdout=subprocess.DEVNULL), 5
    )
    print(f"\nsoftmax, 32,768 x 1,024: {seconds:.3f} s; the command: {command_seconds:.3f} s")
    return seconds <= MAX_COMMAND_RATIO * command_seconds


def measure_against_interpreter() -> bool:
    environment = os.environ | {"TRITON_INTERPRET": "1"}
    output = subprocess.run(
        [sys.executable, __file__], env=environment, check=True, stdout=subprocess.PIPE
    )
    interpreter_seconds, ratios = json.loads(output.stdout), []
    print(f"\n{'':36} {'wavetank':>11} {'Interpreter':>11}  Ratio")
    with wavetank.emulate(mode="fast") as emulation:
        for name, launch in create_launches(emulation.register).items():
            seconds, reference = measure_seconds(launch, 5), interpreter_seconds[name]
            ratios.append(reference / seconds)
            print(f"{name:36} {1e3 * seconds:8.1f} ms {1e3 * reference:8.1f} ms {ratios[-1]:6.1f}")
    print(f"{'geometric mean':60} {statistics.geometric_mean(ratios):6.1f}")
    return statistics.geometric_mean(ratios) >= MIN_INTERPRETER_RATIO


def main() -> int:
    if os.environ.get("TRITON_INTERPRET") == "1":
        launches = create_launches(lambda tensor: tensor)
        print(json.dumps({name: measure_seconds(launch, 1) for name, launch in launches.items()}))
        return 0
    results = [measure_small_calls(), measure_large_launch(), measure_against_interpreter()]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
