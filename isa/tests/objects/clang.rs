//! Builds test inputs with clang.

use std::{fs, process::Command};

use wavetank_isa::{
    analysis::{ControlFlowGraph, decode_kernel_and_callees},
    object::CodeObject,
};

pub struct Output {
    pub file: Vec<u8>,
    pub stderr: String,
}

/// Builds `source` for AMDHSA. The flags are separated by spaces, and name the language and chip.
pub fn build(source: &str, flags: &str) -> Output {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("source"), source).unwrap();
    let output = Command::new("clang-22")
        .current_dir(directory.path())
        .args(["--target=amdgcn-amd-amdhsa", "-nogpulib", "-w"])
        .args(flags.split_whitespace())
        .args(["source", "-o", "output"])
        .output()
        .expect("clang-22 is on PATH");
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "clang-22 {flags}: {stderr}");
    Output { file: fs::read(directory.path().join("output")).unwrap(), stderr }
}

/// Assembles a kernel called `k`, with no metadata.
pub fn assemble(flags: &str, code: &str, directives: &str) -> Vec<u8> {
    let source = format!(
        ".text\n.globl k\n.protected k\n.p2align 8\nk:\n{code}\n\
         .rodata\n.p2align 6\n.amdhsa_kernel k\n{directives}\n.end_amdhsa_kernel\n"
    );
    build(&source, &format!("-xassembler {flags}")).file
}

/// Assembles and decodes `code` for gfx900.
pub fn assemble_graph(code: &str) -> ControlFlowGraph {
    let registers = ".amdhsa_next_free_vgpr 8\n.amdhsa_next_free_sgpr 8";
    let file = assemble("-mcpu=gfx900 -c", code, registers);
    let object = CodeObject::parse(&file).unwrap();
    decode_kernel_and_callees(&object, &object.kernels()[0]).unwrap().remove(0).1
}
