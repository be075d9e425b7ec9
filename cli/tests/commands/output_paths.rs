//! Outputs never overwrite another file, and a signal leaves no temporary file.
#![cfg(unix)]

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::{fs::symlink, process::ExitStatusExt},
    process::{Child, Command, Stdio},
};

use crate::{CommandExt, TestDirectory, assert_contains_all, read_test_file};

/// Adds 64 times 1.5 into argument 1.
const RUN_SUM: &str = "wavetank run sum.hsaco --grid 1 --block 64 --arg f32x64:1.5 --arg f32x1";
const SUM_BYTES: [u8; 4] = 96f32.to_le_bytes();

/// A directory that holds `sum.hsaco` and `sum.toml`.
pub fn create_example_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    for name in ["sum.hsaco", "sum.toml"] {
        directory.write_file(name, read_test_file(&format!("../../examples/{name}")));
    }
    directory
}

/// Runs `script` in `directory`, with the binary under test as `make_cli_command`.
pub fn make_shell_command(directory: &TestDirectory, script: &str) -> Command {
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_wavetank"));
    let path = format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut command = Command::new("sh");
    command.args(["-ec", script]).env("PATH", path).current_dir(directory.path(""));
    command
}

fn list_names(directory: &TestDirectory) -> Vec<String> {
    let entries = fs::read_dir(directory.path("")).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_input_is_protected(directory: &TestDirectory, script: &str, name: &str) {
    let original = fs::read(directory.path(name)).unwrap();
    let message = make_shell_command(directory, script).expect_exit_code(2);
    assert!(message.contains("would overwrite") || message.contains("same file"), "{message}");
    assert_contains_all(&message, &[name]);
    assert_eq!(fs::read(directory.path(name)).unwrap(), original, "{script}");
}

#[test]
fn output_is_rejected_under_every_path_of_an_input() {
    let directory = create_example_directory();
    let setup = "mkdir sub; ln -s ../sum.hsaco sub/symbolic; ln sum.hsaco hard; ln -s . here";
    make_shell_command(&directory, setup).expect_success();
    for path in ["sum.hsaco", "$PWD/sub/.././sum.hsaco", "sub/symbolic", "hard", "here/sum.hsaco"] {
        for option in ["--save 1=", "--html ", "--trace "] {
            assert_input_is_protected(
                &directory,
                &format!("{RUN_SUM} {option}{path}"),
                "sum.hsaco",
            );
        }
    }
    for script in
        [&format!("{RUN_SUM} --save 1=/dev/fd/3 3>>hard"), "wavetank disasm sum.hsaco >>hard"]
    {
        assert_input_is_protected(&directory, script, "sum.hsaco");
    }
}

#[test]
fn every_kind_of_input_is_protected_in_every_command() {
    let directory = create_example_directory();
    directory.write_file("in.bin", [0; 256]);
    directory.write_file("expected.bin", [0; 4]);
    directory.write_file("gpu.toml", "base = 'mi210'");
    directory.write_file("triton.json", r#"{"num_warps": 1, "shared": 0}"#);
    directory.write_file(
        "all.toml",
        "format = 1\ninput = 'triton.hsaco'\ndevice = 'gpu.toml'\ngrid = 1\n\
         args = ['@in.bin', 'f32x1']\nexpect = [{ arg = 1, value = '@expected.bin' }]",
    );
    let setup = "cp sum.hsaco triton.hsaco; wavetank run all.toml --json >baseline.json
        wavetank sweep sum.toml --shard 1/1 >shard.json";
    make_shell_command(&directory, setup).expect_success();
    for command in ["run", "check", "sweep", "compare baseline.json"] {
        for name in
            ["all.toml", "triton.hsaco", "triton.json", "gpu.toml", "in.bin", "expected.bin"]
        {
            let script = format!("wavetank {command} all.toml --html {name}");
            assert_input_is_protected(&directory, &script, name);
        }
    }
    for (command, name) in [
        ("compare baseline.json all.toml --html", "baseline.json"),
        ("compare sum.hsaco triton.hsaco --html", "triton.hsaco"),
        ("compare sum.toml sum.toml --device-b gpu.toml --html", "gpu.toml"),
        ("sweep sum.toml --devices gpu.toml --html", "gpu.toml"),
        ("merge shard.json --html", "shard.json"),
        ("export spill --device gpu.toml --output", "gpu.toml"),
    ] {
        assert_input_is_protected(&directory, &format!("wavetank {command} {name}"), name);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn source_and_included_files_are_protected() {
    let directory = TestDirectory::new();
    directory
        .write_file("k.cl", "#include \"a b.h\"\nkernel void k(global int *out) { *out = VALUE; }");
    directory.write_file("a b.h", "#include <inner.h>");
    directory.write_file("inner.h", "#define VALUE 7");
    let launch = "--target gfx90a --grid 1 --block 1 --arg i32x1";
    for name in ["k.cl", "a b.h", "inner.h"] {
        let script = format!("wavetank run k.cl {launch} --save 0='{name}' -- -I.");
        assert_input_is_protected(&directory, &script, name);
    }
    directory.run_clang(
        "body.inc",
        &format!(
            "-I{0} {0}/k.cl -S -O2 --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib",
            directory.path("").display()
        ),
    );
    directory.write_file("k.s", ".include \"body.inc\"");
    let script = format!("wavetank run k.s {launch} --html body.inc");
    assert_input_is_protected(&directory, &script, "body.inc");
    // The page quotes the source that a code object's debug information names.
    let script = format!(
        "clang-22 k.cl -I. -g -O2 --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -o k.hsaco
        wavetank run k.hsaco {launch} --html k.cl"
    );
    assert_input_is_protected(&directory, &script, "k.cl");
}

#[test]
fn two_outputs_are_rejected_under_every_path_of_one_file() {
    let directory = create_example_directory();
    let setup = "mkdir sub; ln -s new dangling; echo old >old; ln old hard";
    make_shell_command(&directory, setup).expect_success();
    for options in [
        "--save 1=new --html sub/../new",
        "--save 1=new --trace dangling",
        "--save 0=old --save 1=hard",
        "--html old >>hard",
        "--save 0=old --save 1=/dev/fd/3 3>>old",
    ] {
        let message =
            make_shell_command(&directory, &format!("{RUN_SUM} {options}")).expect_exit_code(2);
        assert_contains_all(&message, &["name the same file"]);
    }
    assert_eq!(fs::read(directory.path("old")).unwrap(), b"old\n");
    assert!(!directory.path("new").exists());
}

#[test]
fn file_descriptor_is_written_at_its_offset() {
    let directory = create_example_directory();
    symlink("/dev/stdout", directory.path("link")).unwrap();
    let report = make_shell_command(&directory, RUN_SUM).expect_success();
    for (path, descriptor) in [
        ("/dev/stdout", 1),
        ("link", 1),
        ("/dev/stderr", 2),
        ("/dev/fd/5", 5),
        ("/proc/self/fd/5", 5),
    ] {
        for (redirection, preserved) in [(">>", "old\n"), (">", "")] {
            directory.write_file("log", "old\n");
            let script = format!(
                "exec {descriptor}{redirection}log; echo before >&{descriptor}
                {RUN_SUM} --save 1={path}; echo after >&{descriptor}"
            );
            make_shell_command(&directory, &script).expect_success();
            let report = if descriptor == 1 { report.as_bytes() } else { &[] };
            let expected =
                [preserved.as_bytes(), b"before\n", &SUM_BYTES, report, b"after\n"].concat();
            assert_eq!(fs::read(directory.path("log")).unwrap(), expected, "{script}");
        }
    }
    for options in ["--save 1=/dev/fd/3 3>&-", "--save 1=/dev/stdin <log"] {
        let message =
            make_shell_command(&directory, &format!("{RUN_SUM} {options}")).expect_exit_code(2);
        assert_contains_all(&message, &["is not open for writing"]);
    }
}

#[test]
fn dangling_symbolic_link_is_written_through() {
    let directory = create_example_directory();
    let setup = "mkdir sub; ln -s sub/second first; ln -s target sub/second; ln -s loop loop";
    make_shell_command(&directory, setup).expect_success();
    make_shell_command(&directory, &format!("{RUN_SUM} --save 1=first")).expect_success();
    assert_eq!(fs::read(directory.path("sub/target")).unwrap(), SUM_BYTES);
    assert!(directory.path("first").is_symlink() && directory.path("sub/second").is_symlink());
    for (path, cause) in [("loop", "symbolic links"), ("absent/", "directory")] {
        let message =
            make_shell_command(&directory, &format!("{RUN_SUM} --html {path}")).expect_exit_code(2);
        assert_contains_all(&message, &[path, cause]);
    }
}

/// Starts a run that blocks on writing the returned pipe, while its other outputs are staged.
fn spawn_blocked_run(directory: &TestDirectory, env_option: &str, options: &str) -> (Child, File) {
    make_shell_command(directory, "mkfifo pipe").expect_success();
    let script = format!(
        "exec env {env_option} wavetank run sum.hsaco --block 64 --arg f32x1048576 --arg f32x1 {options}"
    );
    let child = make_shell_command(directory, &script).stdout(Stdio::null()).spawn().unwrap();
    let mut pipe = File::open(directory.path("pipe")).unwrap();
    pipe.read_exact(&mut [0]).unwrap();
    (child, pipe)
}

const SAVE_TO_PIPE: &str = "--grid 1 --save 1=out.bin --save 0=pipe";

#[test]
fn signal_removes_staged_outputs() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let directory = create_example_directory();
        let (mut child, _pipe) = spawn_blocked_run(&directory, "--default-signal", SAVE_TO_PIPE);
        assert!(list_names(&directory)[0].starts_with(".wavetank-"));
        make_shell_command(&directory, &format!("kill -{signal} {}", child.id())).expect_success();
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        assert_eq!(list_names(&directory), ["pipe", "sum.hsaco", "sum.toml"]);
    }
}

#[test]
fn ignored_signal_stays_ignored() {
    let directory = create_example_directory();
    let (mut child, mut pipe) = spawn_blocked_run(&directory, "--ignore-signal=HUP", SAVE_TO_PIPE);
    make_shell_command(&directory, &format!("kill -HUP {}", child.id())).expect_success();
    io::copy(&mut pipe, &mut io::sink()).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(list_names(&directory), ["out.bin", "pipe", "sum.hsaco", "sum.toml"]);
}

#[test]
fn signal_during_a_build_kills_clang_and_removes_its_files() {
    let (directory, temporary_directory) = (TestDirectory::new(), TestDirectory::new());
    directory.write_file("k.cl", "kernel void k() {}");
    let script = r#"printf '#!/bin/sh\necho $$ >pid; mktemp; kill -TERM $PPID; exec sleep 600' >clang
        chmod +x clang; exec wavetank inspect k.cl --target gfx90a --clang ./clang"#;
    let mut command = make_shell_command(&directory, script);
    let status = command.env("TMPDIR", temporary_directory.path("")).status().unwrap();
    assert_eq!(status.signal(), Some(libc::SIGTERM));
    assert_eq!(list_names(&temporary_directory), [""; 0]);
    make_shell_command(&directory, "kill -0 $(cat pid)").expect_exit_code(1);
}
