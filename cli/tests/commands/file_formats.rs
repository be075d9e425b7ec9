//! Files that are not raw data, as arguments and as expected outputs.

use std::{
    fs,
    io::Write,
    process::{Command, Stdio},
};

use crate::{
    BuiltKernel, CommandExt, TestDirectory, assert_contains_all, get_tests_directory,
    make_cli_command,
};

const SUM: &str = "run ../../examples/sum.hsaco --grid 1 --block 1";

fn launch_with_file(directory: &TestDirectory, name: &str) -> Command {
    make_cli_command(&format!("{SUM} --arg @{} --arg f32x1", directory.path(name).display()))
}

#[test]
fn format_is_rejected_by_header_under_any_name() {
    let directory = TestDirectory::new();
    let headers: [(&[u8], &str); _] = [
        (b"\x28\xb5\x2f\xfd\x24\x04", "zstd"),
        (b"\x04\x22\x4d\x18\x64\x40\xa7", "lz4"),
        (b"7z\xbc\xaf\x27\x1c\0\x04", "7z"),
        (b"\x10\0\0\0\0\0\0\0{\"a\":{}}        ", "safetensors"),
        (b"GGUF\x03\0\0\0", "GGUF"),
        (b"\x89HDF\r\n\x1a\n", "HDF5"),
        (b"MATLAB 5.0 MAT-file", "MATLAB"),
        (b"PAR1\x15\x04", "Parquet"),
        (b"ARROW1\0\0", "Arrow"),
        (b"\x89PNG\r\n\x1a\n", "PNG"),
        (b"\xff\xd8\xff\xe0\0\x10JFIF\0", "JPEG"),
        (b"1.5,2.5\n3.5,4.5\n", "CSV"),
        (b"1.5\n2.5\n", "text file of numbers"),
        (b"[1.5, 2.5]", "JSON"),
    ];
    for (header, format_name) in headers {
        directory.write_file("in.bin", header);
        assert_contains_all(
            &launch_with_file(&directory, "in.bin").expect_exit_code(2),
            &["in.bin is", format_name],
        );
    }
}

#[test]
#[ignore = "needs Python 3"]
fn files_that_python_writes_are_rejected_under_any_name() {
    let directory = TestDirectory::new();
    let script = "
import bz2, collections, gzip, lzma, pickle, sqlite3, tarfile, zipfile
data = bytes(range(256))
for name, module in ('gzip', gzip), ('bzip2', bz2), ('xz', lzma):
    with module.open(name, 'wb') as file: file.write(data)
for name, member in ('npz', 'arr_0.npy'), ('PyTorch', 'archive/data.pkl'), ('zip', 'a.bin'):
    with zipfile.ZipFile(name, 'w') as file: file.writestr(member, data)
with tarfile.open('tar', 'w') as file: file.add('zip')
sqlite3.connect('SQLite').execute('create table t(x)')
for protocol in range(2, 6):
    for index, value in enumerate([[1.0, 2.0], collections.OrderedDict(a=1)]):
        with open(f'pickle-{protocol}-{index}', 'wb') as file: pickle.dump(value, file, protocol)";
    Command::new("python3").args(["-c", script]).current_dir(directory.path("")).expect_success();
    let paths: Vec<_> = fs::read_dir(directory.path("")).unwrap().flatten().collect();
    assert_eq!(paths.len(), 16);
    for entry in paths {
        let format_name = entry.file_name().into_string().unwrap();
        for name in ["in.bin", "in.npy"] {
            fs::copy(entry.path(), directory.path(name)).unwrap();
            let message = launch_with_file(&directory, name).expect_exit_code(2);
            let description = message.split_once(" is a").unwrap().1.split(',').next().unwrap();
            assert_contains_all(description, &[format_name.split('-').next().unwrap()]);
        }
    }
}

#[test]
fn format_is_rejected_by_extension_ignoring_case() {
    let directory = TestDirectory::new();
    for (name, format_name) in [("a.NPZ", ".npz archive"), ("a.npy.Gz", "gzip"), ("a.Csv", "CSV")] {
        directory.write_file(name, [0; 4]);
        assert_contains_all(
            &launch_with_file(&directory, name).expect_exit_code(2),
            &[format_name],
        );
    }
}

#[test]
fn raw_data_that_starts_with_a_short_magic_number_is_accepted() {
    let directory = TestDirectory::new();
    let values: [&[u8]; _] = [
        b"\x1f\x8b\x08\x3f",
        b"PK\x80\x3f",
        b"\x80\x04\x95\x3f",
        b"\xff\xd8\xff\x3f",
        b"BZh9",
        b"1,2\n",
    ];
    for value in values {
        directory.write_file("in.bin", value.repeat(16));
        launch_with_file(&directory, "in.bin").expect_success();
    }
}

#[test]
#[cfg(unix)]
fn format_is_rejected_from_a_pipe() {
    let mut command = make_cli_command(&format!("{SUM} --arg @/dev/stdin --arg f32x1"));
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"x,y\n1,2\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_contains_all(&String::from_utf8_lossy(&output.stderr), &["CSV"]);
}

#[test]
fn format_is_rejected_as_an_expected_output() {
    let directory = TestDirectory::new();
    fs::copy(get_tests_directory().join("../../examples/sum.hsaco"), directory.path("sum.hsaco"))
        .unwrap();
    for (name, format_name) in [("total.npz", ".npz archive"), ("total.txt", "file of numbers")] {
        directory.write_file(name, "0.0\n");
        let launch =
            "format = 1\ninput = 'sum.hsaco'\ngrid = 1\nblock = 1\nargs = ['f32x1', 'f32x1']";
        let path = directory
            .write_file("launch.toml", format!("{launch}\n[[expect]]\narg = 1\nvalue = '@{name}'"));
        assert_contains_all(&make_cli_command("run").arg(path).expect_exit_code(2), &[format_name]);
    }
}

#[test]
fn text_file_is_accepted_for_a_char_pointer() {
    let source = "kernel void last(global const char *text, global uint *out) { *out = text[6]; }";
    let built = BuiltKernel::from_opencl("gfx90a", source);
    fs::write(built.0.path().join("in.txt"), "1,2\n3,4\n").unwrap();
    built
        .make_command("run --grid 1 --block 1 --arg @in.txt --arg u32x1 --save 1=out.bin")
        .expect_success();
    assert_eq!(built.read_dwords("out.bin"), [u32::from(b'4')]);
}
