//! PyO3 enables `syn`'s feature `visit-mut`. With the same dependency here, `cargo test` and the
//! wheel that `.ci/test-wheel` builds have equal derive macros, and share one build of the emulator.

use syn as _;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
