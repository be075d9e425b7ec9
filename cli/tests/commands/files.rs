//! Code objects and fat binaries as input, valid and malformed.

use std::io::sink;

use clap::Parser;
use serde_json::json;

use crate::{
    BUNDLE, CommandExt, OBJECT, TestDirectory, assert_contains_all, make_cli_command,
    make_tool_command, read_test_file,
};

#[test]
fn bundle_lists_every_target_or_the_requested_one() {
    let mut targets = make_cli_command(&format!("inspect {BUNDLE} --kernel total --json"))
        .collect_kernel_field("target");
    targets.sort();
    assert_eq!(targets, ["gfx1100", "gfx90a"]);
    assert_eq!(
        make_cli_command(&format!("inspect {BUNDLE} --kernel total --target gfx90a:xnack- --json"))
            .collect_kernel_field("target"),
        ["gfx90a"]
    );
    assert_contains_all(
        &make_cli_command(&format!("inspect {BUNDLE} --target gfx942")).expect_exit_code(2),
        &["no code for gfx942", "gfx90a and gfx1100"],
    );
}

#[test]
fn device_option_implies_its_target() {
    assert_eq!(
        make_cli_command(&format!("inspect {BUNDLE} --kernel total --device mi210 --json"))
            .collect_kernel_field("target"),
        ["gfx90a"]
    );
    assert_contains_all(&make_cli_command("occupancy --device mi25").expect_success(), &["gfx900"]);
    assert_contains_all(
        &make_cli_command("occupancy --device mi25 --target gfx942").expect_exit_code(2),
        &["gfx900", "gfx942"],
    );
}

#[test]
fn concatenated_bundles_are_read_under_any_name() {
    let directory = TestDirectory::new();
    let file = directory.write_file(
        "named.cl",
        [read_test_file(BUNDLE), vec![0; 100], read_test_file(BUNDLE), read_test_file(BUNDLE)]
            .concat(),
    );
    assert_eq!(
        make_cli_command("inspect --kernel total --target gfx90a --json")
            .arg(file)
            .collect_kernel_field("kernel"),
        ["total"; 3]
    );
}

#[test]
fn triton_metadata_provides_block_size_and_lds() {
    let directory = TestDirectory::new();
    let object = directory.write_file("total.hsaco", read_test_file(OBJECT));
    directory.write_file(
        "total.json",
        "\u{feff}{\"name\": \"total\",\r\n \"num_warps\": 2, \"shared\": 32768}\r\n",
    );
    let kernel =
        &make_cli_command("inspect --kernel total --json").arg(&object).expect_json()["kernels"][0];
    assert_eq!(
        json!([
            kernel["occupancy"]["block"],
            kernel["resources"]["lds_bytes"],
            kernel["occupancy"]["waves_per_simd"]
        ]),
        json!([128, 32768, 1.0])
    );

    directory.write_file("total.json", r#"{"num_warps": 2, "sha"#);
    assert_contains_all(
        &make_cli_command("inspect").arg(&object).expect_exit_code(2),
        &["total.json", "not valid Triton metadata"],
    );
}

#[test]
fn invalid_file_is_identified_in_the_error() {
    const ABI_VERSION: usize = 8;
    const MACHINE: usize = 18;
    let (object, bundle) = (read_test_file(OBJECT), read_test_file(BUNDLE));
    let patch_byte =
        |offset: usize, value| [&object[..offset], &[value], &object[offset + 1..]].concat();
    let cases: [(Vec<u8>, i32, &[&str]); 8] = [
        (Vec::new(), 2, &["not GPU code", "empty"]),
        (b"Dear diary".to_vec(), 2, &["not GPU code", "text"]),
        (patch_byte(MACHINE, 62), 2, &["not GPU code", "x86-64"]),
        (object[..object.len() / 2].to_vec(), 2, &["cut short", "gfx90a"]),
        (bundle[..bundle.len() - 1].to_vec(), 2, &["cut short", "compressed offload bundle"]),
        (patch_byte(ABI_VERSION, 0), 2, &["too old", "v2 for gfx90a"]),
        (patch_byte(ABI_VERSION, 1), 2, &["too old", "v3 for gfx90a"]),
        (patch_byte(ABI_VERSION, 5), 3, &["code object v7"]),
    ];
    let directory = TestDirectory::new();
    for (bytes, exit_code, phrases) in cases {
        assert_contains_all(
            &make_cli_command("inspect")
                .arg(directory.write_file("input", bytes))
                .expect_exit_code(exit_code),
            phrases,
        );
    }
    assert_contains_all(
        &make_cli_command("inspect absent.hsaco").expect_exit_code(2),
        &["cannot read absent.hsaco"],
    );
}

#[test]
fn inspect_does_not_panic_on_mutated_files() {
    let directory = TestDirectory::new();
    let mut outcome_counts = [0; 2];
    for original in [read_test_file(OBJECT), read_test_file(BUNDLE)] {
        for offset in (0..64).chain((64..original.len()).step_by(61)) {
            let mut mutated = original.clone();
            mutated[offset] ^= 0xff;
            let path = directory.write_file("damaged", mutated);
            let cli = wavetank::Cli::parse_from([
                "wavetank",
                "inspect",
                "--explain",
                "--descriptor",
                path.to_str().unwrap(),
            ]);
            let result = cli.command.run(&mut sink());
            if let Err(error) = &result {
                assert_contains_all(&error.to_string(), &[path.to_str().unwrap()]);
            }
            outcome_counts[usize::from(result.is_ok())] += 1;
        }
    }
    // Both the error path and the report path were exercised.
    assert!(outcome_counts.iter().all(|&count| count > 20), "{outcome_counts:?}");
}

#[test]
#[ignore = "needs LLVM 22"]
fn every_container_that_clang_writes_is_read() {
    let directory = TestDirectory::new();
    let hip =
        "-x hip -nogpuinc -nogpulib -O2 fixtures/library.hip --offload-arch=gfx942,gfx11-generic";
    let launcher = directory.write_file("launch.h", "struct dim3 { unsigned x, y, z; };\nextern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, struct Stream *);");
    let host = format!("{hip} -include {} -fPIC", launcher.display());
    let (object, archive, old_bundle) = (
        directory.run_clang("host.o", &format!("{host} -c")),
        directory.path("host.a"),
        directory.path("v2.ccob"),
    );
    make_tool_command("llvm-ar-22", "rc").args([&archive, &object]).expect_success();
    let compressed = format!("{hip} --offload-device-only --offload-compress -o");
    make_tool_command("clang-22", &compressed)
        .arg(&old_bundle)
        .env("COMPRESSED_BUNDLE_FORMAT_VERSION", "2")
        .expect_success();
    let files = [
        directory.run_clang("plain", &format!("{hip} --offload-device-only")),
        directory.run_clang(
            "host.so",
            &format!("{host} -shared -no-hip-rt -nostdlib --offload-compress"),
        ),
        old_bundle,
        archive,
        object,
    ];
    for file in files {
        let targets = |target| {
            make_cli_command("inspect --kernel total --json --target")
                .arg(target)
                .arg(&file)
                .collect_kernel_field("target")
        };
        assert_eq!(
            [targets("gfx942"), targets("gfx1151")],
            [["gfx942"], ["gfx11-generic"]],
            "{file:?}"
        );
    }
    let bitcode = directory.run_clang(
        "bitcode",
        &format!("{hip} --offload-device-only -fgpu-rdc -c --gpu-bundle-output"),
    );
    assert_contains_all(
        &make_cli_command("inspect").arg(bitcode).expect_exit_code(2),
        &["LLVM bitcode", "gfx942"],
    );
}
