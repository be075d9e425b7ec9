//! `wavetank build`, the build cache, and the choice of headers.
#![cfg(target_os = "linux")]

use std::{fs, process::Command};

use serde_json::Value;

use crate::{
    CommandExt, TestDirectory, assert_contains_all, hip_headers::find_triton_headers,
    make_cli_command, output_paths::make_shell_command,
};

/// A directory with a cache of its own, and a `./clang` that counts its runs.
struct Project(TestDirectory);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let directory = TestDirectory::new();
        for (name, text) in files {
            fs::create_dir_all(directory.path(name).parent().unwrap()).unwrap();
            directory.write_file(name, text);
        }
        directory.write_file("wrapper", "#!/bin/sh\necho >>runs\nexec clang-22 \"$@\"");
        make_shell_command(&directory, "cp wrapper clang; chmod +x clang").expect_success();
        Self(directory)
    }

    fn make_command(&self, arguments: &str) -> Command {
        let mut command = make_cli_command(arguments);
        command.current_dir(self.0.path("")).env("WAVETANK_CACHE_DIR", self.0.path("cache"));
        command
    }

    /// The number of runs of `./clang` since the previous call.
    fn take_run_count(&self) -> usize {
        let run_count = fs::read(self.0.path("runs")).unwrap_or_default().len();
        self.0.write_file("runs", "");
        run_count
    }
}

#[test]
fn invalid_inputs_and_outputs_are_rejected_before_clang_runs() {
    let project = Project::new(&[("a.hip", "kept"), ("notes.txt", "")]);
    for (arguments, expected) in [
        ("a.hip -o ./a.hip", "would overwrite the input"),
        ("absent.hip -o app", "cannot read absent.hip"),
        ("notes.txt -o app", "notes.txt is not a source"),
        ("a.hip -o app --target gfx942 --device mi210", "--target is gfx942"),
        ("a.hip -o app -- -o other", "-o cannot be among the flags"),
    ] {
        let mut command = project.make_command(&format!("build --clang ./clang {arguments}"));
        assert_contains_all(&command.expect_exit_code(2), &[expected]);
    }
    let mut command = project.make_command("build --clang ./clang a.hip -o app");
    let message = command.env("WAVETANK_HEADERS", "absent").expect_exit_code(2);
    assert_contains_all(&message, &["WAVETANK_HEADERS is absent"]);
    assert_eq!(project.take_run_count(), 0);
    assert_eq!(fs::read(project.0.path("a.hip")).unwrap(), b"kept");
}

#[test]
#[ignore = "needs LLVM 22"]
fn kernel_is_rebuilt_only_when_something_that_it_reads_changes() {
    let source = "#include <value.h>\nkernel void k(global int *p) { *p = VALUE * SCALE; }";
    let project = Project::new(&[
        ("k.cl", source),
        ("first/other.h", ""),
        ("second/value.h", "#define VALUE 1"),
    ]);
    let run_kernel = |scale: u32| {
        let launch =
            "run k.cl --clang ./clang --target gfx90a --grid 1 --block 1 --arg i32x1 --save 0=out";
        project
            .make_command(&format!("{launch} -- -Ifirst -I second -DSCALE={scale}"))
            .expect_success();
        (fs::read(project.0.path("out")).unwrap()[0], project.take_run_count() > 0)
    };
    assert_eq!([run_kernel(1), run_kernel(1), run_kernel(3)], [(1, true), (1, false), (3, true)]);
    project.0.write_file("second/value.h", "#define VALUE 2");
    assert_eq!([run_kernel(3), run_kernel(3)], [(6, true), (6, false)]);
    project.0.write_file("first/value.h", "#define VALUE 5");
    assert_eq!(run_kernel(3), (15, true));
}

#[test]
#[ignore = "needs LLVM 22"]
fn program_links_sources_objects_and_device_functions() {
    let main = r#"
        #include <cuda_runtime.h>
        __device__ int triple(int);
        extern "C" int get_seed(void), get_device_count(void);
        __device__ int value;
        static __global__ void store(int seed) { value = triple(seed); }
        int main() {
          int result;
          store<<<1, 1>>>(get_seed());
          cudaMemcpyFromSymbol(&result, value, sizeof result);
          printf("%d %d\n", result, get_device_count());
        }"#;
    let count = "#include <hip/hip_runtime.h>\n\
                 int get_device_count(void) { int count; hipGetDeviceCount(&count); return count; }";
    let project = Project::new(&[
        ("main.cu", main),
        ("triple.hip", "__device__ int triple(int x) { return 3 * x; }"),
        ("count.c", count),
        ("seed.c", "int get_seed(void) { return SEED; }"),
    ]);
    let build = |seed: u32| {
        project
            .make_command(&format!("build seed.c -o seed.o -- -c -DSEED={seed}"))
            .expect_success();
        let inputs = "main.cu triple.hip count.c seed.o";
        let arguments =
            format!("build {inputs} -o app --clang ./clang -- -fgpu-rdc -std=c++17 -lm");
        assert_contains_all(&project.make_command(&arguments).expect_success(), &["exec -- ./app"]);
        project.take_run_count()
    };
    build(1);
    // The stub of the runtime, and the link.
    assert_eq!([build(7), build(7)], [2, 0]);
    assert_eq!(project.make_command("exec --report report -- ./app").expect_success(), "21 1\n");
    let report: Value =
        serde_json::from_slice(&fs::read(project.0.path("report")).unwrap()).unwrap();
    assert_eq!(report["kernels"][0]["toolchain"]["headers"], "built-in");
}

#[test]
#[ignore = "needs LLVM 22"]
fn functions_without_a_reference_compute_expected_values() {
    let expected = format!("3 {}0 3.142\n", "0123456789".repeat(6));
    let mut command =
        make_cli_command("exec --device mi300x --check -- sources/hip_api/library.hip");
    assert_eq!(command.expect_success(), expected);
}

#[test]
#[ignore = "needs LLVM 22, and Triton in the python3 on PATH"]
fn installed_headers_are_preferred_unless_incomplete() {
    let kernel = "__global__ void k(float *p) { *p = sinf(*p); }";
    let with_half = format!("#include <hip/hip_fp16.h>\n{kernel}");
    let project = Project::new(&[("plain.hip", kernel), ("half.hip", &with_half)]);
    let prefix = fs::canonicalize(find_triton_headers()).unwrap();
    let find_toolchain = |source: &str| {
        let launch = "--clang ./clang --target gfx90a --grid 1 --block 1 --arg f32x1 --json";
        let mut command = project.make_command(&format!("run {source} {launch}"));
        command.env_remove("WAVETANK_HEADERS").env("HIP_PATH", &prefix).expect_json()["toolchain"]
            .take()
    };
    let toolchain = find_toolchain("plain.hip");
    assert_contains_all(toolchain["compiler"].as_str().unwrap(), &["clang version 22."]);
    assert_contains_all(
        toolchain["headers"].as_str().unwrap(),
        &["HIP 7.", prefix.to_str().unwrap()],
    );
    let libraries = format!("AMD's in {}/lib", prefix.display());
    assert_eq!(toolchain["device_libraries"], libraries);

    let toolchain = find_toolchain("half.hip");
    assert_eq!([&toolchain["headers"], &toolchain["device_libraries"]], ["built-in", &libraries]);
    project.take_run_count();
    assert_eq!((find_toolchain("half.hip"), project.take_run_count()), (toolchain, 0));
}
