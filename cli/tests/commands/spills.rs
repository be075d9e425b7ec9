//! Spill traffic inferred from a bare code object, against the compiler's own comments.

use serde_json::Value;

use crate::conformance::{Variant, load_case};
use crate::{BuiltKernel, CommandExt, assert_contains_all};

const TARGETS: [&str; 5] = ["gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1201"];

/// Volatile accesses keep every value live at once, with no branch.
const STRAIGHT_LINE_KERNEL: &str = "
    kernel void test(global volatile uint *data) {
      uint v[N], i = get_local_id(0);
      FRAME
      #pragma unroll
      for (int k = 0; k < N; k++) v[k] = data[i + k];
      #pragma unroll
      for (int k = 0; k < N; k++) data[i + k] = v[N - 1 - k] + USE;
    }";

/// Sums the bytes per lane of the assembly comments of one `kind`.
fn sum_commented_bytes(assembly: &str, kind: &str) -> u64 {
    let sizes = assembly
        .lines()
        .filter_map(|line| line.split_once("; ")?.1.strip_suffix(kind)?.strip_suffix("-byte "));
    sizes.map(|size| size.parse::<u64>().unwrap()).sum()
}

fn get_scratch_bytes(report: &Value, name: &str) -> u64 {
    report["scratch"][name].as_u64().unwrap()
}

/// 100 work-items, so that the last wave is partly empty.
fn assert_spills_match(flags: &[&str], private_bytes: u64) {
    for target in TARGETS {
        let assembly = String::from_utf8(Variant::VgprLimited.build(
            target,
            STRAIGHT_LINE_KERNEL,
            &[flags, &["-S"]].concat(),
        ))
        .unwrap();
        let body = assembly.split("\ntest:").nth(1).unwrap().split("s_endpgm").next().unwrap();
        assert!(
            !body.contains("s_cbranch") && sum_commented_bytes(body, "Folded Spill") > 0,
            "{target}"
        );

        let built =
            BuiltKernel::new(Variant::VgprLimited.build(target, STRAIGHT_LINE_KERNEL, flags));
        let report = built
            .make_command("run --mode fast --json --grid 1 --block 100 --arg u32x1024")
            .expect_json();
        assert_eq!(report["scratch"]["spill_source"], "inferred");
        assert_eq!(
            get_scratch_bytes(&report, "spill_store_bytes"),
            100 * sum_commented_bytes(body, "Folded Spill"),
            "{target}"
        );
        assert_eq!(
            get_scratch_bytes(&report, "spill_load_bytes"),
            100 * sum_commented_bytes(body, "Folded Reload"),
            "{target}"
        );
        assert_eq!(
            get_scratch_bytes(&report, "store_bytes")
                - get_scratch_bytes(&report, "spill_store_bytes"),
            100 * private_bytes,
            "{target}"
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn inferred_spills_match_the_compiler_comments() {
    assert_spills_match(&["-DN=80", "-DFRAME=", "-DUSE=1"], 0);
}

#[test]
#[ignore = "needs LLVM 22"]
fn spills_past_the_12_bit_offset_are_distinguished_from_a_private_array() {
    let frame =
        "-DFRAME=uint array[1100]; array[0] = 1; array[1099] = 2; array[data[0] % 1100] = 3;";
    assert_spills_match(
        &["-DN=80", frame, "-DUSE=(k == 5 ? array[data[1] % 1100] + array[1099] : 0)"],
        12,
    );
}

#[test]
fn indexed_private_array_is_not_a_spill() {
    let source = "
        kernel void test(global uint *data, uint uniform) {
          uint array[100], i = get_local_id(0);
          #pragma unroll
          for (int k = 0; k < 100; k++) array[k] = data[k] + i;
          array[uniform] = 7;
          data[i] = array[i] + array[uniform + 1] + array[99];
        }";
    for target in TARGETS {
        let report = BuiltKernel::from_opencl(target, source)
            .make_command("run --mode fast --json --grid 1 --block 64 --arg u32x128 --arg u32:3")
            .expect_json();
        assert_eq!(
            (get_scratch_bytes(&report, "store_bytes"), get_scratch_bytes(&report, "load_bytes")),
            (64 * 4 * 101, 64 * 4 * 3),
            "{target}"
        );
        assert_eq!(
            (
                get_scratch_bytes(&report, "spill_store_bytes"),
                get_scratch_bytes(&report, "spill_load_bytes")
            ),
            (0, 0),
            "{target}"
        );
    }
}

#[test]
fn register_to_register_spills_are_counted_separately() {
    let run = |name: &str| {
        let case = load_case(name);
        let built = BuiltKernel::from_opencl("gfx90a", &case.source);
        built
            .make_command("run --mode fast --json")
            .args(case.write_inputs_and_list_options(built.0.path()))
            .expect_json()
    };
    let (vgprs, sgprs) = (run("vgpr_spills"), run("sgpr_spills"));
    assert!(
        vgprs["parked"]["agpr_writes"].as_u64() > Some(0) && vgprs["parked"]["lane_writes"] == 0
    );
    assert!(
        sgprs["parked"]["lane_writes"].as_u64() > Some(0) && sgprs["parked"]["agpr_writes"] == 0
    );
    assert_eq!(get_scratch_bytes(&sgprs, "store_bytes"), 0);
}

/// The kernel has no matrix instruction, so each AGPR in the compiler's count holds a spill.
#[test]
fn inspect_counts_the_vgprs_spilled_to_agprs() {
    for target in ["gfx908", "gfx90a", "gfx942"] {
        let source = format!("#define N 300\n#define FRAME\n#define USE 1\n{STRAIGHT_LINE_KERNEL}");
        let built = BuiltKernel::from_opencl(target, &source);
        let report = built.make_command("inspect --spills --json").expect_json();
        let resources = &report["kernels"][0]["resources"];
        let agpr_count = resources["agprs"].as_u64().unwrap();
        assert!(agpr_count >= 300 - 256 && resources["scratch_bytes_per_lane"] == 0, "{target}");
        assert_eq!(resources["vgpr_spills_to_agprs"], agpr_count, "{target}");
        let summary = format!("{agpr_count} VGPRs spilled to AGPRs");
        assert_contains_all(
            &built.make_command("inspect").expect_success(),
            &["To AGPRs", &summary],
        );
        let violation =
            built.make_command("inspect --budget max_vgpr_spills=0").expect_check_failure();
        assert_contains_all(&violation, &[&format!("max_vgpr_spills: {agpr_count} is")]);
    }
}

#[test]
fn matrix_accumulators_are_not_spills() {
    let source = "
        kernel void test(global float16 *data, int count) {
          float16 sum = data[get_local_id(0)];
          for (int k = 0; k < count; k++)
            sum = __builtin_amdgcn_mfma_f32_32x32x2f32(k, 2.0f, sum, 0, 0, 0);
          data[get_local_id(0)] = sum * 3.0f;
        }";
    let report =
        BuiltKernel::from_opencl("gfx908", source).make_command("inspect --json").expect_json();
    let resources = &report["kernels"][0]["resources"];
    assert_eq!([&resources["agprs"], &resources["vgpr_spills_to_agprs"]], [16, 0]);
}
