//! Compiled OpenCL kernels produce the same outputs as PoCL on every kind of target.

use std::path::Path;
use std::{env, fs};

use rayon::prelude::*;
use wavetank_oracle::{case::Case, generate, llvm};

use crate::make_cli_command;

const TARGETS: [&str; 12] = [
    "gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030",
    "gfx1100", "gfx1151", "gfx1201",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variant {
    Optimized,
    /// Every value lives in scratch, with calls and whole-wave SGPR spills.
    Unoptimized,
    /// Too few VGPRs, which forces spills.
    VgprLimited,
    Wave64,
}

impl Variant {
    const ALL: [Self; 4] = [Self::Optimized, Self::Unoptimized, Self::VgprLimited, Self::Wave64];

    pub fn build(self, target: &str, source: &str, flags: &[&str]) -> Vec<u8> {
        let compile = |extra_flags: &[&str]| {
            llvm::compile_opencl(target, source, &[flags, extra_flags].concat())
        };
        let compile_with_limit = |vgpr_limit: u32| {
            compile(&[
                "-O2",
                &format!("-Dkernel=__attribute__((amdgpu_num_vgpr({vgpr_limit}))) __kernel"),
            ])
        };
        let built = match self {
            Self::Optimized => compile(&["-O2"]),
            Self::Unoptimized => compile(&["-O0"]),
            // Register allocation fails for a few kernels at the lowest limit.
            Self::VgprLimited => compile_with_limit(24)
                .or_else(|_| compile_with_limit(32))
                .or_else(|_| compile_with_limit(64)),
            Self::Wave64 => compile(&["-O2", "-mwavefrontsize64"]),
        };
        built.unwrap_or_else(|diagnostics| panic!("{diagnostics}"))
    }
}

pub fn load_case(name: &str) -> Case {
    Case::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../oracle/kernels/{name}.cl")))
}

/// Each case runs every `stride`-th build, starting at a different index. `WAVETANK_ALL_BUILDS`
/// selects all builds.
fn assert_conformance(cases: &[Case], stride: usize) {
    let stride = if env::var_os("WAVETANK_ALL_BUILDS").is_some() { 1 } else { stride };
    let builds = TARGETS.iter().flat_map(|&target| Variant::ALL.map(|variant| (target, variant)));
    let builds: Vec<_> = builds
        .filter(|&(target, variant)| variant != Variant::Wave64 || target.len() > "gfx900".len())
        .collect();
    let expected: Vec<_> = cases.iter().map(|case| case.run_on_host(1).0).collect();

    let select_builds = |(case_index, case): (usize, &'_ Case)| -> Vec<_> {
        let supported = builds.iter().filter(|(target, _)| case.supports_target(target));
        supported
            .skip(case_index % stride)
            .step_by(stride)
            .map(|&build| (case_index, build))
            .collect()
    };
    let jobs: Vec<_> = cases.iter().enumerate().flat_map(select_builds).collect();
    let run_job = |&(case_index, (target, variant)): &(usize, (&str, Variant))| {
        let (case, directory) = (&cases[case_index], tempfile::tempdir().unwrap());
        let code = directory.path().join("kernel.hsaco");
        fs::write(&code, variant.build(target, &case.source, &[])).unwrap();
        let options = [
            case.write_inputs_and_list_options(directory.path()),
            case.list_save_options(directory.path()),
        ]
        .concat();
        let failure =
            ["run --mode fast", "run --mode timed", "check"].into_iter().find_map(|command| {
                let output = make_cli_command(command).arg(&code).args(&options).output().unwrap();
                let format_output = || {
                    String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned()
                };
                let compared = if output.status.success() {
                    case.compare_outputs(&expected[case_index], directory.path())
                } else {
                    Err(format_output())
                };
                compared.err().map(|failure| format!("{command}: {failure}"))
            });
        failure.map(|failure| format!("{} {target} {variant:?}, {failure}", case.name))
    };
    let failures: Vec<_> = jobs.par_iter().filter_map(run_job).collect();
    assert!(
        jobs.len() >= cases.len() && failures.is_empty(),
        "{} of {} builds failed:\n{}",
        failures.len(),
        jobs.len(),
        failures.join("\n")
    );
}

#[test]
#[ignore = "needs LLVM 22 and PoCL"]
fn written_kernels_match_pocl() {
    let paths = Case::list_paths(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../oracle/kernels"));
    assert_conformance(&paths.iter().map(|path| Case::read(path)).collect::<Vec<_>>(), 5);
}

#[test]
#[ignore = "needs LLVM 22 and PoCL"]
fn random_kernels_match_pocl() {
    assert_conformance(&(0..20).map(generate::generate_case).collect::<Vec<_>>(), 10);
}
