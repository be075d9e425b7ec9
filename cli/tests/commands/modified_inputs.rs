//! An input that is modified during a command has no effect on it.
#![cfg(unix)]

use std::fs;

use crate::{
    BUNDLE, CommandExt, TestDirectory, assert_contains_all, make_cli_command,
    output_paths::{create_example_directory, make_shell_command},
    read_test_file,
};

#[test]
fn array_and_code_object_can_be_overwritten_or_truncated_during_a_run() {
    // The second argument is a pipe, which blocks the run until the files have been modified.
    for modification in [": >$file", "dd if=/dev/zero of=$file bs=4096 count=1 conv=notrunc"] {
        let directory = create_example_directory();
        directory.write_file("in.bin", 1.5f32.to_le_bytes().repeat(2 << 20));
        let script = format!(
            "mkfifo pipe
            (exec >pipe; for file in in.bin sum.hsaco; do {modification}; done; head -c 4 /dev/zero) &
            wavetank run sum.hsaco --grid 1 --block 64 --arg @in.bin --arg @pipe --save 1=out.bin"
        );
        make_shell_command(&directory, &script).expect_success();
        assert_eq!(fs::read(directory.path("out.bin")).unwrap(), 96f32.to_le_bytes());
    }
}

#[test]
fn piped_array_is_reused_for_every_launch_of_a_command() {
    let directory = create_example_directory();
    directory.write_file("in.bin", 1.5f32.to_le_bytes().repeat(64));
    for command in ["sweep", "compare sum.toml"] {
        let script =
            format!("cat in.bin | wavetank {command} sum.toml --arg @/dev/stdin --arg f32x1");
        let report = make_shell_command(&directory, &script).expect_success();
        assert!(!report.contains("expect"), "{report}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn sweep_rebuilds_from_the_original_source_and_headers() {
    for modification in ["echo damaged | tee k.cl value.h >in.bin", "rm -f k.cl value.h in.bin"] {
        let directory = TestDirectory::new();
        directory.write_file(
            "k.cl",
            "#include \"value.h\"\nkernel void k(global int *p) { *p += VALUE; }",
        );
        directory.write_file("value.h", "#define VALUE 7");
        directory.write_file("in.bin", 5i32.to_le_bytes());
        directory.write_file(
            "k.toml",
            "format = 1\ninput = 'k.cl'\ndevice = 'mi210'\ngrid = 1\nblock = 1\n\
             args = ['@in.bin']\nexpect = [{ arg = 0, value = 'i32x1:12' }]",
        );
        let clang = format!(
            "#!/bin/sh\ncase \"$*\" in *forceattrs*) {modification};; esac\nexec clang-22 \"$@\""
        );
        directory.write_file("wrapper", clang);
        let script = "cp wrapper clang; chmod +x clang; wavetank sweep k.toml --clang ./clang --waves 8 --json";
        let report = make_shell_command(&directory, script).expect_json();
        assert_ne!(fs::read(directory.path("value.h")).unwrap_or_default(), b"#define VALUE 7");
        let points = report["points"].as_array().unwrap();
        assert_eq!(points.len(), 1, "{report}");
        assert!(points.iter().all(|point| point["breaches"] == serde_json::json!([])), "{report}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn array_and_source_can_be_overwritten_during_the_build() {
    let directory = TestDirectory::new();
    directory.write_file("k.cl", "kernel void k(global int *p) { *p += 7; }");
    directory.write_file("in.bin", 5i32.to_le_bytes());
    directory
        .write_file("wrapper", "#!/bin/sh\necho damaged | tee k.cl >in.bin\nexec clang-22 \"$@\"");
    let script = "cp wrapper clang; chmod +x clang
        wavetank run k.cl --clang ./clang --target gfx90a --grid 1 --block 1 --arg @in.bin --save 0=out";
    let output = make_shell_command(&directory, script).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert_eq!(fs::read(directory.path("out")).unwrap(), 12i32.to_le_bytes());
}

#[test]
fn large_binary_is_read_in_chunks() {
    let directory = TestDirectory::new();
    let object = read_test_file("../../examples/sum.hsaco");
    let mut bundle = b"__CLANG_OFFLOAD_BUNDLE__".to_vec();
    bundle.extend([1, 57, object.len() as u64, 1].map(u64::to_le_bytes).concat());
    bundle.extend([b"k", &object[..]].concat());
    let padding = vec![0; 17 << 20];
    let bytes =
        [&bundle[..], &read_test_file(BUNDLE), &padding, &read_test_file(BUNDLE), &bundle].concat();
    let path = directory.write_file("large", &bytes);
    let mut kernels =
        make_cli_command("inspect --target gfx90a --json").arg(path).collect_kernel_field("kernel");
    kernels.retain(|name| name == "sum" || name == "total");
    assert_eq!(kernels, ["sum", "total", "total", "sum"]);

    let path = directory.write_file("truncated", &bytes[..bytes.len() - 1]);
    assert_contains_all(&make_cli_command("inspect").arg(path).expect_exit_code(2), &["cut short"]);
}
