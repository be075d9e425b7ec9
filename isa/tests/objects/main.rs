//! Targets, code objects, occupancy and the analyses of machine code.

mod clang;
mod compiler_remarks;
mod descriptor;
mod frame;
mod live_in;
mod liveness;
mod loading;
mod loops;
mod occupancy;

use wavetank_isa::target::Target;

fn target(name: &str) -> Target {
    name.parse().unwrap()
}
