//! Buffer loads and stores that convert between a memory format and 32- or 16-bit components.

use fearless_simd::Fallback;
use wavetank_isa::buffer_format::BufferFormat;
use wavetank_isa::feature::Feature;
use wavetank_isa::instruction::Role;
use wavetank_isa::table::Half;

use crate::fault::AccessKind;
use crate::lower::{LowerResult, Lowering};
use crate::memory::{BufferView, Format, LoadStoreUnit};
use crate::micro_op::MicroOp;
use crate::state::{VgprIndex, iter_active_lanes};

/// The register bits of one component.
#[derive(Clone, Copy)]
struct Component {
    vgpr: VgprIndex,
    shift: u32,
    mask: u32,
    /// The bits of the register that a load preserves.
    preserved_bits: u32,
}

impl Lowering<'_> {
    pub(super) fn lower_formatted_load(
        &mut self,
        component_count: usize,
        half: Option<Half>,
        typed: bool,
    ) -> LowerResult {
        match self.find_vgpr(Role::Dst) {
            Some(first) => {
                self.emit_formatted_access(AccessKind::Read, first, component_count, half, typed)
            }
            None if component_count == 1 && half.is_none() => {
                let staged = self.allocate_vgprs(1);
                self.emit_formatted_access(AccessKind::Read, staged, component_count, half, typed);
                self.copy_to_lds(staged, 4);
            }
            None => return Err(self.create_feature_fault("lds")),
        }
        Ok(())
    }

    /// Moves `count` components to or from the registers that start at `first`.
    pub(super) fn emit_formatted_access(
        &mut self,
        kind: AccessKind,
        first: VgprIndex,
        component_count: usize,
        half: Option<Half>,
        typed: bool,
    ) {
        let (dialect, is_d16) = (self.config.dialect, half.is_some());
        let generation = dialect.generation();
        let component = |index: usize| {
            if !is_d16 || dialect.has_feature(Feature::UnpackedD16Vmem) {
                return Component {
                    vgpr: first.offset_by(index),
                    shift: 0,
                    mask: !0,
                    preserved_bits: 0,
                };
            }
            let shift = 16 * u32::from(index % 2 == 1 || half == Some(Half::High));
            let clears_register = self.config.has_sram_ecc && index.is_multiple_of(2);
            let preserved_bits = if clears_register { 0 } else { !(0xffff << shift) };
            Component { vgpr: first.offset_by(index / 2), shift, mask: 0xffff, preserved_bits }
        };
        let components: Vec<_> = (0..component_count).map(component).collect();
        let instruction_format = typed.then_some(self.instruction.modifiers.format);
        let (address, exec, op_id) = (self.build_buffer_address(), self.lane_mask, self.op_id);

        self.micro_ops.push(MicroOp::new(move |wave, context| {
            let view = BufferView { is_formatted: true, ..address.read_view(wave, dialect) };
            if view.descriptor.is_ignored() {
                return Ok(());
            }
            let last_dword = view.descriptor.words[3];
            let buffer_format = match instruction_format {
                Some(code) => BufferFormat::from_instruction(code, generation),
                None => BufferFormat::from_descriptor(last_dword, generation),
            };
            let format =
                Format::new(buffer_format, (!typed).then_some(last_dword), is_d16, dialect.set);
            let (buffer, size_bytes) = (address.read_lanes(wave, view), format.get_size_bytes());
            let mut unit = LoadStoreUnit { simd: Fallback::new(), wave, context, dialect, op_id };
            for lane in iter_active_lanes(unit.wave.sgprs.read_pair(exec)) {
                let mut element = [0; 16];
                if kind == AccessKind::Write {
                    let values = components.iter().map(|component| {
                        unit.wave.vgprs[component.vgpr].0[lane] >> component.shift & component.mask
                    });
                    element = format.pack_components(values).to_le_bytes();
                }
                unit.copy_lane_bytes(Some(lane), kind, &mut element[..size_bytes], &|byte| {
                    buffer.locate_byte(lane, byte, 0..size_bytes as u32)
                })?;
                if kind == AccessKind::Read {
                    for (component, value) in components
                        .iter()
                        .zip(format.unpack_components(u128::from_le_bytes(element)))
                    {
                        let register = &mut unit.wave.vgprs[component.vgpr].0[lane];
                        *register = *register & component.preserved_bits | value << component.shift;
                    }
                }
            }
            Ok(())
        }));
    }
}
