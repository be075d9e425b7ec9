//! Launches a few lines of assembly on a grid, with one buffer argument.

use wavetank_emu::{Buffer, Device, Launch, Options, Report};
use wavetank_isa::object::CodeObject;
use wavetank_oracle::prebuilt;

/// The lines have the address of a zeroed buffer in `s[4:5]`, the workgroup ID in `s2`, and the
/// work-item ID in `v0`.
#[derive(Clone)]
pub struct BufferKernel {
    pub device: Device,
    pub grid: u32,
    pub block: u32,
    pub buffer_bytes: usize,
    pub scratch_bytes: u32,
    /// Whether an RDNA workgroup is confined to one compute unit.
    pub is_cu_mode: bool,
}

impl BufferKernel {
    /// One workgroup of 64 work-items on the device `base`. `overrides` are lines of a device file.
    pub fn new(base: &str, overrides: &str) -> Self {
        let device = Device::from_toml("test", &format!("base = '{base}'\n{overrides}")).unwrap();
        Self {
            device,
            grid: 1,
            block: 64,
            buffer_bytes: 1 << 16,
            scratch_bytes: 0,
            is_cu_mode: false,
        }
    }

    pub fn with_grid(&self, grid: u32, block: u32) -> Self {
        Self { grid, block, ..self.clone() }
    }

    /// Returns the report and the final contents of the buffer.
    pub fn run_with_options(&self, lines: &str, options: Options) -> (Report, Vec<u32>) {
        let target = self.device.target;
        let mut directives = format!(".amdhsa_private_segment_fixed_size {}\n", self.scratch_bytes);
        if target.has_unified_vgpr_file() {
            directives += ".amdhsa_accum_offset 32\n";
        }
        if self.scratch_bytes > 0 {
            directives += ".amdhsa_enable_private_segment 1\n";
        }
        if self.is_cu_mode {
            directives += ".amdhsa_workgroup_processor_mode 0\n";
        }
        let source = format!(
            ".text\n.globl test\n.p2align 8\n.type test,@function\ntest:
            s_load_dwordx2 s[4:5], s[0:1], 0\ns_waitcnt lgkmcnt(0)\n{lines}\ns_endpgm
            .Lend:\n.size test, .Lend - test
            .rodata\n.p2align 6\n.amdhsa_kernel test
            .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_kernarg_size 8
            .amdhsa_group_segment_fixed_size 8192\n.amdhsa_next_free_sgpr 24\n.amdhsa_next_free_vgpr 64
            {directives}.end_amdhsa_kernel\n"
        );
        let file = prebuilt::load_assembly(target.name(), &source, &[]);
        let object = CodeObject::parse(&file).unwrap();
        let mut launch = Launch::new([self.grid, 1, 1], [self.block, 1, 1]);
        launch.arguments.push(Buffer::zeroed(self.buffer_bytes).unwrap().into());
        let options = Options { device: Some(self.device.clone()), ..options };
        let report =
            wavetank_emu::run(&object, &object.kernels()[0], &mut launch, &options).unwrap();
        (report, launch.buffer(0).unwrap().values().to_vec())
    }
}
