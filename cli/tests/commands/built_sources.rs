//! Sources built without ROCm compute the analytically expected values.

use std::fs;

use crate::{CommandExt, TestDirectory, make_cli_command};

const TARGETS: [&str; 2] = ["gfx900", "gfx942"];

/// Runs a kernel of a file in `sources/`, and returns the dwords of its last argument.
fn run_kernel(source: &str, target: &str, launch: &str) -> Vec<u32> {
    let directory = TestDirectory::new();
    let (last_index, output_path) =
        (launch.matches("--arg").count() - 1, directory.path("out.bin"));
    let mut command =
        make_cli_command(&format!("run sources/{source} --target {target} {launch} --save"));
    command.arg(format!("{last_index}={}", output_path.display())).expect_success();
    fs::read(output_path).unwrap().as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

#[track_caller]
fn assert_close(dwords: Vec<u32>, expected: impl IntoIterator<Item = f64>) {
    let expected: Vec<_> = expected.into_iter().collect();
    assert_eq!(dwords.len(), expected.len());
    for (index, (bits, expected)) in dwords.into_iter().zip(expected).enumerate() {
        let actual = f64::from(f32::from_bits(bits));
        assert!(
            (actual - expected).abs() <= 2e-6 * expected.abs(),
            "{index}: got {actual}, expected {expected}"
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn opencl_work_item_functions_return_the_launch_geometry() {
    let (groups, block) = ([3, 2, 2], [5, 4, 3]);
    let size = [0, 1, 2].map(|d| groups[d] * block[d]);
    let expected = (0..720).flat_map(|item: u32| {
        let id = [item % size[0], item / size[0] % size[1], item / size[0] / size[1]];
        let (local, group) =
            ([0, 1, 2].map(|d| id[d] % block[d]), [0, 1, 2].map(|d| id[d] / block[d]));
        [&id[..], &local, &group, &groups, &size, &[3]].concat()
    });
    let expected: Vec<_> = expected.collect();
    for target in TARGETS {
        let launch = "--kernel geometry --grid 3,2,2 --block 5,4,3 --arg u32x11520";
        assert_eq!(run_kernel("builtins.cl", target, launch), expected, "{target}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn opencl_barriers_atomics_and_math_compute_expected_values() {
    for target in TARGETS {
        let launch = "--kernel histogram --grid 4 --block 256 --arg u32x1024:iota --arg u32x8";
        assert_eq!(run_kernel("builtins.cl", target, launch), [128; 8]);
        let launch = "--kernel maths --grid 2 --block 32 --arg f32x64:iota --arg f32x256";
        let expected =
            (0..64).map(f64::from).flat_map(|x| [x.sin(), (-x).exp(), x.powf(1.5), x * x + 1.0]);
        assert_close(run_kernel("builtins.cl", target, launch), expected);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn hip_shared_memory_constants_and_atomics_compute_expected_values() {
    for target in TARGETS {
        let launch = "--kernel sum --grid 4 --block 256 --arg f32x1024:iota --arg f32x1";
        assert_close(run_kernel("program.hip", target, launch), [1023.0 * 1024.0 / 2.0]);
        let launch = "--kernel scale<int> --grid 1 --block 6 --arg i32x6:10";
        assert_eq!(run_kernel("program.hip", target, launch), [20, 30, 50, 70, 20, 30]);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn hip_shuffles_votes_and_math_compute_expected_values() {
    let lane_results = (0..32u32).flat_map(|t| {
        let (down, up) = (if t % 8 < 5 { t + 3 } else { t }, if t % 16 >= 2 { t - 2 } else { t });
        [11, 31 - t, down, up, t ^ 5, t / 8 * 8 + 1, 20 + t.leading_zeros() + 1, 0x0106_0007]
    });
    let math_results = (0..64).map(f64::from).flat_map(|x| {
        let doubled = [x.sqrt(), x.tanh(), x.max(3.0), x + 1.0].map(|value| 2.0 * value);
        [[x.sin(), (-x).exp(), x.powf(1.5), x.cos()], doubled].concat()
    });
    for target in TARGETS {
        let launch = "--kernel lanes --grid 1 --block 32 --lds 128 --arg u32x256";
        assert_eq!(
            run_kernel("program.hip", target, launch),
            lane_results.clone().collect::<Vec<_>>()
        );
        let launch = "--kernel maths --grid 1 --block 64 --arg f32x64:iota --arg f32x512";
        assert_close(run_kernel("program.hip", target, launch), math_results.clone());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn failed_assertion_traps() {
    let launch = "--kernel maths --grid 1 --block 1 --arg f32x1:-1 --arg f32x8 --json";
    let output = make_cli_command(&format!("run sources/program.hip --target gfx90a {launch}"))
        .expect_check_failure();
    let report: serde_json::Value = serde_json::from_str(&output).unwrap();
    assert_eq!(report["findings"][0]["kind"], "trap");
}

#[test]
#[ignore = "needs LLVM 22"]
fn printf_works_in_hip_and_opencl() {
    let directory = TestDirectory::new();
    let body = r#"print(int n) { printf("%d %s\n", n, "text"); }"#;
    // gfx803 has version 4 of the hidden arguments.
    for (name, qualifier, target) in [
        ("print.hip", "__global__", "gfx803"),
        ("print.hip", "__global__", "gfx1100"),
        ("print.cl", "kernel", "gfx942"),
    ] {
        let source = directory.write_file(name, format!("{qualifier} void {body}"));
        let mut command =
            make_cli_command(&format!("run --target {target} --grid 1 --block 2 --arg i32:7"));
        assert_eq!(command.arg(source).expect_exit_code(0), "7 text\n7 text\n", "{target}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn half_functions_without_a_reference_compute_expected_values() {
    for target in TARGETS {
        let launch = "--kernel add_half --grid 1 --block 8 --arg f16x4";
        // 3, 3, 2 and 4 as binary16.
        assert_eq!(
            run_kernel("hip_api/values.hip", target, launch),
            [0x4200_4200, 0x4400_4000],
            "{target}"
        );
        let launch = "--kernel evaluate --grid 1 --block 1 --arg f32x1:1.0009765625 --arg f32x14";
        // sin and cos of the input, rounded to binary16.
        let (sin, cos) = (1724.0 / 2048.0, 1105.0 / 2048.0);
        let expected = [&[0.0; 6][..], &[1.0, 0.0, 0.0, 1.0], &[sin, cos, sin, 1.0]].concat();
        assert_close(run_kernel("hip_api/values.hip", target, launch), expected);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn barriers_reduce_over_partial_waves() {
    for target in ["gfx803", "gfx942", "gfx1100"] {
        let launch = "--kernel reduce --grid 1 --block 50,3 --arg i32x750";
        let expected = [40 + 40 + 22, 0, 1, 1, 0].repeat(150);
        assert_eq!(run_kernel("hip_api/values.hip", target, launch), expected, "{target}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn sync_functions_trap_unless_the_mask_is_the_active_lanes() {
    let launch = |mask: u64| {
        format!("--kernel vote_with_mask --grid 1 --block 40 --arg u64:{mask} --arg u64x1")
    };
    assert_eq!(
        run_kernel("hip_api/values.hip", "gfx942", &launch((1 << 40) - 1)),
        [0xaaaa_aaaa, 0xaa]
    );
    let command = format!("run sources/hip_api/values.hip --target gfx942 {}", launch(0xffff_ffff));
    assert!(make_cli_command(&command).expect_check_failure().contains("trap"));
}
