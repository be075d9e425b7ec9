//! `run` on the committed example: its options, its report and the launches that it rejects.

use std::fs;

use crate::{CommandExt, make_cli_command};

/// `sum(global const float *values, global uint *total)`.
const SUM: &str = "run ../../examples/sum.hsaco";

/// Returns the contents of the buffer that `--arg SPEC` creates, as the unmodified first argument.
fn create_buffer(spec: &str) -> Vec<u8> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("saved.bin");
    // Renaming the parameter's type makes it a `void*`, which takes a buffer of any type.
    let mut code = crate::read_test_file("../../examples/sum.hsaco");
    let offset = code.windows(6).position(|name| name == b"float*").unwrap();
    code[offset..][..6].copy_from_slice(b"void *");
    fs::write(directory.path().join("sum.hsaco"), code).unwrap();
    make_cli_command(&format!("run --grid 1 --block 1 --arg {spec} --arg f32x1"))
        .arg(directory.path().join("sum.hsaco"))
        .arg(format!("--save=0={}", path.display()))
        .expect_success();
    fs::read(path).unwrap()
}

#[test]
fn run_saves_the_sum_and_reports_the_released_json_keys() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("total");
    for mode in ["timed", "fast"] {
        let mut command = make_cli_command(&format!(
            "{SUM} --grid 2 --block 100 --arg f32x200:iota --arg f32x1 --json --mode {mode}"
        ));
        let report = command.arg(format!("--save=1={}", path.display())).expect_json();
        assert_eq!(fs::read(&path).unwrap(), (199.0f32 * 200.0 / 2.0).to_le_bytes());

        assert_eq!(
            [&report["kernel"], &report["target"], &report["device"], &report["mode"]],
            ["sum", "gfx90a", "mi210", mode]
        );
        for timed_only in ["/cycles", "/time_us", "/occupancy/achieved_waves_per_simd"] {
            assert_eq!(
                report.pointer(timed_only).unwrap().is_number(),
                mode == "timed",
                "{timed_only}"
            );
        }
        let numeric_keys = "/schema /resources/vgprs /resources/agprs /resources/sgprs /resources/allocated_vgprs /resources/lds_bytes
            /resources/scratch_bytes_per_lane /resources/vgpr_spills /resources/sgpr_spills /occupancy/waves_per_simd
            /occupancy/compiler_waves_per_simd /instructions/total /scratch/load_bytes /scratch/store_bytes
            /scratch/spill_load_bytes /scratch/spill_store_bytes /cas/attempts /cas/failures";
        for name in numeric_keys.split_whitespace() {
            assert!(report.pointer(name).is_some_and(|value| value.is_number()), "{name}");
        }
        assert_eq!(
            report["occupancy"]["limiters"],
            serde_json::json!(["workgroups", "wave_slots"])
        );
        assert_eq!(report["findings"], serde_json::json!([]));
    }
}

#[test]
fn text_report_fits_24_lines_and_starts_with_occupancy() {
    let text = make_cli_command(&format!("{SUM} --grid 1 --block 64 --arg f32x64:1 --arg f32x1"))
        .expect_success();
    assert!(
        text.lines().nth(2).unwrap().starts_with("Occupancy   8 of 8 waves per SIMD"),
        "{text}"
    );
    assert!(
        text.contains("2,016 of 2,080 attempts failed") && text.lines().count() <= 24,
        "{text}"
    );
}

#[test]
fn buffers_are_initialized_from_their_specs() {
    assert_eq!(create_buffer("u8x5:iota"), [0, 1, 2, 3, 4]);
    assert_eq!(create_buffer("I16X2:-2"), [0xfe, 0xff, 0xfe, 0xff]);
    assert_eq!(create_buffer("u32x1:0xDEADBEEF"), 0xdead_beef_u32.to_le_bytes());
    assert_eq!(create_buffer("f16x3:iota"), [0, 0, 0, 0x3c, 0, 0x40]);
    assert_eq!(create_buffer("bf16x2:-2.5"), [0x20, 0xc0, 0x20, 0xc0]);
    assert_eq!(create_buffer("f64x1:0.1"), 0.1f64.to_le_bytes());
    // The first output of SplitMix64 from a seed of 0.
    assert_eq!(create_buffer("u64x1:random"), 0xe220_a839_7b1d_cdaf_u64.to_le_bytes());
    let floats = create_buffer("f32x4096:random");
    let floats: Vec<_> = floats.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    assert!(
        floats.iter().all(|x| (0.0..1.0).contains(x))
            && (floats.iter().sum::<f32>() / 4096.0 - 0.5).abs() < 0.02
    );
}

#[test]
fn invalid_launch_is_rejected_with_its_cause_and_the_signature() {
    let cases = [
        ("--grid 1 --block 64 --arg f32x64", "takes 2 arguments, but the launch gives 1"),
        (
            "--grid 1 --block 64 --arg f32x64 --arg u32:7",
            "argument 1 is a pointer to a buffer, but the launch gives a value of 4 bytes",
        ),
        (
            "--grid 1 --block 64 --arg local:64 --arg f32x1",
            "argument 0 is a pointer to a buffer, but the launch gives local memory",
        ),
        (
            "--grid 1 --block 16,17 --arg f32x64 --arg f32x1",
            "272 work-items is too large: the kernel was built for at most 256",
        ),
        (
            "--grid 1 --block 64 --lds 65537 --arg f32x64 --arg f32x1",
            "65537 bytes of LDS is more than gfx90a allows",
        ),
        ("--grid 4294967295 --block 2 --arg f32x64 --arg f32x1", "the grid is too large"),
        ("--block 64 --arg f32x64 --arg f32x1", "--grid"),
    ];
    for (options, cause) in cases {
        let message = make_cli_command(&format!("{SUM} {options}")).expect_exit_code(2);
        assert!(
            message.contains(cause) && message.contains("sum takes:\n  0  float*"),
            "{options}: {message}"
        );
    }
}

#[test]
fn invalid_options_are_rejected_with_their_cause() {
    let cases = [
        ("--device mi300x", "gfx942"),
        ("--device mi2000", "mi210"),
        ("--arg f32:one", "not a number"),
        ("--arg u8:256", "from 0 to 255"),
        ("--arg f16:1e9", "too large for f16"),
        ("--arg f33x4", "TYPE is one of"),
        ("--arg bytes:123", "two hexadecimal digits"),
        ("--arg @missing.bin", "cannot read missing.bin"),
        ("--arg f64x99999999999", "64 GiB"),
        ("--save 2=out.bin", "the buffers are 0 and 1"),
        ("--save 1=missing/out.bin", "cannot write missing/out.bin"),
    ];
    for (options, cause) in cases {
        let message = make_cli_command(&format!(
            "{SUM} --grid 1 --block 64 --arg f32x64 --arg f32x1 {options}"
        ))
        .expect_exit_code(2);
        assert!(message.contains(cause), "{options}: {message}");
    }
}

#[test]
fn existing_output_is_preserved_after_a_finding() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("total");
    fs::write(&path, "before").unwrap();
    let run = make_cli_command(&format!("{SUM} --grid 1 --block 64 --arg f32x63 --arg f32x1"))
        .arg(format!("--save=1={}", path.display()))
        .output()
        .unwrap();
    assert_eq!(run.status.code(), Some(1));
    assert_eq!(fs::read_to_string(&path).unwrap(), "before");
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[test]
fn saved_numpy_array_keeps_its_type_and_shape() {
    let header =
        format!("{:<117}\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }");
    let values = [1f32, 2.0, 3.0, 4.0, 5.0, 6.0].map(f32::to_le_bytes);
    let file = [b"\x93NUMPY\x01\x00\x76\x00", header.as_bytes(), values.as_flattened()].concat();
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("in.npy"), &file).unwrap();
    let mut command = make_cli_command(
        "run --grid 1 --block 6 --arg @in.npy --arg f32x1 --save 0=same.NPY --save 1=total.npy",
    );
    command
        .arg(crate::get_tests_directory().join("../../examples/sum.hsaco"))
        .current_dir(directory.path())
        .expect_success();

    assert_eq!(fs::read(directory.path().join("same.NPY")).unwrap(), file);
    let total = fs::read(directory.path().join("total.npy")).unwrap();
    assert!(
        String::from_utf8_lossy(&total).contains("'<f4', 'fortran_order': False, 'shape': (1,)")
            && total.ends_with(&21f32.to_le_bytes())
    );
}

#[test]
fn two_outputs_cannot_share_a_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("out");
    for other in ["--save=0=", "--html=", "--trace="] {
        let message =
            make_cli_command(&format!("{SUM} --grid 1 --block 1 --arg f32x1 --arg f32x1"))
                .args(["--save=1=", other].map(|option| format!("{option}{}", path.display())))
                .expect_exit_code(2);
        assert!(message.contains("name the same file") && !path.exists(), "{message}");
    }
}

#[test]
fn parallel_fill_of_a_large_buffer_preserves_element_order() {
    const ELEMENT_COUNT: u32 = 1_700_001;
    let expected: Vec<u8> = (0..ELEMENT_COUNT).flat_map(u32::to_le_bytes).collect();
    assert!(create_buffer(&format!("u32x{ELEMENT_COUNT}:iota --threads 3")) == expected);

    let directory = tempfile::tempdir().unwrap();
    let header =
        format!("{{'descr': '<u4', 'fortran_order': False, 'shape': ({ELEMENT_COUNT},), }}");
    let array =
        [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), &expected].concat();
    for (name, contents) in [("in.bin", &expected), ("in.npy", &array)] {
        let path = directory.path().join(name);
        fs::write(&path, contents).unwrap();
        assert!(create_buffer(&format!("@{} --threads 3", path.display())) == expected, "{name}");
    }
}
