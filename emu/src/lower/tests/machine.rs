//! Lowers instructions and runs them on a wave of arbitrary values.

use fastrand::Rng;
use wavetank_isa::instruction::Instruction;
use wavetank_isa::set::Dialect;

use crate::block_cache::MicroOpSequence;
use crate::fault::Fault;
use crate::host::SimdLevel;
use crate::jit::{self, CompileRequest, LiveOut};
use crate::lower::{KernelConfig, Lowering, WORKSPACE_REGISTER_COUNT};
use crate::memory::{AddressSpace, ExecContext, MemoryView};
use crate::micro_op::MicroOp;
use crate::state::{
    Arena, ModeRegister, ScalarRegisterFile, SgprIndex, VectorRegister, VectorRegisterFile, Wave,
};
use crate::statistics::{MemoryOpId, MemoryOpStats};

pub const VGPR_COUNT: u32 = 256;
const SGPR_COUNT: u32 = 102;

/// Boundary values: integers, and the high bits of floats of each width.
#[rustfmt::skip]
const BOUNDARY_VALUES: [u32; 24] = [
    0, 1, 2, 31, 32, 64, 0xff, 0xffff, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 0x0080_0000,
    0x007f_ffff, 0x3f00_0000, 0x3f80_0000, 0xbfc0_0000, 0x4f00_0000, 0x7f7f_ffff, 0x7f80_0000,
    0xffa0_0000, 0x7ff0_0000, 0x7c00_3c00, 0x0001_fbff, 0x8000_7d00,
];

pub fn generate_value(random: &mut Rng) -> u32 {
    match random.u8(..3) {
        0 => BOUNDARY_VALUES[random.usize(..BOUNDARY_VALUES.len())],
        1 => (random.f32() * 8.0 - 4.0).to_bits(),
        _ => random.u32(..),
    }
}

pub fn create_config(dialect: Dialect, simd_level: SimdLevel) -> KernelConfig {
    KernelConfig {
        dialect,
        simd_level,
        vgpr_count: VGPR_COUNT,
        agpr_count: VGPR_COUNT,
        sgpr_count: SGPR_COUNT,
        has_sram_ecc: false,
        clock_mhz: 2000,
        reference_clock_mhz: 100,
    }
}

pub fn lower(
    instruction: &Instruction,
    level: SimdLevel,
    sgprs: &ScalarRegisterFile,
) -> Result<Vec<MicroOp>, Fault> {
    let dialect = instruction.dialect;
    let config = create_config(dialect, level);
    let (mode, mut micro_ops) = (ModeRegister::from_sgprs(sgprs, dialect), Vec::new());
    Lowering::new(&config, mode, instruction, 0x1000, MemoryOpId(0), &mut micro_ops).lower()?;
    Ok(micro_ops)
}

/// A wave's registers before an instruction.
pub struct Machine {
    pub sgprs: ScalarRegisterFile,
    pub vgprs: Vec<VectorRegister>,
    pub clock: u64,
}

impl Machine {
    pub fn new(random: &mut Rng) -> Self {
        let mut generate_vgpr = || VectorRegister(std::array::from_fn(|_| generate_value(random)));
        Self {
            sgprs: ScalarRegisterFile::default(),
            vgprs: (0..2 * VGPR_COUNT).map(|_| generate_vgpr()).collect(),
            clock: 0,
        }
    }

    /// Randomizes the scalar registers. EXEC is full, and MODE is the default, each with
    /// probability 1/2.
    pub fn randomize_sgprs(&mut self, random: &mut Rng) {
        self.sgprs.0[..usize::from(SgprIndex::SCC.0)].fill_with(|| generate_value(random));
        self.sgprs
            .write_pair(SgprIndex::EXEC.pair(), if random.bool() { !0 } else { random.u64(..) });
        self.sgprs[SgprIndex::SCC] = random.u32(..2);
        self.sgprs[SgprIndex::MODE] = if random.bool() { 0x3f0 } else { random.u32(..) };
    }

    pub fn randomize_sgprs_without_indexing(&mut self, random: &mut Rng) {
        self.randomize_sgprs(random);
        self.sgprs[SgprIndex::MODE] &= !(1 << ModeRegister::GPR_INDEXING);
    }

    pub fn create_wave(&self) -> Wave {
        let arena = &mut Arena::default();
        let mut wave = Wave::new(
            VectorRegisterFile::new(
                self.vgprs.len(),
                VectorRegisterFile::MAX_TEMPORARY_COUNT,
                arena,
            ),
            1024,
            arena,
        );
        wave.clock = self.clock;
        wave.sgprs = self.sgprs.clone();
        wave.vgprs.registers_mut().copy_from_slice(&self.vgprs);
        wave
    }

    pub fn interpret(&self, code: &[Instruction], level: SimdLevel) -> Result<Wave, Fault> {
        self.execute_on_new_wave(&mut lower_block(code, level, &self.sgprs)?)
    }

    /// Compiles `code` if `level` has a JIT, and runs it. Adds the functions to `compiled_count`.
    pub fn run_compiled(
        &self,
        code: &[Instruction],
        level: SimdLevel,
        compiled_count: &mut usize,
    ) -> Result<Wave, Fault> {
        let mut micro_ops = lower_block(code, level, &self.sgprs)?;
        compile(&mut micro_ops, code[0].dialect, level);
        *compiled_count += micro_ops.functions.iter().flatten().count();
        self.execute_on_new_wave(&mut micro_ops)
    }

    fn execute_on_new_wave(&self, micro_ops: &mut MicroOpSequence) -> Result<Wave, Fault> {
        let mut wave = self.create_wave();
        let mut address_space = AddressSpace::default();
        let memory = MemoryView::new(&mut address_space, false);
        execute(micro_ops, &mut wave, &memory, &mut [0; 1024], false).map(|()| wave)
    }
}

/// Whether the JIT supports one of the host's SIMD levels.
pub fn has_jit() -> bool {
    cfg!(target_arch = "x86_64") && SimdLevel::available().len() > 1
}

pub fn lower_block(
    code: &[Instruction],
    level: SimdLevel,
    sgprs: &ScalarRegisterFile,
) -> Result<MicroOpSequence, Fault> {
    let mut micro_ops = MicroOpSequence::default();
    for (index, instruction) in (0..).zip(code) {
        micro_ops.ops.extend(lower(instruction, level, sgprs)?);
        micro_ops.instruction_indices.resize(micro_ops.ops.len(), index);
    }
    Ok(micro_ops)
}

pub fn compile(micro_ops: &mut MicroOpSequence, dialect: Dialect, level: SimdLevel) {
    let (ranges, live_out) = (micro_ops.list_compilable_ranges(), LiveOut::Unknown);
    let request = CompileRequest {
        micro_ops: &micro_ops.ops,
        instruction_indices: &micro_ops.instruction_indices,
        ranges,
        live_out,
    };
    let compiled = jit::compile_blocks(&create_config(dialect, level), &[request]);
    micro_ops.install_compiled_code(compiled.into_iter());
}

pub fn execute(
    micro_ops: &mut MicroOpSequence,
    wave: &mut Wave,
    memory: &MemoryView,
    lds: &mut [u8],
    is_profiling: bool,
) -> Result<(), Fault> {
    wave.lds_bounds.size_bytes = lds.len() as u32;
    let context = &mut ExecContext {
        memory,
        lds,
        barrier_count: &mut 0,
        memory_op_stats: &mut vec![MemoryOpStats::default()],
        workspace: &mut bytemuck::zeroed_vec(WORKSPACE_REGISTER_COUNT),
        log: None,
        listener: None,
    };
    let result = if is_profiling {
        micro_ops.execute_with_profiling(wave, context)
    } else {
        micro_ops.execute(wave, context)
    };
    result.map_err(|(_, fault)| *fault)
}
