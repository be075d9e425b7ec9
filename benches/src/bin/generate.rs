//! Times the generation, allocation, verification and encoding of kernels of increasing size.
//!
//! Each kernel is generated in a new process, as by the command. In one process, the heap allocator
//! would give small kernels recycled memory and large ones fresh pages.

use std::{env, process::Command, time::Instant};

use wavetank_workloads::{Compiled, Error, Kernel, Machine, Workload};

const LIVE_VALUE_COUNT: usize = 100;
/// The operations in each loop.
const LOOP_OPERATION_COUNT: usize = 250;
const SAMPLE_COUNT: usize = 5;
/// Every sample generates this many operations, so that a busy host slows all sizes alike.
const SAMPLE_OPERATION_COUNT: usize = 100_000;

type BoxedError = Box<dyn std::error::Error>;

fn main() -> Result<(), BoxedError> {
    if let [_, operation_count, budget] = &env::args().collect::<Vec<_>>()[..] {
        let start = Instant::now();
        let instruction_count =
            generate_kernel(operation_count.parse()?, budget.parse()?)?.instruction_count;
        print!("{instruction_count} {}", 1e3 * start.elapsed().as_secs_f64());
        return Ok(());
    }
    println!("Operations  Budget  Instructions  Milliseconds");
    for budget in [256, 64] {
        for operation_count in [10_000, SAMPLE_OPERATION_COUNT] {
            let (instruction_count, milliseconds) = measure_generation(operation_count, budget)?;
            println!(
                "{operation_count:>10}  {budget:>6}  {instruction_count:>12}  {milliseconds:>12.1}"
            );
        }
    }
    Ok(())
}

/// Returns the kernel's instruction count, and its milliseconds in the fastest sample.
fn measure_generation(operation_count: usize, budget: usize) -> Result<(usize, f64), BoxedError> {
    let mut child = Command::new(env::current_exe()?);
    child.args([operation_count, budget].map(|value| value.to_string()));
    let (kernel_count, mut instruction_count, mut min_milliseconds) =
        (SAMPLE_OPERATION_COUNT / operation_count, 0, f64::INFINITY);
    for _ in 0..SAMPLE_COUNT {
        let mut total = 0.0;
        for _ in 0..kernel_count {
            let stdout = String::from_utf8(child.output()?.stdout)?;
            let (count, time) = stdout.split_once(' ').ok_or("the kernel was not generated")?;
            instruction_count = count.parse()?;
            total += time.parse::<f64>()?;
        }
        min_milliseconds = min_milliseconds.min(total / kernel_count as f64);
    }
    Ok((instruction_count, min_milliseconds))
}

/// A chain of loops, each of which loads a value and mixes it into many variables.
fn generate_kernel(operation_count: usize, budget: u32) -> Result<Compiled, Error> {
    let k = Kernel::new("long", Machine::new(Workload::default_target(), None)?);
    k.limit_vgprs(budget);
    let (data, id) = (k.buffer::<u32>("data"), k.global_id());
    let vars: Vec<_> = (0..LIVE_VALUE_COUNT as u32).map(|i| k.var(id + i)).collect();
    for first in (0..operation_count).step_by(LOOP_OPERATION_COUNT) {
        k.repeat(2, |iteration| {
            let loaded = data.at(id + iteration).load();
            for step in first..first + LOOP_OPERATION_COUNT {
                let (var, other) =
                    (vars[step % LIVE_VALUE_COUNT], vars[step * 7 % LIVE_VALUE_COUNT]);
                var.set(if step % 2 == 0 { var.get() + loaded } else { var.get() ^ other.get() });
            }
        });
    }
    data.at(id).store(vars.iter().fold(id, |sum, var| sum + var.get()));
    k.compile()
}
