//! LLVM's assembler and disassembler, as an oracle.

use std::io::{Seek, Write};
use std::process::{Command, Stdio};

use wavetank_isa::set::Dialect;

/// An instruction that has the same bytes everywhere, to mark where one input's output ends.
const SEPARATOR: (&str, &str) = ("[0x7a,0x7a,0x4d,0xb0]", "\ts_movk_i32 s77, 0x7a7a\n");

/// Small enough that bisecting a crash is cheap.
const BATCH_INPUT_COUNT: usize = 4096;

pub struct LlvmMc {
    arguments: Vec<String>,
}

impl LlvmMc {
    pub fn new(dialect: Dialect) -> Self {
        let chip = format!("-mcpu={:?}", dialect.set).to_lowercase();
        let llvm = Self { arguments: vec!["-triple=amdgcn-amd-amdhsa".into(), chip] };
        llvm.with_feature(&format!("wavefrontsize{}", dialect.wave.lane_count()))
    }

    pub fn with_feature(mut self, feature: &str) -> Self {
        self.arguments.push(format!("-mattr=+{feature}"));
        self
    }

    /// The text of the instruction that each input starts with, if it does.
    pub fn disassemble(&self, inputs: &[Vec<u8>]) -> Vec<Option<String>> {
        inputs.chunks(BATCH_INPUT_COUNT).flat_map(|batch| self.disassemble_batch(batch)).collect()
    }

    fn disassemble_batch(&self, inputs: &[Vec<u8>]) -> Vec<Option<String>> {
        let listing: String =
            inputs.iter().map(|bytes| format!("{bytes:?}\n{}\n", SEPARATOR.0)).collect();
        let Some(output) = self.run_llvm_mc("--disassemble", &listing) else {
            // Some invalid words crash LLVM, which counts as rejecting them.
            let halves = inputs.chunks(inputs.len().div_ceil(2));
            return match inputs {
                [_] => vec![None],
                _ => halves.flat_map(|half| self.disassemble_batch(half)).collect(),
            };
        };
        let first_line = |part: &str| {
            let line =
                part.lines().find(|line| line.starts_with('\t') && !line.starts_with("\t."))?;
            Some(line.split(';').next()?.trim().to_string())
        };
        let texts: Vec<_> = output.split_terminator(SEPARATOR.1).map(first_line).collect();
        assert_eq!(texts.len(), inputs.len(), "llvm-mc lost track of its inputs");
        texts
    }

    /// The bytes of each line that is a valid instruction.
    pub fn assemble(&self, source: &str) -> Vec<Vec<u8>> {
        let output =
            self.run_llvm_mc("-show-encoding", source).expect("the assembler should not crash");
        let bytes = |line: &str| {
            let list = line.split_once("; encoding: [")?.1.strip_suffix(']')?;
            list.split(',')
                .map(|byte| u8::from_str_radix(byte.strip_prefix("0x")?, 16).ok())
                .collect()
        };
        output.lines().filter_map(bytes).collect()
    }

    /// `None` if llvm-mc crashes. An error status is expected, because some lines are invalid.
    fn run_llvm_mc(&self, action: &str, input: &str) -> Option<String> {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).unwrap();
        file.rewind().unwrap();
        let output = Command::new("llvm-mc-22")
            .args(&self.arguments)
            .arg(action)
            .env("LLVM_DISABLE_SYMBOLIZATION", "1")
            .stdin(file)
            .stderr(Stdio::null())
            .output()
            .expect("llvm-mc-22 should be on PATH");
        output.status.code().map(|_| String::from_utf8(output.stdout).unwrap())
    }
}
