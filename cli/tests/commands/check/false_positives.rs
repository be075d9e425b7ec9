//! Correct kernels have no findings, and their faulty variants are still reported.

use rayon::prelude::*;
use serde_json::Value;
use wavetank_oracle::llvm;

use super::GENERATIONS;
use crate::BuiltKernel;

/// At `-O0` LDS is accessed through flat addresses, and every value passes through scratch. These
/// targets cover both kinds of scratch instruction, both wave sizes and both sets of wait counters.
const UNOPTIMIZED_TARGETS: [&str; 3] = ["gfx803", "gfx942", "gfx1201"];

/// Checks each kernel of `source` against its name. Unless `WAVETANK_ALL_BUILDS` is set, the modes
/// and wave sizes alternate between the builds, and only `UNOPTIMIZED_TARGETS` are built at `-O0`.
fn check_kernels(source: &str) {
    let is_exhaustive = std::env::var_os("WAVETANK_ALL_BUILDS").is_some();
    let mut runs = Vec::new();
    for (index, target) in GENERATIONS.into_iter().chain(["gfx90a"]).enumerate() {
        for (level_index, level) in ["-O0", "-O2"].into_iter().enumerate() {
            let wave_flags = ["-mwavefrontsize64", "-mno-wavefrontsize64"];
            let wave_flags = &wave_flags[..if target.starts_with("gfx1") { 2 } else { 1 }];
            let is_selected = level == "-O2" || UNOPTIMIZED_TARGETS.contains(&target);
            let parity = (index + level_index) % 2;
            for (wave_index, &wave_flag) in wave_flags.iter().enumerate() {
                let modes = ["fast", "timed"];
                if is_exhaustive {
                    runs.push((target, [level, wave_flag], modes.to_vec()));
                } else if is_selected && wave_index == parity % wave_flags.len() {
                    runs.push((target, [level, wave_flag], vec![modes[(index / 2 + parity) % 2]]));
                }
            }
        }
    }
    let mismatches: Vec<_> = runs
        .par_iter()
        .flat_map_iter(|(target, flags, modes)| find_mismatches(source, target, flags, modes))
        .collect();
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

fn find_mismatches(source: &str, target: &str, flags: &[&str], modes: &[&str]) -> Vec<String> {
    // From code object v5, LLVM 22 has gfx8 functions read the flat apertures through a null pointer.
    let version = format!("-mcode-object-version={}", if target == "gfx803" { 4 } else { 6 });
    let all_flags = [flags, &["-std=c++20", &version]].concat();
    let text = format!("{}{source}", include_str!("prelude.h"));
    let built = BuiltKernel::new(llvm::run_clang("c++", target, &text, &all_flags).unwrap());
    let names = source.lines().filter_map(|line| line.strip_prefix("KERNEL(")?.split(')').next());
    let mut mismatches = Vec::new();
    for (name, mode) in names.flat_map(|name| modes.iter().map(move |mode| (name, mode))) {
        let output = built
            .make_command(&format!(
                "check --json --kernel {name} --mode {mode} --grid 1 --block 256 --arg u32x512:iota --arg u32x8192"
            ))
            .output()
            .unwrap();
        let report: Value = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{name}: {}", String::from_utf8_lossy(&output.stderr)));
        let findings = report["findings"].as_array().unwrap();
        let has_expected_kind = |finding: &Value| {
            name.starts_with(&finding["kind"].as_str().unwrap().replace('-', "_"))
        };
        let is_expected = match name.starts_with("correct") {
            true => findings.is_empty(),
            false => findings.iter().any(has_expected_kind),
        };
        if !is_expected {
            let message = findings.first().map(|finding| finding["message"].to_string());
            mismatches.push(format!("{name} on {target} {flags:?}, {mode}: {message:?}"));
        }
    }
    mismatches
}

#[test]
#[ignore = "needs LLVM 22"]
fn compare_swap_loops_and_widened_atomics_are_not_races() {
    check_kernels(include_str!("atomics.cpp"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn flags_and_locks_in_lds_order_waves() {
    check_kernels(include_str!("flags.cpp"));
}

#[test]
#[ignore = "needs LLVM 22"]
fn copied_padding_is_not_undefined() {
    check_kernels(include_str!("padding.cpp"));
}
