//! Arguments against the types in a kernel's metadata, mangled name, DWARF or Triton files.

use std::{fs, path::Path, process::Command};

use crate::{
    CommandExt, TestDirectory, assert_contains_all, get_tests_directory, make_cli_command,
    read_test_file,
};

fn write_array(directory: &TestDirectory, descr: &str, element_bytes: usize) {
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': (64,), }}");
    let data = vec![1; 64 * element_bytes];
    let file = [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), &data].concat();
    directory.write_file(&format!("{}.npy", &descr[1..]), file);
}

/// A directory with `f4.npy`, `b1.npy` and so on, named after NumPy's type codes.
fn create_array_directory() -> TestDirectory {
    let directory = TestDirectory::new();
    for descr in ["<f2", "<f4", "<f8", "<i4", "<i8", "<u2", "|u1", "|b1", "<c8", "|V2", "|V1"] {
        write_array(&directory, descr, descr[2..].parse().unwrap());
    }
    directory.write_file("raw.bin", [1; 256]);
    directory
}

fn make_launch_command(directory: &TestDirectory, options: &str, specs: &str) -> Command {
    let mut command = make_cli_command(options);
    command.args(specs.split_whitespace().map(|spec| format!("--arg={spec}")));
    command.current_dir(directory.path(""));
    command
}

/// A parameter's type, the name of its element type, and the specs that it accepts and rejects.
type TypeCase<'a> = (&'a str, &'a str, &'a str, &'a str);

/// Passes each spec of each case to the kernel whose only parameter has that case's type.
fn assert_type_cases(directory: &TestDirectory, code: &Path, cases: &[TypeCase]) {
    for (index, (declaration, element_name, accepted, rejected)) in cases.iter().enumerate() {
        let code = code.display();
        let options = format!("run {code} --mode fast --grid 1 --block 1 --kernel *k{index}_*");
        for spec in accepted.split_whitespace() {
            make_launch_command(directory, &options, spec).expect_success();
        }
        for spec in rejected.split_whitespace() {
            let message = make_launch_command(directory, &options, spec).expect_exit_code(2);
            let first_line = message.lines().next().unwrap();
            assert!(first_line.contains("argument 0 has type"), "{declaration}, {spec}: {message}");
            assert_contains_all(first_line, &[&format!("{element_name})")]);
        }
    }
}

fn define_kernels(prefix: &str, cases: &[TypeCase]) -> String {
    let define =
        |(index, case): (usize, &TypeCase)| format!("{prefix} void k{index}_({} x) {{}}\n", case.0);
    cases.iter().enumerate().map(define).collect()
}

#[test]
fn mismatching_buffer_type_is_rejected_by_every_command_and_in_a_launch_file() {
    let directory = create_array_directory();
    fs::copy(get_tests_directory().join("../../examples/sum.hsaco"), directory.path("sum.hsaco"))
        .unwrap();
    directory.write_file(
        "launch.toml",
        "format = 1\ninput = 'sum.hsaco'\ngrid = 1\nblock = 64\nargs = ['@f8.npy', 'f32x1']",
    );
    let phrases = ["argument 0 has type float* (a buffer of f32)", "buffer of f64", "float64"];
    for subcommand in ["run", "check", "step", "sweep"] {
        let options = format!("{subcommand} sum.hsaco --grid 1 --block 64");
        assert_contains_all(
            &make_launch_command(&directory, &options, "@f8.npy f32x1").expect_exit_code(2),
            &phrases,
        );
    }
    for options in ["run", "check", "step", "sweep", "compare launch.toml"] {
        assert_contains_all(
            &make_launch_command(&directory, &format!("{options} launch.toml"), "")
                .expect_exit_code(2),
            &phrases,
        );
    }
    let options = "run sum.hsaco --grid 1 --block 64";
    let message = make_launch_command(&directory, options, "@f8.npy").expect_exit_code(2);
    assert_contains_all(
        &message,
        &["takes 2 arguments", "0  float*", "1  uint*", "such as u32x1024"],
    );
}

#[test]
fn types_are_read_from_opencl_metadata() {
    let cases = [
        (
            "global const float *restrict",
            "f32",
            "@f4.npy @c8.npy @u1.npy @V1.npy @raw.bin u8x4:1 f64x4 i32x4:0 u64:0 null",
            "@f8.npy @f2.npy @i4.npy @b1.npy @V2.npy u32x4:iota i8x4:1 f64:1",
        ),
        ("constant int4 *", "i32", "@i4.npy u32x4:random", "@i8.npy @f4.npy i16x4:1"),
        ("global half *", "f16", "@f2.npy", "@V2.npy @u2.npy bf16x4:1"),
        ("global ushort *", "u16", "@u2.npy @V2.npy i16x4:1", "@f2.npy"),
        ("global atomic_uint *", "u32", "@i4.npy", "@f4.npy"),
        ("global uchar *", "", "@f8.npy @b1.npy", ""),
        ("global void *", "", "@f8.npy", ""),
        ("global struct Point *", "", "@f8.npy", ""),
        ("float", "f32", "f32:2 bytes:00000040", "u32:2 i32:0 f64:2 f32x4:iota"),
        ("uint", "u32", "i32:-1 u32:1", "f32:1 u64:1"),
        ("float2", "f32", "bytes:0000004000000040", "f64:1 u64:1"),
        ("enum Mode", "", "i32:0", ""),
    ];
    let kernels = define_kernels("kernel", &cases);
    let source = format!("struct Point {{ float x; int y; }}; enum Mode {{ A }};\n{kernels}");
    let directory = create_array_directory();
    let code = wavetank_oracle::prebuilt::load_opencl("gfx90a", &source);
    assert_type_cases(&directory, &directory.write_file("kernels.hsaco", code), &cases);
}

const HIP_PRELUDE: &str = "#define __global__ __attribute__((global))
    struct __half { unsigned short bits; };
    struct __hip_bfloat16 { unsigned short bits; };
    template <class T, unsigned N> struct HIP_vector_type { T data[N]; };
    template <class T> struct Pair { T first; int second; };
    typedef double real;
    typedef float vector4 __attribute__((ext_vector_type(4)));
    enum Mode { A };\n";

fn build_hip(directory: &TestDirectory, source: &str, flags: &str) -> std::path::PathBuf {
    let source = directory.write_file("kernels.hip", format!("{HIP_PRELUDE}{source}"));
    let target = "--offload-device-only --no-gpu-bundle-output --offload-arch=gfx942";
    let arguments = format!("-xhip {target} -nogpulib -nogpuinc -O2 {flags} {}", source.display());
    directory.run_clang("kernels.hsaco", &arguments)
}

#[test]
#[ignore = "needs LLVM 22"]
fn types_are_read_from_mangled_names_and_dwarf() {
    let cases = [
        ("const volatile float *__restrict__", "f32", "@f4.npy", "@f8.npy"),
        ("const real &", "f64", "@f8.npy", "@f4.npy @c8.npy @i8.npy"),
        ("unsigned long long *", "u64", "@i8.npy", "@i4.npy @f8.npy"),
        ("signed char *", "i8", "@b1.npy @u1.npy", "@i4.npy"),
        ("const char *", "", "@i4.npy", ""),
        ("bool *", "bool", "@b1.npy i8x4:1", "@i4.npy"),
        ("__half *", "f16", "@f2.npy", "@f4.npy @V2.npy"),
        ("_Float16 *", "f16", "@f2.npy", "@u2.npy"),
        ("__bf16 *", "bf16", "@V2.npy @u2.npy bf16x4:1", "@f2.npy u16x4:iota"),
        ("__hip_bfloat16 *", "bf16", "@V2.npy", "@f4.npy"),
        ("HIP_vector_type<float, 4> *", "f32", "@f4.npy", "@i4.npy"),
        ("vector4 *", "f32", "@f4.npy", "@f8.npy"),
        ("Pair<float> *", "", "@i4.npy", ""),
        ("float **", "", "@i8.npy", ""),
        ("bool", "bool", "u8:1", "i32:1"),
        ("__half", "f16", "f16:1", "u16:1"),
        ("real", "f64", "f64:1", "u64:1 f32:1"),
        ("Mode", "", "u32:0", ""),
    ];
    let directory = create_array_directory();
    let mangled = format!("namespace outer {{ {} }}", define_kernels("__global__", &cases));
    assert_type_cases(&directory, &build_hip(&directory, &mangled, ""), &cases);
    let unmangled = define_kernels("extern \"C\" __global__", &cases);
    assert_type_cases(&directory, &build_hip(&directory, &unmangled, "-g"), &cases);
    let without_types = build_hip(&directory, &unmangled, "");
    assert_type_cases(&directory, &without_types, &[("", "", "@f8.npy", "")]);
}

#[test]
#[ignore = "needs LLVM 22"]
fn template_arguments_and_substitutions_are_resolved() {
    let directory = create_array_directory();
    let source = "template <class T, int N, class U> __global__ void
        blend(const T *a, Pair<Pair<U>> *b, const T *c, U d) {}
        template __global__ void blend<double, 4, short>(const double *, Pair<Pair<short>> *, const double *, short);";
    let options = format!("run {} --grid 1 --block 1", build_hip(&directory, source, "").display());
    make_launch_command(&directory, &options, "@f8.npy @i4.npy @f8.npy u16:1").expect_success();
    for (specs, phrase) in [
        ("@f8.npy @i4.npy @f4.npy u16:1", "argument 2 has type double const* (a buffer of f64)"),
        (
            "@f8.npy @i4.npy @f8.npy f16:1",
            "type short (i16), but the launch gives a scalar of type f16",
        ),
        ("@f8.npy", "3  short: 2 bytes, such as i16:1"),
    ] {
        assert_contains_all(
            &make_launch_command(&directory, &options, specs).expect_exit_code(2),
            &[phrase],
        );
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn types_are_resolved_through_typedefs_and_extern_c() {
    let directory = create_array_directory();
    directory
        .write_file("typedef.cl", "typedef float real; kernel void k(global real *a, real b) {}");
    directory.write_file("plain.hip", "extern \"C\" __global__ void k(float *a, float b) {}");
    for source in ["typedef.cl", "plain.hip"] {
        let options = format!("run {source} --target gfx90a --grid 1 --block 1");
        make_launch_command(&directory, &options, "@f4.npy f32:2").expect_success();
        let message =
            make_launch_command(&directory, &options, "@f4.npy u32:2").expect_exit_code(2);
        assert_contains_all(
            &message,
            &["argument 1", "(f32)", "type u32", "* a: a buffer, such as f32x"],
        );

        let mut command = make_launch_command(&directory, &options, "@f4.npy f32:2");
        let output =
            command.args(["--", "-Rpass-analysis=kernel-resource-usage"]).output().unwrap();
        let remarks = String::from_utf8(output.stderr).unwrap();
        assert_eq!(remarks.matches("Function Name: k ").count(), 1, "{remarks}");
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn each_type_of_a_parameter_pack_is_checked() {
    let directory = create_array_directory();
    let source = "template <class... T> __global__ void k(T *...pointers) {}
        template __global__ void k<float, int>(float *, int *);";
    directory.write_file("pack.hip", source);
    let options = "run pack.hip --target gfx90a --grid 1 --block 1";
    make_launch_command(&directory, options, "@f4.npy @i4.npy").expect_success();
    let message = make_launch_command(&directory, options, "@i4.npy @i4.npy").expect_exit_code(2);
    assert_contains_all(&message, &["argument 0 has type float* (a buffer of f32)"]);
}

#[test]
fn triton_3_4_kernel_launches_with_types_from_its_sidecar_files() {
    let directory = create_array_directory();
    let copy_fixture = |extension: &str| {
        let name = format!("scale.{extension}");
        directory.write_file(&name, read_test_file(&format!("fixtures/triton-3.4/{name}")));
    };
    let options = "run scale.hsaco --grid 1 --save 0=out.bin";
    let assert_launches = || {
        make_launch_command(&directory, options, "f32x3:1.5 f32:2 i32:2").expect_success();
        let expected = [3f32, 3.0, 1.5].map(f32::to_le_bytes);
        assert_eq!(fs::read(directory.path("out.bin")).unwrap(), expected.as_flattened());
        let message = make_launch_command(&directory, options, "f32x3 f32:2").expect_exit_code(2);
        assert!(message.contains("takes 3 arguments") && !message.contains("\n  3 "), "{message}");
    };
    ["hsaco", "json"].into_iter().for_each(copy_fixture);
    assert_launches();

    copy_fixture("llir");
    assert_launches();
    let message =
        make_launch_command(&directory, options, "@f4.npy i32:2 i32:2").expect_exit_code(2);
    assert_contains_all(&message, &["argument 1 has type f32", "scalar of type i32"]);

    copy_fixture("ttir");
    // Without the version, the scratch pointer is the one that the .ttir does not have.
    directory.write_file("scale.json", r#"{"name": "scale", "num_warps": 4, "shared": 0}"#);
    assert_launches();
    let message =
        make_launch_command(&directory, options, "@f8.npy f32:2 i32:2").expect_exit_code(2);
    assert_contains_all(&message, &["argument 0 has type *f32", "buffer of f64"]);
}
