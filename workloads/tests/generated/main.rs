//! Generated kernels, run on the emulator and compared with plain Rust.

mod builder;
mod catalog;
mod random;
mod waits;

use wavetank_emu::{Argument, Buffer, Launch, Mode, Options};
use wavetank_isa::{object::CodeObject, set::WaveSize};
use wavetank_workloads::{Compiled, Machine, Shape};

/// Returns a machine for each variant of spilling, waiting and hazard handling.
fn list_machines() -> Vec<Machine> {
    let targets = ["gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"];
    let iter_wave_sizes = |name: &str| {
        let target = name.parse().unwrap();
        [WaveSize::Wave32, WaveSize::Wave64]
            .into_iter()
            .flat_map(move |wave| Machine::new(target, Some(wave)))
    };
    targets.into_iter().flat_map(iter_wave_sizes).collect()
}

/// Checks the kernel's waits, runs it on `buffers`, and returns the last buffer.
fn run_kernel(compiled: &Compiled, shape: Shape, buffers: &[&[u32]]) -> Vec<u32> {
    let object = CodeObject::parse(&compiled.code_object).unwrap();
    waits::assert_loads_have_waits(&object);
    let mut launch = Launch::new([shape.grid, 1, 1], [shape.block, 1, 1]);
    launch.arguments =
        buffers.iter().map(|words| Argument::from(Buffer::of(words).unwrap())).collect();
    let options =
        Options { mode: Mode::Fast, threads: Some(1.try_into().unwrap()), ..Options::default() };
    let report = wavetank_emu::run(&object, &object.kernels()[0], &mut launch, &options).unwrap();
    assert_eq!(report.findings, []);
    launch.buffer(buffers.len() - 1).unwrap().values().to_vec()
}
