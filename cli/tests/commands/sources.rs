//! Source inputs, which wavetank builds with clang.

use std::{collections::BTreeSet, ffi::OsStr, fs, path::Path};

use clap::Parser;
use serde_json::json;
use wavetank::input::Args;
use wavetank_isa::{codec::decode, object::CodeObject};
use wavetank_tools::input::Input;

use crate::{
    CommandExt, TestDirectory, assert_contains_all, make_cli_command, make_tool_command,
    read_test_file,
};

const HIP: &str = "-x hip -nogpuinc -nogpulib -O3 fixtures/library.hip --offload-device-only --no-gpu-bundle-output";

fn open_input(path: &Path, options: &str) -> Input {
    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        input: Args,
    }
    let arguments = [OsStr::new("wavetank"), path.as_ref()]
        .into_iter()
        .chain(options.split_whitespace().map(OsStr::new));
    Command::parse_from(arguments).input.open().unwrap()
}

#[test]
fn source_requires_a_target_and_clang() {
    assert_contains_all(
        &make_cli_command("inspect sources/builtins.cl").expect_exit_code(2),
        &["--target"],
    );
    let empty = TestDirectory::new();
    let mut without_clang = make_cli_command("inspect sources/builtins.cl --target gfx942");
    assert_contains_all(
        &without_clang
            .env("PATH", empty.path(""))
            .env("ROCM_PATH", empty.path(""))
            .expect_exit_code(2),
        &["needs clang", "apt install clang-22"],
    );
    assert_contains_all(
        &without_clang.args(["--clang", "no-such-clang"]).expect_exit_code(2),
        &["cannot run no-such-clang"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn spills_are_marked_and_the_code_is_unchanged() {
    let directory = TestDirectory::new();
    for target in ["gfx900", "gfx1100"] {
        let assembly =
            directory.run_clang("library.s", &format!("{HIP} --offload-arch={target} -S"));
        let text = fs::read_to_string(&assembly).unwrap();
        let commented = text
            .lines()
            .filter(|line| line.contains("Folded "))
            .map(|line| line.split(';').next().unwrap().trim());
        let commented: Vec<_> = commented.collect();
        assert!(commented.len() > 16);

        let direct =
            fs::read(directory.run_clang("direct", &format!("{HIP} --offload-arch={target}")))
                .unwrap();
        let direct = CodeObject::parse(&direct).unwrap();
        assert_eq!(direct.read_marked_spills(), None);
        let windows = directory
            .write_file("WINDOWS.S.TXT", format!("\u{feff}{}", text.replace('\n', "\r\n")));
        let source = crate::get_tests_directory().join("fixtures/library.hip");
        for input in [
            open_input(&assembly, ""),
            open_input(&windows, ""),
            open_input(&source, &format!("--target {target}")),
        ] {
            let object = &input.objects().unwrap()[0];
            let dialect = object.kernels()[0].dialect().unwrap();
            let disassemble =
                |address| decode(dialect, object.get_bytes(address, 16)).unwrap().to_string();
            assert_eq!(
                object
                    .read_marked_spills()
                    .unwrap()
                    .into_iter()
                    .map(disassemble)
                    .collect::<Vec<_>>(),
                commented
            );
            let code = |object: &CodeObject| {
                object
                    .functions()
                    .iter()
                    .map(|f| {
                        (f.name.to_owned(), object.get_bytes(f.address, f.size_bytes).to_vec())
                    })
                    .collect::<Vec<_>>()
            };
            assert_eq!(code(object), code(&direct));
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn assembly_spills_are_marked_only_by_comments() {
    let kernel = |body| {
        format!(
            ".globl k\n.protected k\nk:\n{body}\ns_endpgm\n.rodata\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 1\n.amdhsa_next_free_sgpr 8\n.end_amdhsa_kernel\n"
        )
    };
    let directory = TestDirectory::new();
    let marks = |body| {
        open_input(&directory.write_file("k.s", kernel(body)), "--target gfx900").objects().unwrap()
            [0]
        .read_marked_spills()
        .map(|marks| marks.len())
    };
    assert_eq!(marks("buffer_store_dword v0, off, s[0:3], 0"), None);
    assert_eq!(
        marks(".rept 3\nbuffer_store_dword v0, off, s[0:3], 0 ; 4-byte Folded Spill\n.endr"),
        Some(3)
    );

    let invalid =
        directory.write_file("wrong.s", kernel("s_nop 0 ; 4-byte Folded Spill\nv_nonsense"));
    assert_contains_all(
        &make_cli_command("inspect --target gfx900").arg(invalid).expect_exit_code(2),
        &["wrong.s:5:1: error"],
    );
}

/// Splits `lines` at each `heading`, as a set: clang does not emit kernels in file order.
fn split_by_kernel<'a>(
    lines: impl IntoIterator<Item = &'a str>,
    heading: &str,
) -> BTreeSet<String> {
    lines
        .into_iter()
        .collect::<Vec<_>>()
        .join("\n")
        .split(heading)
        .map(|part| part.trim().to_owned())
        .collect()
}

#[test]
#[ignore = "needs LLVM 22"]
fn remarks_match_clang_as_text_and_as_yaml() {
    let directory = TestDirectory::new();
    for target in ["gfx803", "gfx90a", "gfx1201"] {
        let (object, record) = (directory.path(target), directory.path("record.yaml"));
        let flags = format!(
            "{HIP} --offload-arch={target} -Rpass-analysis=kernel-resource-usage -foptimization-record-passes=kernel-resource-usage -foptimization-record-file={}",
            record.display()
        );
        let stderr =
            make_tool_command("clang-22", &flags).arg("-o").arg(&object).expect_exit_code(0);
        let expected: Vec<_> = stderr
            .lines()
            .filter_map(|line| {
                line.split_once("remark: ")?
                    .1
                    .strip_suffix(" [-Rpass-analysis=kernel-resource-usage]")
            })
            .collect();
        let actual = make_cli_command("inspect --remarks").arg(&object).expect_success();
        assert_eq!(
            split_by_kernel(actual.lines(), "Function Name"),
            split_by_kernel(expected, "Function Name"),
            "{target}"
        );

        let values = |yaml: String| {
            let unquoted = yaml.replace('\'', "");
            let lines = unquoted
                .lines()
                .filter(|line| line.starts_with("  - ") || line.starts_with("Name:"));
            split_by_kernel(lines, "Name:            FunctionName")
        };
        assert_eq!(
            values(make_cli_command("inspect --yaml").arg(&object).expect_success()),
            values(fs::read_to_string(record).unwrap()),
            "{target}"
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn cas_loop_operation_matches_the_source() {
    for target in ["gfx803", "gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"] {
        let report = make_cli_command(&format!(
            "inspect sources/atomics.hip --target {target} --atomics --json"
        ))
        .expect_json();
        for kernel in report["kernels"].as_array().unwrap() {
            let (name, atomics) = (kernel["kernel"].as_str().unwrap(), &kernel["atomics"]);
            let all_atomics = ["cas_loops", "native_float_atomics"]
                .iter()
                .flat_map(|form| atomics[form].as_array().unwrap());
            let operations: Vec<_> = all_atomics.map(|atomic| &atomic["operation"]).collect();
            let expected = match name {
                "add_f32" => json!(["f32 add"]),
                "add_f64" => json!(["f64 add"]),
                "add_f16" => json!(["f16 add"]),
                "min_f32" => json!(["f32 min"]),
                "nand" => json!(["integer nand"]),
                "multiply_in_callee" | "multiply_in_lds" => json!(["f32 multiply"]),
                _ => json!([]),
            };
            assert_eq!(json!(operations), expected, "{name} on {target}");
        }
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn recommended_flag_removes_the_cas_loop() {
    let inspect = "inspect sources/atomics.hip --target gfx90a --kernel add_f32 --atomics";
    assert_contains_all(
        &make_cli_command(inspect).expect_success(),
        &["(atomics.hip:4)", "atomic fadd operation at agent memory scope", "-munsafe-fp-atomics"],
    );
    let fixed = make_cli_command(inspect).args(["--", "-munsafe-fp-atomics"]).expect_success();
    assert!(fixed.contains("global_atomic_add_f32") && !fixed.contains("CAS loop"), "{fixed}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn ir_and_sources_with_bom_and_crlf_build_identically() {
    let directory = TestDirectory::new();
    let ir = directory.run_clang("builtins.ll", "--target=amdgcn-amd-amdhsa -mcpu=gfx1100 -nogpulib -S -emit-llvm -cl-std=CL2.0 sources/builtins.cl");
    let windows =
        |bytes| format!("\u{feff}{}", String::from_utf8(bytes).unwrap().replace('\n', "\r\n"));
    let files = [
        directory.write_file("A.CL", windows(read_test_file("sources/builtins.cl"))),
        directory.write_file("B.LL", windows(fs::read(&ir).unwrap())),
        ir,
    ];
    for file in &files {
        assert_eq!(
            make_cli_command("inspect --target gfx1100 --json")
                .arg(file)
                .collect_kernel_field("kernel"),
            ["geometry", "histogram", "maths"]
        );
    }
    assert_contains_all(
        &make_cli_command("inspect --target gfx90a").arg(&files[2]).expect_exit_code(2),
        &["written for gfx1100"],
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn source_builds_under_every_form_of_its_path() {
    let directory = TestDirectory::new();
    std::fs::create_dir(directory.path("sub")).unwrap();
    directory.write_file("value.h", "#define VALUE 7");
    let absolute_path = directory.path("./k.cl").display().to_string();
    let paths = ["./k.cl", ".//sub/../k.cl", &absolute_path, "./-k.cl", "@k.cl", "./a \"b\" é.CL"];
    for path in paths {
        directory
            .write_file(path, "#include \"value.h\"\nkernel void k(global int *p) { *p = VALUE; }");
        let mut command = make_cli_command(
            "run --target gfx90a --grid 1 --block 1 --arg i32x1 --save 0=out --profile",
        );
        let output = command.arg(path).current_dir(directory.path("")).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{path}");
        let name = path.rsplit('/').next().unwrap();
        assert_contains_all(&String::from_utf8_lossy(&output.stdout), &[&format!("{name}:2")]);
        assert_eq!(std::fs::read(directory.path("out")).unwrap(), 7i32.to_le_bytes(), "{path}");
    }
    let source = std::fs::File::open(directory.path("k.cl")).unwrap();
    let mut command = make_cli_command("inspect /dev/stdin --target gfx90a --json -- -I.");
    assert_eq!(
        command.stdin(source).current_dir(directory.path("")).collect_kernel_field("kernel"),
        ["k"]
    );
    // The assembly that clang writes for such a path names the source twice.
    let flags = "./k.cl -S -g -O2 --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -o k.s";
    crate::make_tool_command("clang-22", flags).current_dir(directory.path("")).expect_success();
    assert_eq!(
        make_cli_command("inspect --json")
            .arg(directory.path("k.s"))
            .collect_kernel_field("kernel"),
        ["k"]
    );
}

#[test]
#[ignore = "needs LLVM 22"]
fn hip_kernels_can_be_declared_in_a_header() {
    let directory = TestDirectory::new();
    directory.write_file(
        "k.cuh",
        "extern \"C\" __global__ void k(float *out) { out[threadIdx.x] = 1; }",
    );
    for (name, prologue) in [("main.CU", ""), ("main.cpp", "#include <hip/hip_runtime.h>\n")] {
        let path = directory.write_file(name, format!("{prologue}#include \"k.cuh\""));
        assert_eq!(
            make_cli_command("inspect --target gfx942 --json")
                .arg(path)
                .collect_kernel_field("kernel"),
            ["k"]
        );
    }
}
