//! Faults injected into clang's output are reported with the right kind, and correct code has no
//! findings.

mod dynamic_lds;
mod false_positives;

use rayon::prelude::*;
use serde_json::Value;
use wavetank_oracle::{case::Case, llvm};

use crate::conformance::{Variant, load_case};
use crate::findings::expect_finding;
use crate::{BuiltKernel, CommandExt, assert_contains_all, make_cli_command};

const GENERATIONS: [&str; 6] = ["gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201"];

/// A kernel as clang's assembly, one instruction or directive to a line.
struct Listing {
    target: &'static str,
    case: Case,
    lines: Vec<String>,
}

impl Listing {
    fn new(target: &'static str, name: &str, variant: Variant) -> Self {
        let case = load_case(name);
        let text = String::from_utf8(variant.build(target, &case.source, &["-S"])).unwrap();
        Self {
            target,
            case,
            lines: text.lines().map(|line| line.trim_start_matches('\t').to_owned()).collect(),
        }
    }

    fn find_line_indices(&self, predicate: impl Fn(&str) -> bool) -> Vec<usize> {
        let indices: Vec<_> =
            (0..self.lines.len()).filter(|&index| predicate(&self.lines[index])).collect();
        assert!(!indices.is_empty(), "{} has no such line on {}", self.case.name, self.target);
        indices
    }

    /// Applies `mutate` to the lines, checks the kernel and returns its findings.
    fn collect_findings(&self, mutate: impl FnOnce(&mut [String])) -> Vec<Value> {
        let mut lines = self.lines.clone();
        mutate(&mut lines);
        let built = BuiltKernel::new(llvm::assemble(self.target, &lines.join("\n"), &[]));
        let output = built
            .make_command("check --json")
            .args(self.case.write_inputs_and_list_options(built.0.path()))
            .output()
            .unwrap();
        let report: Value = serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
        let findings = report["findings"].as_array().unwrap().clone();
        assert_eq!(output.status.code(), Some(i32::from(!findings.is_empty())));
        findings
    }

    #[track_caller]
    fn expect_finding_kind(&self, kind: &str, mutate: impl FnOnce(&mut [String])) -> Value {
        let findings = self.collect_findings(mutate);
        let finding = findings.iter().find(|finding| finding["kind"] == kind);
        finding
            .unwrap_or_else(|| panic!("no {kind} on {}: {:?}", self.target, findings.first()))
            .clone()
    }
}

fn for_each_target(
    targets: &[&'static str],
    name: &str,
    variant: Variant,
    test: impl Fn(Listing) + Sync,
) {
    targets.par_iter().for_each(|target| test(Listing::new(target, name, variant)));
}

fn compile_kernel(target: &str, source: &str) -> BuiltKernel {
    BuiltKernel::new(Variant::Optimized.build(target, source, &[]))
}

fn is_spill(line: &str) -> bool {
    line.contains("Folded Spill") && line.contains("_store_")
}

#[test]
#[ignore = "needs LLVM 22"]
fn unscaled_soffset_is_reported_with_the_scaled_value() {
    for_each_target(
        &["gfx803", "gfx900", "gfx906", "gfx1030"],
        "far_spill",
        Variant::Unoptimized,
        |listing| {
            let lane_count = if listing.target == "gfx1030" { 32 } else { 64 };
            let parse_scaled_offset = |line: &str| {
                let (head, value) = line
                    .rsplit_once(", 0x")
                    .filter(|_| line.starts_with("s_mov_b32") || line.starts_with("s_add_i32"))?;
                Some((head.to_owned(), u32::from_str_radix(value, 16).ok()?))
            };
            let large_offsets: Vec<_> = listing
                .find_line_indices(is_spill)
                .into_iter()
                .filter_map(|index| {
                    Some((index - 1, parse_scaled_offset(&listing.lines[index - 1])?))
                })
                .collect();
            let finding = listing.expect_finding_kind("scratch-cross-lane", |lines| {
                large_offsets.iter().for_each(|(index, (head, value))| {
                    lines[*index] = format!("{head}, {}", value / lane_count)
                });
            });
            let message = finding["message"].as_str().unwrap();
            assert!(
                large_offsets
                    .iter()
                    .any(|(_, (_, value))| message.ends_with(&format!(" {value:#x}"))),
                "{message}"
            );
        },
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn removed_spill_is_reported_as_undefined_value() {
    for_each_target(&GENERATIONS, "far_spill", Variant::VgprLimited, |listing| {
        let index = listing.find_line_indices(is_spill)[0];
        let finding = listing.expect_finding_kind("undefined-value", |lines| lines[index].clear());
        assert_contains_all(
            finding["message"].as_str().unwrap(),
            &["of scratch, which nothing wrote"],
        );
        assert!(finding["related"][0]["instruction"].as_str().unwrap().contains("_load_"));
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn spill_under_partial_exec_is_reported() {
    for_each_target(&GENERATIONS, "far_spill", Variant::VgprLimited, |listing| {
        let index = listing.find_line_indices(is_spill)[0];
        let finding = listing.expect_finding_kind("undefined-value", |lines| {
            lines[index] =
                format!("s_mov_b32 exec_lo, 0xffff\n{}\ns_mov_b32 exec_lo, -1", lines[index]);
        });
        assert_contains_all(finding["message"].as_str().unwrap(), &["narrower EXEC"]);
        assert_eq!(finding["lane"], 16);
        assert!(finding["related"][1]["instruction"].as_str().unwrap().contains("_store_"));
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn removed_wait_is_reported_for_each_counter() {
    for_each_target(&GENERATIONS, "tiled_matmul", Variant::Optimized, |listing| {
        let counters: &[&str] = if listing.target == "gfx1201" {
            &["loadcnt", "dscnt", "kmcnt"]
        } else {
            &["vmcnt", "lgkmcnt"]
        };
        for counter in counters {
            let waits = listing
                .find_line_indices(|line| line.starts_with("s_wait") && line.contains(counter));
            let finding = listing.expect_finding_kind("missing-wait", |lines| {
                waits.iter().for_each(|&index| lines[index].clear())
            });
            assert!(finding["related"][0]["pc"].as_u64() < finding["pc"].as_u64());
        }
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn removed_barrier_is_reported_as_a_race() {
    for_each_target(&GENERATIONS, "tiled_matmul", Variant::Optimized, |listing| {
        let barriers = listing.find_line_indices(|line| line.starts_with("s_barrier"));
        // The remaining barriers are in an uncalled copy of the kernel.
        for barrier in barriers.chunks(if listing.target == "gfx1201" { 2 } else { 1 }).take(2) {
            let finding = listing.expect_finding_kind("lds-race", |lines| {
                barrier.iter().for_each(|&index| lines[index].clear())
            });
            assert!(finding["related"][0]["instruction"].as_str().unwrap().starts_with("ds_"));
        }
    });
}

#[test]
#[ignore = "needs LLVM 22"]
fn undersized_allocations_are_reported() {
    let set_directive = |listing: &Listing, kind, directive: &str, value: u32| {
        let index = listing.find_line_indices(|line| line.starts_with(directive))[0];
        listing.expect_finding_kind(kind, |lines| lines[index] = format!("{directive} {value}"))
    };
    for_each_target(
        &["gfx803", "gfx900", "gfx1030", "gfx1201"],
        "far_spill",
        Variant::Optimized,
        |listing| {
            set_directive(&listing, "register-out-of-range", ".amdhsa_next_free_vgpr", 16);
        },
    );
    for_each_target(&GENERATIONS, "calls", Variant::Optimized, |listing| {
        let finding =
            set_directive(&listing, "scratch-overflow", ".amdhsa_private_segment_fixed_size", 400);
        assert_contains_all(finding["related"][0]["role"].as_str().unwrap(), &["test calls stir"]);
    });
    for_each_target(&GENERATIONS, "tiled_matmul", Variant::Optimized, |listing| {
        set_directive(&listing, "lds-out-of-bounds", ".amdhsa_group_segment_fixed_size", 2048);
    });
}

#[test]
fn faulty_sources_are_reported_and_corrected_sources_pass() {
    let cases = [
        (
            "local uint t[64]; t[l & 31] = l; barrier(1); out[l] = t[l & MASK];",
            "31",
            "63",
            "undefined-value",
        ),
        (
            "local uint t[128]; t[l] = l; barrier(1); out[l] = t[l + MASK];",
            "0",
            "out[0] + 1",
            "lds-out-of-bounds",
        ),
        (
            "local uint t[128]; t[l] = l; out[l] = ((volatile local uint *)t)[l ^ MASK];",
            "1",
            "64",
            "lds-race",
        ),
        (
            "volatile uint t[8]; t[0] = l; t[1] = 2; out[l] = t[l & MASK];",
            "1",
            "3",
            "undefined-value",
        ),
    ];
    for (body, correct, faulty, kind) in cases {
        let check = |mask| {
            let source = format!(
                "#define MASK {mask}\nkernel void test(global uint *out) {{ uint l = get_local_id(0); {body} }}"
            );
            BuiltKernel::from_opencl("gfx90a", &source)
        };
        let block = if body.contains("t[64]") { 64 } else { 128 };
        let arguments = format!("check --grid 1 --block {block} --arg u32x128");
        check(correct).make_command(&arguments).expect_success();
        let report = check(faulty).make_command(&arguments).expect_check_failure();
        assert_contains_all(&report, &[&format!("{kind}: ")]);
    }
}

/// By the last workgroup the code is JIT-compiled, and earlier workgroups have written the same
/// LDS.
#[test]
fn violation_in_only_the_last_workgroup_is_reported() {
    let bodies = [
        "if (!last) t[l] = l; barrier(1); out[l] = t[l ^ 1] * 3 + l;",
        "if (!last) array[1] = l; t[l] = array[1] * 3 + l; barrier(1); out[l] = t[l ^ 1];",
        "if (last) *(local volatile uchar *)&t[l] = 1; else t[l] = l; barrier(1); out[t[l] >> 26] = l;",
    ];
    for body in bodies {
        let built = BuiltKernel::from_opencl(
            "gfx90a",
            &format!(
                "kernel void test(global uint *out) {{ local volatile uint t[64]; volatile uint array[2];
                 uint l = get_local_id(0), last = get_group_id(0) == 999; {body} }}"
            ),
        );
        let check = |grid| {
            built.make_command(&format!("check --grid {grid} --block 64 --arg u32x64 --threads 1"))
        };
        check(999).expect_success();
        assert_contains_all(
            &check(1000).expect_check_failure(),
            &["undefined-value: ", "workgroup 999"],
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn hang_report_names_the_wait_condition_of_each_wave() {
    let cases = [
        ("while (!flag[1]) {}", vec!["polls offset 4 of argument 0"]),
        ("while (atomic_cmpxchg(flag, 0, 1)) {}", vec!["polls offset 0 of argument 0"]),
        (
            "if (l >= 64) while (!flag[0]) {} barrier(1); flag[0] = 1;",
            vec!["polls offset 0", "waits at a barrier"],
        ),
        (
            "volatile local uint go; go = 0; barrier(1); while (!go) {}",
            vec!["polls offset 0 of LDS"],
        ),
        ("uint n = 0; while (!flag[0]) n++; flag[1] = n;", vec!["polls offset 0"]),
    ];
    cases.par_iter().for_each(|(body, waits)| {
        let built = compile_kernel("gfx90a", &format!("kernel void test(volatile global uint *flag) {{ uint l = get_local_id(0); {body} }}"));
        for mode in ["fast --threads 1", "fast --threads 2", "timed"] {
            let finding = expect_finding(&mut built.make_command(&format!("run --grid 3 --block 128 --arg u32x2 --mode {mode}")));
            assert_eq!(finding["kind"], "hang");
            assert_contains_all(&finding["related"].to_string(), waits);
        }
    });
}

#[test]
fn grid_barrier_hangs_only_if_the_grid_is_not_resident() {
    let built = BuiltKernel::from_opencl(
        "gfx900",
        "kernel void test(volatile global uint *arrived) {
           if (get_local_id(0) == 0) { atomic_inc(arrived); while (*arrived < get_num_groups(0)) {} }
           barrier(3);
         }",
    );
    // An MI25 has 64 compute units, and each has LDS for one of these.
    let launch = |grid: u32, mode: &str| {
        built.make_command(&format!(
            "run --grid {grid} --block 128 --lds 65536 --arg u32x1 --threads 1 --mode {mode}"
        ))
    };
    for mode in ["fast", "timed"] {
        launch(64, mode).expect_success();
        assert_eq!(expect_finding(&mut launch(65, mode))["kind"], "hang");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn long_running_and_polling_kernels_are_not_reported_as_hangs() {
    let built = compile_kernel(
        "gfx90a",
        "kernel void test(volatile global uint *flag, uint rounds) {
           uint g = get_group_id(0), sum = 0;
           if (g + 1 == get_num_groups(0)) for (uint k = 0; k < rounds; k++) sum += flag[7] + 1;
           else while (!(sum = flag[g + 1])) {}
           flag[g] = sum;
         }",
    );
    for mode in ["fast --threads 1", "fast --threads 2"] {
        built
            .make_command(&format!(
                "run --grid 4 --block 1 --arg u32x8 --arg u32:300000 --save 0=flag --mode {mode}"
            ))
            .expect_success();
        assert_eq!(built.read_dwords("flag")[..4], [300_000; 4]);
    }
}

#[test]
fn atomic_on_the_last_halfword_of_a_buffer_is_in_bounds() {
    let built = BuiltKernel::from_opencl(
        "gfx90a",
        "kernel void test(global ushort *bins, uint at) { __atomic_fetch_add(bins + at, 1, __ATOMIC_RELAXED); }",
    );
    built
        .make_command("check --grid 1 --block 64 --arg u16x3 --arg u32:2 --save 0=bins")
        .expect_success();
    assert_eq!(std::fs::read(built.0.path().join("bins")).unwrap(), [0, 0, 0, 0, 64, 0]);
    assert_eq!(
        expect_finding(
            &mut built.make_command("check --grid 1 --block 64 --arg u16x3 --arg u32:4")
        )["kind"],
        "out-of-bounds"
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn load_into_lds_requires_a_wait() {
    for (wait, exit) in [("__builtin_amdgcn_s_waitcnt(0);", 0), ("", 1)] {
        let source = format!(
            r#"kernel void test(global uint *data) {{
                 local uint tile[64];
                 __asm__ volatile("s_mov_b32 m0, %1\nglobal_load_lds_dword %0, off" :: "v"(data), "s"(tile) : "memory");
                 {wait}
                 data[get_local_id(0)] = tile[get_local_id(0)];
               }}"#
        );
        let built = compile_kernel("gfx942", &source);
        let output = built.make_command("check --grid 1 --block 64 --arg u32x64").output().unwrap();
        assert_eq!(output.status.code(), Some(exit));
        assert_eq!(
            String::from_utf8(output.stdout)
                .unwrap()
                .contains("missing-wait: lane 0 uses offset 0 of LDS"),
            exit == 1
        );
    }
}

#[test]
fn workloads_have_no_findings_unless_a_bug_is_enabled() {
    for workload in make_cli_command("workloads --json").expect_json().as_array().unwrap() {
        make_cli_command(&format!("check {} --grid 1", workload["name"].as_str().unwrap()))
            .expect_success();
    }
    let output = make_cli_command("check far-spill --set scale=false").expect_check_failure();
    assert_contains_all(&output, &["scratch-cross-lane", "offset 4096 probably needed 0x40000"]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn documented_findings_match_the_examples() {
    let documentation = include_str!("../../../docs/findings.md");
    for kernel in ["past_the_end", "unwritten", "race", "past_the_tile", "no_wait", "deadlock"] {
        let arguments = format!(
            "check ../../examples/faults.cl --target gfx90a --kernel {kernel} --grid 1 --block 128 --arg u32x128"
        );
        let finding = expect_finding(&mut make_cli_command(&arguments));
        assert_contains_all(documentation, &[kernel, finding["message"].as_str().unwrap()]);
    }
}
