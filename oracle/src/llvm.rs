//! Builds code objects with clang 22.

use std::{fs, process::Command};

use serde::{Deserialize, Serialize};

/// The inputs of one clang invocation.
#[derive(Clone, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub struct ClangJob {
    /// The value of clang's `-x` option.
    pub language: String,
    pub target: String,
    pub flags: Vec<String>,
    pub source: String,
}

impl ClangJob {
    pub fn new(language: &str, target: &str, source: &str, flags: &[&str]) -> Self {
        Self {
            language: language.into(),
            target: target.into(),
            flags: flags.iter().map(|&flag| flag.into()).collect(),
            source: source.into(),
        }
    }

    pub fn from_assembly(target: &str, source: &str, flags: &[&str]) -> Self {
        Self::new("assembler", target, source, flags)
    }

    /// A job whose code computes exactly what PoCL computes from the OpenCL C `source`.
    pub fn from_opencl(target: &str, source: &str, flags: &[&str]) -> Self {
        let mut all_flags =
            vec!["-cl-std=CL2.0", "-ffp-contract=off", "-cl-fp32-correctly-rounded-divide-sqrt"];
        all_flags.extend(["-Xclang", "-fdenormal-fp-math-f32=ieee"]);
        all_flags.extend(["-Xclang", "-mlink-builtin-bitcode"]);
        all_flags.extend(["-Xclang", "/usr/lib/clc/amdgcn-amd-amdhsa.bc"]);
        // From code object v5, LLVM 22 has gfx8 functions read the flat apertures through a null
        // pointer.
        if target.starts_with("gfx8") {
            all_flags.push("-mcode-object-version=4");
        }
        all_flags.extend(flags);
        let source = format!("{}#line 1\n{source}", include_str!("workitem.h"));
        Self::new("cl", target, &source, &all_flags)
    }

    /// Runs clang. Returns its output file, or its diagnostics if it fails.
    pub fn run(&self) -> Result<Vec<u8>, String> {
        let directory = tempfile::tempdir().expect("cannot create a temporary directory");
        let [source_path, output_path] =
            ["kernel", "output"].map(|name| directory.path().join(name));
        fs::write(&source_path, &self.source).expect("cannot write the source");
        let output = Command::new("clang-22")
            .args(["-x", &self.language, "-target", "amdgcn-amd-amdhsa", "-nogpulib", "-w"])
            .arg(format!("-mcpu={}", self.target))
            .args(&self.flags)
            .arg(&source_path)
            .arg("-o")
            .arg(&output_path)
            .output()
            .expect("cannot run clang-22");
        if output.status.success() {
            Ok(fs::read(&output_path).expect("cannot read clang's output"))
        } else {
            Err(String::from_utf8_lossy_owned(output.stderr))
        }
    }

    /// Runs clang and returns its output file. Panics with the diagnostics if it fails.
    pub fn run_or_panic(&self) -> Vec<u8> {
        self.run().unwrap_or_else(|diagnostics| panic!("{diagnostics}"))
    }
}

pub fn run_clang(
    language: &str,
    target: &str,
    source: &str,
    flags: &[&str],
) -> Result<Vec<u8>, String> {
    ClangJob::new(language, target, source, flags).run()
}

pub fn assemble(target: &str, source: &str, flags: &[&str]) -> Vec<u8> {
    ClangJob::from_assembly(target, source, flags).run_or_panic()
}

/// Builds [`ClangJob::from_opencl`]. With the flag `-S`, returns the assembly.
pub fn compile_opencl(target: &str, source: &str, flags: &[&str]) -> Result<Vec<u8>, String> {
    ClangJob::from_opencl(target, source, flags).run()
}
