//! SDWA and DPP: the extra dword that a special code in `Src0` selects.

use super::{Coder, CodingError, Result};
use crate::codec::field::Field;
use crate::codec::field_codec::FieldCodec;
use crate::codec::layout;
use crate::instruction::{Dpp, DppPattern, Sdwa, SdwaDstUnused, SdwaSelect};
use crate::set::{Generation, InstructionSet};
use crate::table::Encoding;

const DPP8: u32 = 0xe9;
const DPP8_FETCH_INACTIVE: u32 = 0xea;
const SDWA: u32 = 0xf9;
const DPP16: u32 = 0xfa;

impl<W: FieldCodec> Coder<'_, W> {
    #[inline]
    pub(super) fn exchange_sdwa_or_dpp(&mut self) -> Result {
        let modifiers = &self.instruction.modifiers;
        let marker = match (modifiers.sdwa, modifiers.dpp) {
            _ if !W::IS_ENCODER => self.peek(Field::Src0),
            (Some(_), _) => SDWA,
            (_, Some(Dpp { pattern: DppPattern::Eight(_), fetch_inactive, .. })) => {
                DPP8 + u32::from(fetch_inactive)
            }
            (_, Some(_)) => DPP16,
            (None, None) => return Ok(()),
        };
        if !matches!(marker, SDWA | DPP16 | DPP8 | DPP8_FETCH_INACTIVE) {
            return Ok(());
        }
        let (is_extensible, is_short) = match self.layout.encoding {
            Encoding::Vop1 | Encoding::Vop2 | Encoding::Vopc => (true, true),
            Encoding::Vop3 | Encoding::Vop3p => (self.generation >= Generation::Gfx11, false),
            _ => (false, false),
        };
        self.exchange(Field::Src0, marker);
        match marker {
            _ if !is_extensible => Err(CodingError::Modifiers),
            SDWA if is_short && self.generation <= Generation::Gfx10 => self.exchange_sdwa(),
            DPP16 => self.exchange_dpp16(),
            DPP8 | DPP8_FETCH_INACTIVE if self.generation >= Generation::Gfx10 => {
                self.exchange_dpp8(marker == DPP8_FETCH_INACTIVE);
                Ok(())
            }
            _ => Err(CodingError::Modifiers),
        }
    }

    fn exchange_sdwa(&mut self) -> Result {
        use Field::*;
        self.layout = layout::with_sdwa(self.layout, self.instruction.dialect.set);
        let sdwa = self.instruction.modifiers.sdwa.unwrap_or_default();
        let unused = [SdwaDstUnused::Pad, SdwaDstUnused::SignExtend, SdwaDstUnused::Preserve];
        self.instruction.modifiers.sdwa = Some(Sdwa {
            dst: self.exchange_sdwa_select(DstSel, sdwa.dst)?,
            unused: self.exchange_enum(DstUnused, &unused, sdwa.unused)?,
            src: [
                self.exchange_sdwa_select(Src0Sel, sdwa.src[0])?,
                self.exchange_sdwa_select(Src1Sel, sdwa.src[1])?,
            ],
            sign_extend: [
                self.exchange_flag(Sext0, sdwa.sign_extend[0]),
                self.exchange_flag(Sext1, sdwa.sign_extend[1]),
            ],
        });
        Ok(())
    }

    fn exchange_sdwa_select(&mut self, field: Field, part: SdwaSelect) -> Result<SdwaSelect> {
        use SdwaSelect::*;
        if !self.layout.has_field(field) {
            return Ok(Dword);
        }
        self.exchange_enum(field, &[Byte0, Byte1, Byte2, Byte3, Word0, Word1, Dword], part)
    }

    fn exchange_dpp16(&mut self) -> Result {
        use Field::*;
        let set = self.instruction.dialect.set;
        self.layout = layout::with_dpp16(self.layout, set);
        let dpp = self.instruction.modifiers.dpp.unwrap_or(Dpp::new(DppPattern::QuadPerm(0)));
        let control = match W::IS_ENCODER {
            true => {
                (0..0x200).find(|&control| decode_dpp_pattern(control, set) == Some(dpp.pattern))
            }
            false => Some(0),
        };
        let control = self.exchange(DppControl, control.ok_or(CodingError::Modifiers)?);
        self.instruction.modifiers.dpp = Some(Dpp {
            pattern: decode_dpp_pattern(control, set).ok_or(CodingError::Modifiers)?,
            row_mask: self.exchange_byte(RowMask, dpp.row_mask),
            bank_mask: self.exchange_byte(BankMask, dpp.bank_mask),
            bound_ctrl: self.exchange_flag(BoundCtrl, dpp.bound_ctrl),
            fetch_inactive: self.exchange_flag(FetchInactive, dpp.fetch_inactive),
        });
        Ok(())
    }

    fn exchange_dpp8(&mut self, fetch_inactive: bool) {
        self.layout = layout::with_dpp8(self.layout);
        let lane_selects = match self.instruction.modifiers.dpp {
            Some(Dpp { pattern: DppPattern::Eight(lane_selects), .. }) => lane_selects,
            _ => 0,
        };
        let pattern = DppPattern::Eight(self.exchange(Field::DppControl, lane_selects));
        self.instruction.modifiers.dpp = Some(Dpp { fetch_inactive, ..Dpp::new(pattern) });
    }
}

fn decode_dpp_pattern(control: u32, set: InstructionSet) -> Option<DppPattern> {
    use DppPattern::*;
    let amount = control as u8 & 0xf;
    let is_gcn = set.generation() < Generation::Gfx10;
    Some(match control {
        0..=0xff => QuadPerm(control as u8),
        0x101..=0x10f => RowShiftLeft(amount),
        0x111..=0x11f => RowShiftRight(amount),
        0x121..=0x12f => RowRotateRight(amount),
        0x130 if is_gcn => WaveShiftLeft,
        0x134 if is_gcn => WaveRotateLeft,
        0x138 if is_gcn => WaveShiftRight,
        0x13c if is_gcn => WaveRotateRight,
        0x140 => RowMirror,
        0x141 => RowHalfMirror,
        0x142 if is_gcn => RowBroadcast15,
        0x143 if is_gcn => RowBroadcast31,
        0x150..=0x15f if !is_gcn || set.has_unified_registers() => RowShare(amount),
        0x160..=0x16f if !is_gcn => RowXorMask(amount),
        _ => return None,
    })
}
