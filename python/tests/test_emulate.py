"""Launches inside `emulate`: arguments, faults, and Triton's state."""

import gc
import inspect
import pickle
import signal
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import kernels
import wavetank


@triton.jit
def copy_strided(source: tl.tensor, stride: tl.tensor, out: tl.tensor, BLOCK: tl.constexpr) -> None:
    index = tl.arange(0, BLOCK)
    tl.store(out + index, tl.load(source + index * stride))


@triton.jit
def store_scalars(
    out: tl.tensor, values: tl.tensor, optional: tl.tensor, half: tl.float16, wide: tl.float64
) -> None:
    for index in tl.static_range(len(values)):
        tl.store(out + index, values[index])
    tl.store(out + 4, half)
    tl.store(out + 5, wide)
    if optional is not None:
        tl.store(out + 6, tl.load(optional.pointer) + optional.addend)


@triton.jit
def load_indirect(table: tl.tensor, out: tl.tensor) -> None:
    tl.store(out, tl.load(tl.load(table).to(tl.pointer_type(tl.int32)) + 1))


@triton.jit
def count_steps(state: tl.tensor, step_count: int) -> None:
    tl.store(state + 1, 1)
    for _ in range(step_count):
        tl.atomic_add(state, 1)


class Operand(NamedTuple):
    pointer: Any
    addend: int


def test_specialization_is_that_of_a_gpu() -> None:
    values, out = np.arange(65, dtype=np.float32), np.zeros(64, np.float32)
    with wavetank.emulate(mode="fast"):
        aligned = copy_strided[(1,)](values, 1, out, BLOCK=64)
        offset = copy_strided[(1,)](values[1:], 1, out=out, BLOCK=64)
    attributes = [["tt.divisibility", 16], ["tt.pointer_range", 32]]
    assert (aligned.src.attrs[0,], offset.src.attrs[0,]) == (attributes, attributes[1:])
    assert aligned.src.signature["stride"] == "constexpr"
    assert aligned.metadata.target.arch == "gfx942"
    assert out.tolist() == values[1:].tolist()


@pytest.mark.parametrize(
    "source",
    [
        np.arange(24, dtype=np.float32)[::3],
        np.arange(24, dtype=np.float32)[::-3],
        np.broadcast_to(np.float32(7), 8),
        np.arange(8).astype(ml_dtypes.float8_e4m3fnuz),
        np.arange(8).astype(ml_dtypes.float8_e4m3fn),
    ],
)
def test_view_is_read_through_its_stride(source: Any) -> None:
    out = np.zeros(8, np.float32)
    with wavetank.emulate(mode="fast"):
        copy_strided[(1,)](source, source.strides[0] // source.itemsize, out, BLOCK=8)
    assert out.tolist() == source.astype(np.float32).tolist()


def test_scalars_tuples_and_none_are_passed() -> None:
    out, values = np.zeros(7), (True, -(2**40), np.int16(-3), 0.5)
    with wavetank.emulate(mode="fast"):
        store_scalars[(1,)](out, values, None, 1.5, 0.1)
        assert out.tolist() == [*values, 1.5, 0.1, 0]
        store_scalars[(1,)](out, values, Operand(np.array([30]), 4), 1.5, 0.1)
    assert out[6] == 34


def test_tensor_descriptor_is_decomposed() -> None:
    @triton.jit
    def copy_tile(source: tl.tensor, destination: tl.tensor) -> None:
        destination.store([0, 0], source.load([8, 0]))

    source, out = np.arange(12 * 16, dtype=np.float32).reshape(12, 16), np.ones((8, 16), np.float32)
    descriptors = [TensorDescriptor.from_tensor(wavetank.Tensor(x), [8, 16]) for x in (source, out)]
    with wavetank.emulate(mode="fast"):
        copy_tile[(1,)](*descriptors)
    assert out.tolist() == [*source[8:].tolist(), *[[0] * 16] * 4]


def test_stored_pointer_needs_a_registered_array() -> None:
    values, out = np.array([5, 6], np.int32), np.zeros(1, np.int32)
    table = np.array([values.ctypes.data])
    with wavetank.emulate() as emulation:
        with pytest.raises(wavetank.KernelFault):
            load_indirect[(1,)](table, out)
        emulation.register(values)
        load_indirect[(1,)](table, out)
        load_indirect[(1,)](table, out)
    assert out[0] == 6
    assert emulation.reports[1] == emulation.reports[2]
    reference = weakref.ref(values)
    del values
    gc.collect()
    assert reference() is None


def test_store_past_the_end_names_the_line_and_the_parameter() -> None:
    values, memory = np.ones(64, np.float32), np.zeros(64, np.float32)
    with wavetank.emulate(mode="fast") as emulation:
        with pytest.raises(wavetank.KernelFault) as raised:
            copy_strided[(1,)](values, 1, memory[:60], BLOCK=64)
        assert not memory[60:].any()
        copy_strided[(1,)](values, 1, memory, BLOCK=64)
    fault = pickle.loads(pickle.dumps(raised.value))
    store_line = inspect.getsourcelines(copy_strided.fn)[1] + 3
    assert (fault.kind, fault.file, fault.line) == ("out-of-bounds", __file__, store_line)
    assert "(out)" in str(fault)
    assert "tl.store(out + index" in str(fault)
    assert [report.has_failed for report in emulation.reports] == [True, False]


def test_device_print_and_assert_reach_python(capsys: pytest.CaptureFixture[str]) -> None:
    @triton.jit(debug=True)
    def check_positive(value: int) -> None:
        tl.device_print("value", value)
        tl.device_assert(value > 0, "not positive")

    with wavetank.emulate(mode="fast"):
        check_positive[(1,)](1234, num_warps=1)
        assert "value: 1234" in capsys.readouterr().out
        with pytest.raises(wavetank.KernelFault, match="not positive") as raised:
            check_positive[(1,)](-1234, num_warps=1)
    assert raised.value.line == inspect.getsourcelines(check_positive.fn)[1] + 3


def test_invalid_launches_are_rejected() -> None:
    values = np.ones(64, np.float32)
    with wavetank.emulate(mode="fast") as emulation:
        copy_strided[(0,)](values, 1, values, BLOCK=64)
        with pytest.raises(ValueError, match="grid"):
            copy_strided[(-1,)](values, 1, values, BLOCK=64)
        with pytest.raises(TypeError, match="complex64"):
            copy_strided[(1,)](values.astype(np.complex64), 1, values, BLOCK=64)
        with pytest.raises(TypeError, match="expected an array"):
            emulation.register([1])
    assert emulation.reports == []
    with pytest.raises(ValueError, match="gfx90a"):
        wavetank.emulate(device="mi300x", target="gfx90a")


def test_exit_restores_triton_after_an_exception() -> None:
    def capture_state() -> list[dict[str, object]]:
        owners = [triton.JITFunction, triton.runtime.Autotuner, triton.compiler.CompiledKernel]
        return [dict(vars(owner)) for owner in [triton.runtime.driver, *owners]]

    values, state = np.ones(64, np.float32), capture_state()
    with pytest.raises(KeyError), wavetank.emulate():
        compiled = copy_strided[(1,)](values, 1, values, BLOCK=64)
        raise KeyError
    assert capture_state() == state
    assert compiled.module is None


def test_unusable_triton_is_rejected_by_name(monkeypatch: pytest.MonkeyPatch) -> None:
    with triton.knobs.runtime.scope():
        triton.knobs.runtime.interpret = True
        with pytest.raises(RuntimeError, match="TRITON_INTERPRET"), wavetank.emulate():
            pass
    monkeypatch.setattr(triton, "__version__", "3.2.0+git1")
    with pytest.raises(NotImplementedError, match=r"Triton 3\.2\.0"), wavetank.emulate():
        pass


def test_nested_and_concurrent_emulations_keep_their_launches() -> None:
    def launch() -> None:
        values = np.ones(64, np.float32)
        kernels.vector_add[(1,)](values, values, values, 64, BLOCK=64)
        assert (values == 2).all()

    def launch_on(device: str) -> list[str]:
        with wavetank.emulate(device) as emulation:
            barrier.wait(60)
            launch()
            barrier.wait(60)
        return [report.device for report in emulation.reports]

    barrier = threading.Barrier(2)
    with wavetank.emulate("mi300x") as outer, ThreadPoolExecutor(2) as pool:
        launch()
        with wavetank.emulate("mi210") as inner:
            launch()
        assert list(pool.map(launch_on, ["mi210", "mi300a"])) == [["mi210"], ["mi300a"]]
        for future in [pool.submit(launch) for _ in range(8)]:
            future.result()
    assert (len(outer.reports), len(inner.reports)) == (9, 1)


INTERRUPT_SCRIPT = """
import os, signal, threading, time
import numpy as np, wavetank
from test_emulate import count_steps

def interrupt_launch(state):
    while not state[1]:
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)

def expect_interrupt(launch):
    state = np.zeros(2, np.int64)
    threading.Thread(target=interrupt_launch, args=[state], daemon=True).start()
    try:
        launch(state)
    except KeyboardInterrupt:
        print("interrupted")

signal.signal(signal.SIGINT, signal.default_int_handler)
for mode in "fast", "timed":
    with wavetank.emulate(mode=mode):
        expect_interrupt(lambda state: count_steps[(2,)](state, 2**30))
        compiled = count_steps[(1,)](np.zeros(2, np.int64), 16)
    path = compiled.metadata_group["count_steps.hsaco"]
    expect_interrupt(lambda state: wavetank.run(path, grid=2, args=[state, 2**30], mode=mode))
os.kill(os.getpid(), signal.SIGINT)
time.sleep(60)
"""


def test_launch_releases_the_gil_and_ends_on_sigint(
    request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch
) -> None:
    # A compilation, unlike a cache hit, installs LLVM's signal handlers.
    monkeypatch.setenv("TRITON_ALWAYS_COMPILE", "1")
    command_line = [sys.executable, "-c", INTERRUPT_SCRIPT]
    process = subprocess.run(
        command_line, cwd=request.path.parent, capture_output=True, text=True, timeout=120
    )
    assert (process.stdout, process.returncode) == ("interrupted\n" * 4, -signal.SIGINT)
    assert "Exception ignored" not in process.stderr
