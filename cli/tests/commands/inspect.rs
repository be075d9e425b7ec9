use serde_json::json;

use crate::{
    BUNDLE, BuiltKernel, CommandExt, OBJECT, TestDirectory, assert_contains_all, make_cli_command,
    read_test_file,
};

fn make_inspect_command(options: &str) -> std::process::Command {
    make_cli_command(&format!("inspect {OBJECT} {options}"))
}

const LARGE_KERNEL: &str = "void demo::reverse<float, 4096>(float*)";
const SMALL_KERNEL: &str = "void demo::reverse<int, 256>(int*)";

#[test]
fn vgpr_padding_is_shown_but_is_not_a_limiter() {
    // 16 KiB of LDS allows four workgroups, so the compiler pads to just over 512 / 5 VGPRs.
    let kernel = &make_inspect_command("--kernel *float* --json").expect_json()["kernels"][0];
    assert_eq!(
        json!([
            kernel["resources"]["lds_bytes"],
            kernel["resources"]["allocated_vgprs"],
            kernel["occupancy"]["waves_per_simd"]
        ]),
        json!([16384, 104, 4.0])
    );
    assert_eq!(kernel["occupancy"]["limiters"], json!(["lds"]));
    assert_contains_all(
        &make_inspect_command("--kernel *float*").expect_success(),
        &["limited by LDS\n", "104 VGPRs", "the compiler pads"],
    );
}

#[test]
fn kernel_is_selected_by_any_form_of_its_name() {
    for (name, expected) in [
        ("_ZN4demo7reverseIiLj256EEEvPT_", &[SMALL_KERNEL][..]),
        ("void demo::reverse<int, 256u>(int*)", &[SMALL_KERNEL]),
        ("reverse<float,4096>", &[LARGE_KERNEL]),
        ("demo::reverse", &[LARGE_KERNEL, SMALL_KERNEL]),
        ("to?al", &["total"]),
        ("total.kd", &["total"]),
    ] {
        assert_eq!(
            make_inspect_command("--json --kernel").arg(name).collect_kernel_field("demangled"),
            expected,
            "{name}"
        );
    }
    assert_eq!(
        make_inspect_command("--json --kernel reverse --nth 2").collect_kernel_field("demangled"),
        [SMALL_KERNEL]
    );
    assert_contains_all(
        &make_inspect_command("--kernel absent").expect_exit_code(2),
        &["no kernel matches", LARGE_KERNEL, "total"],
    );
}

#[test]
fn table_is_filtered_and_sorted() {
    assert_eq!(make_inspect_command("--json --spills").collect_kernel_field("kernel"), ["crowded"]);
    assert_eq!(make_inspect_command("--json --cas").collect_kernel_field("kernel"), ["total"]);
    assert_eq!(
        make_inspect_command("--json --below 8").collect_kernel_field("demangled"),
        [LARGE_KERNEL]
    );
    assert_eq!(
        make_inspect_command("--json --sort lds --top 2").collect_kernel_field("demangled"),
        [LARGE_KERNEL, SMALL_KERNEL]
    );
}

#[test]
fn atomic_is_a_cas_loop_or_native_depending_on_the_target() {
    let atomics = |target| {
        make_cli_command(&format!(
            "inspect {BUNDLE} --kernel total --atomics --json --target {target}"
        ))
        .expect_json()["kernels"][0]["atomics"]
            .take()
    };
    let (looped, native) = (atomics("gfx90a"), atomics("gfx1100"));
    let cas_loop = &looped["cas_loops"][0];
    assert_eq!(
        json!([cas_loop["operation"], cas_loop["address_space"], cas_loop["bits"]]),
        json!(["f32 add", "global", 32])
    );
    assert_contains_all(
        cas_loop["remedy"].as_str().unwrap(),
        &["global_atomic_add_f32", "-munsafe-fp-atomics"],
    );
    assert_eq!(
        json!([native["cas_loops"], native["native_float_atomics"][0]["instruction"]]),
        json!([[], "global_atomic_add_f32"])
    );
}

#[test]
fn lds_field_is_derived_from_the_segment_size() {
    let descriptor = &make_inspect_command("--kernel *float* --descriptor --json").expect_json()["kernels"]
        [0]["descriptor"];
    assert_eq!(descriptor["granulated_lds_size"], 16384 / 512);
    assert_contains_all(
        &make_inspect_command("--kernel total --descriptor").expect_success(),
        &["compute_pgm_rsrc3 = ", "tg_split", "keep denormals"],
    );
}

#[test]
fn names_are_escaped_for_terminals_and_spreadsheets() {
    let mut object = read_test_file(OBJECT);
    while let Some(offset) = object.windows(7).position(|window| window == b"crowded") {
        object[offset..offset + 7].copy_from_slice(b"=\x1b[2J,'");
    }
    let directory = TestDirectory::new();
    let path = directory.write_file("hostile.hsaco", object);
    for command in [
        "inspect --explain",
        "inspect --liveness",
        "inspect --remarks",
        "inspect --yaml",
        "inspect --json",
        "disasm",
    ] {
        assert!(
            !make_cli_command(command).arg(&path).expect_success().contains('\x1b'),
            "{command}"
        );
    }
    let csv = make_cli_command("inspect --csv --spills").arg(&path).expect_success();
    assert!(csv.starts_with("kernel,demangled,target,"), "{csv}");
    assert_contains_all(&csv, &["\n\"'=\\u{1b}[2J,'\","]);
}

#[test]
fn static_budgets_apply_to_matching_kernels() {
    assert_contains_all(
        &make_inspect_command("--budget demo::reverse*:max_vgpr_spills=0").expect_success(),
        &["all kept", "max_vgpr_spills holds: 0 against 0, no margin"],
    );

    let budgets = "format = 1\r\n[[budget]]\r\nkernel = 'reverse'\r\nmin_occupancy = 8\r\n";
    let directory = TestDirectory::new();
    let mut command =
        make_inspect_command("--top 1 --budget max_vgpr_spills=2,max_vgprs=32 --budgets");
    let text = command.arg(directory.write_file("budgets.toml", budgets)).expect_check_failure();
    assert_contains_all(
        &text,
        &[
            "crowded on gfx90a: max_vgpr_spills: 3 is 1 (50.0%) over the budget of 2",
            "4096>(float*) on gfx90a: min_occupancy: 4 is 4 (50.0%) under the budget of 8",
        ],
    );
    assert_eq!(text.matches("the budget of").count(), 2);

    assert_contains_all(
        &make_inspect_command("--budget gemm*:max_vgprs=1").expect_exit_code(2),
        &["no kernel matches"],
    );
    assert_contains_all(
        &make_inspect_command("--budget max_vgpr=1").expect_exit_code(2),
        &["unknown key `max_vgpr`"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn cas_loops_are_found_through_memory_other_lanes_and_calls() {
    let source = String::from_utf8(read_test_file("sources/cas_dependences.cl")).unwrap();
    let mut mismatches = Vec::new();
    for target in ["gfx803", "gfx90a", "gfx942", "gfx1030", "gfx1201"] {
        for level in ["-O2", "-O0"] {
            let code =
                wavetank_oracle::llvm::compile_opencl(target, &source, &[level, "-cl-std=CL2.0"]);
            let report = BuiltKernel::new(code.unwrap())
                .make_command("inspect --atomics --json")
                .expect_json();
            let kernels = report["kernels"].as_array().unwrap();
            assert_eq!(kernels.len(), source.matches("kernel void").count());
            for kernel in kernels {
                let name = kernel["kernel"].as_str().unwrap();
                let loop_count = kernel["atomics"]["cas_loops"].as_array().unwrap().len();
                if loop_count != usize::from(name.starts_with("loop_")) {
                    mismatches.push(format!("{name} on {target} at {level}: {loop_count}"));
                }
            }
        }
    }
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}

#[test]
fn margin_is_that_of_the_kernel_nearest_to_the_limit() {
    assert_contains_all(
        &make_inspect_command("--budget max_vgprs=40").expect_success(),
        &["max_vgprs holds: 32 against 40, a margin of 8 (20.0%), in crowded"],
    );
}

#[test]
fn table_fits_100_columns() {
    for file in [OBJECT, BUNDLE] {
        let text = make_cli_command(&format!("inspect {file}")).expect_success();
        assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
        assert_contains_all(&text, &["reverse<float, 4096>\n", "reverse<int, 256>\n"]);
    }
}
