//! Runs a few lines of assembly as a kernel, and returns the registers and memory afterwards.

use wavetank_emu::{Argument, Buffer, Launch, Mode, Options, Report, SimdLevel};
use wavetank_isa::object::CodeObject;
use wavetank_isa::set::Generation;
use wavetank_isa::target::Target;
use wavetank_oracle::prebuilt;

/// The number of VGPRs, from `v0`, that are initialized before the test and read back after it.
pub const VGPR_COUNT: usize = 48;

/// One target for each way of encoding and setting up a kernel.
pub const GENERATIONS: [&str; 7] =
    ["gfx803", "gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"];

/// Iterates over the options of timed mode, then of fast mode at each SIMD level.
pub fn iter_modes() -> impl Iterator<Item = Options<'static>> + Clone {
    let timed = || Options { max_instructions: Some(1 << 20), ..Options::default() };
    let fast = move |simd| Options { mode: Mode::Fast, simd, ..timed() };
    let levels = std::iter::once(None).chain(SimdLevel::available().into_iter().map(Some));
    levels.map(move |simd| simd.map_or_else(timed, fast))
}

/// A kernel around some lines of assembly.
/// The lines have the address of [`TestKernel::with_memory`] in `s[40:41]`, the work-item index in
/// `v48`, and, where the target has one, the wave's scratch descriptor in `s[0:3]`. They may use
/// SGPRs below `s48` and VGPRs below `v48`. Text after a `.functions` line is emitted after the
/// kernel.
#[derive(Clone)]
pub struct TestKernel {
    target: Target,
    lines: String,
    lane_count: usize,
    wave_count: usize,
    directives: Vec<(String, u32)>,
    registers: Vec<u32>,
    memory: Vec<u32>,
}

pub struct RunResult {
    pub report: Report,
    pub memory: Vec<u32>,
    registers: Vec<u32>,
    work_item_count: usize,
}

impl RunResult {
    /// Returns the value of a VGPR in each work-item.
    pub fn get_vgpr(&self, register: usize) -> &[u32] {
        &self.registers[register * self.work_item_count..][..self.work_item_count]
    }
}

impl TestKernel {
    /// One wave of the target's default size, which keeps denormals.
    pub fn new(target: &str, lines: &str) -> Self {
        let target = Target::from_name(target).expect("unknown target");
        let lane_count = target.wave_sizes()[0].lane_count() as usize;
        let kernel = Self {
            target,
            lines: lines.into(),
            lane_count,
            wave_count: 1,
            directives: Vec::new(),
            registers: Vec::new(),
            memory: vec![0; 1024],
        };
        kernel
            .with_directive("float_denorm_mode_32", 3)
            .with_directive("group_segment_fixed_size", 4096)
            .with_directive("next_free_vgpr", if target.has_unified_vgpr_file() { 128 } else { 64 })
    }

    /// Returns a copy of this kernel with `lines` as its body.
    pub fn with_lines(&self, lines: &str) -> Self {
        Self { lines: lines.into(), ..self.clone() }
    }

    /// Call this and [`TestKernel::with_wave_count`] before initializing registers.
    pub fn with_wave64(self) -> Self {
        Self { lane_count: 64, ..self }
    }

    pub fn with_wave_count(self, wave_count: usize) -> Self {
        Self { wave_count, ..self }
    }

    pub fn get_work_item_count(&self) -> usize {
        self.lane_count * self.wave_count
    }

    /// Sets `.amdhsa_NAME` in the descriptor.
    pub fn with_directive(mut self, name: &str, value: u32) -> Self {
        self.directives.retain(|(existing, _)| existing != name);
        self.directives.push((name.into(), value));
        self
    }

    pub fn with_scratch(self, bytes_per_lane: u32) -> Self {
        self.with_directive("private_segment_fixed_size", bytes_per_lane)
    }

    /// Initializes a VGPR with `value` of each work-item index.
    pub fn with_vgpr(mut self, register: usize, value: impl Fn(u32) -> u32) -> Self {
        let work_item_count = self.get_work_item_count();
        self.registers.resize(VGPR_COUNT * work_item_count, 0);
        for (item, initial_value) in
            (0..).zip(&mut self.registers[register * work_item_count..][..work_item_count])
        {
            *initial_value = value(item);
        }
        self
    }

    /// Returns the value that [`TestKernel::with_vgpr`] set for `register` in work-item `item`.
    pub fn get_initial_vgpr(&self, register: usize, item: u32) -> u32 {
        self.registers[register * self.get_work_item_count() + item as usize]
    }

    pub fn target(&self) -> Target {
        self.target
    }

    pub fn with_memory(self, memory: Vec<u32>) -> Self {
        Self { memory, ..self }
    }

    /// Runs in both modes and at every SIMD level, which must all agree.
    pub fn run(&self) -> RunResult {
        let mut results = self.run_in_all_modes();
        let timed = results.remove(0);
        for (fast, simd) in results.iter().zip(SimdLevel::available()) {
            assert!(
                fast.registers == timed.registers && fast.memory == timed.memory,
                "{} differs from timed mode",
                simd.name()
            );
            assert_eq!(
                (&fast.report.scratch, &fast.report.findings),
                (&timed.report.scratch, &timed.report.findings)
            );
        }
        timed
    }

    /// Runs in each of [`iter_modes`]. Only NaN payloads may differ between the results.
    pub fn run_in_all_modes(&self) -> Vec<RunResult> {
        let file = self.load_code_object();
        iter_modes().map(|options| self.run_code_object(&file, options)).collect()
    }

    pub fn run_with_options(&self, options: Options) -> RunResult {
        self.run_code_object(&self.load_code_object(), options)
    }

    fn load_code_object(&self) -> Vec<u8> {
        let needs_wave64_flag = self.lane_count == 64 && self.get_generation() >= Generation::Gfx10;
        let flags: &[_] = if needs_wave64_flag { &["-mwavefrontsize64"] } else { &[] };
        prebuilt::load_assembly(self.target.name(), &self.format_source(), flags)
    }

    fn run_code_object(&self, file: &[u8], options: Options) -> RunResult {
        let object = CodeObject::parse(file).unwrap();
        let (work_item_count, mut registers) = (self.get_work_item_count(), self.registers.clone());
        registers.resize(VGPR_COUNT * work_item_count, 0);
        let mut launch = Launch::new([1; 3], [work_item_count as u32, 1, 1]);
        launch.arguments = [&registers, &self.memory]
            .map(|dwords| Argument::Buffer(Buffer::of(dwords).unwrap()))
            .into();
        let report =
            wavetank_emu::run(&object, &object.kernels()[0], &mut launch, &options).unwrap();
        let [registers, memory] =
            [0, 1].map(|index| launch.buffer(index).unwrap().values().to_vec());
        RunResult { report, registers, memory, work_item_count }
    }

    pub fn get_generation(&self) -> Generation {
        self.target.instruction_set().expect("the target has no instruction set").generation()
    }

    fn format_source(&self) -> String {
        let (generation, has_architected_scratch) =
            (self.get_generation(), self.target.has_architected_flat_scratch());
        let (kernarg, scratch_setup, scratch_directives) = match generation {
            _ if has_architected_scratch => ("s[0:1]", "", ".amdhsa_enable_private_segment 1"),
            _ => {
                let setup = match generation {
                    Generation::Gfx8 => {
                        "s_mov_b32 flat_scratch_lo, s7\ns_add_u32 s6, s6, s9\ns_lshr_b32 flat_scratch_hi, s6, 8"
                    }
                    Generation::Gfx9 => {
                        "s_add_u32 flat_scratch_lo, s6, s9\ns_addc_u32 flat_scratch_hi, s7, 0"
                    }
                    _ => {
                        "s_add_u32 s6, s6, s9\ns_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s6\ns_setreg_b32 hwreg(HW_REG_FLAT_SCR_HI), s7"
                    }
                };
                let directives = ".amdhsa_user_sgpr_private_segment_buffer 1\n.amdhsa_user_sgpr_flat_scratch_init 1\n.amdhsa_system_sgpr_private_segment_wavefront_offset 1";
                ("s[4:5]", setup, directives)
            }
        };
        let wave_offset = if has_architected_scratch { "" } else { "s_add_u32 s0, s0, s9" };
        let exec =
            if self.lane_count == 32 { "s_mov_b32 exec_lo, -1" } else { "s_mov_b64 exec, -1" };
        // Every generation can access the register buffer through a raw descriptor.
        let format_accesses = |operation: &str| -> String {
            let access = |register| {
                format!(
                    "s_mov_b32 s52, {}\nbuffer_{operation}_dword v{register}, v49, s[48:51], s52 offen\n",
                    4 * register * self.get_work_item_count()
                )
            };
            (0..VGPR_COUNT).map(access).collect()
        };
        let (loads, stores) = (format_accesses("load"), format_accesses("store"));
        let (lines, functions) = self.lines.split_once(".functions").unwrap_or((&self.lines, ""));
        let accum =
            if self.target.has_unified_vgpr_file() { ".amdhsa_accum_offset 64" } else { "" };
        let wave32 = if generation >= Generation::Gfx10 {
            format!(".amdhsa_wavefront_size32 {}", u8::from(self.lane_count == 32))
        } else {
            String::new()
        };
        let directives: String = self
            .directives
            .iter()
            .map(|(name, value)| format!(".amdhsa_{name} {value}\n"))
            .collect();
        format!(
            ".text\n.globl test\n.p2align 8\n.type test,@function\ntest:
            s_load_dwordx2 s[48:49], {kernarg}, 0
            s_load_dwordx2 s[40:41], {kernarg}, 8
            {scratch_setup}\n{wave_offset}
            s_mov_b32 s50, -1\ns_mov_b32 s51, 0x31027000\ns_mov_b32 m0, -1
            v_mov_b32 v48, v0\nv_lshlrev_b32 v49, 2, v0
            s_waitcnt lgkmcnt(0)\n{loads}s_waitcnt vmcnt(0)
            {lines}
            s_waitcnt vmcnt(0) lgkmcnt(0)\n{exec}\n{stores}s_endpgm
            {functions}
            .rodata\n.p2align 6\n.amdhsa_kernel test
            .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 16\n.amdhsa_next_free_sgpr 56
            {scratch_directives}\n{accum}\n{wave32}\n{directives}.end_amdhsa_kernel\n"
        )
    }
}
