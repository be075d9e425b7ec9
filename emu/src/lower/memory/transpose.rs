//! Loads that transpose a tile between memory and the registers.

use wavetank_isa::instruction::Role;
use wavetank_isa::table::{Addressing, Op, Space};

use crate::lower::{LowerResult, Lowering};
use crate::memory::{MemoryOp, Width};
use crate::state::{
    HALF_LANE_COUNT, MAX_LANE_COUNT, SgprIndex, VectorRegister, VgprIndex, Wave, iter_active_lanes,
};

/// The elements that a group of lanes loads form a matrix, row by row, with a column for each lane.
#[derive(Clone, Copy)]
struct Tile {
    bits: usize,
    /// The number of elements that one lane loads.
    height: usize,
    /// The lanes in a group.
    width: usize,
}

impl Tile {
    fn from_op(op: Op) -> Option<Self> {
        let (bits, height, width) = match op {
            Op::ds_read_b64_tr_b4 => (4, 16, 16),
            Op::ds_read_b96_tr_b6 => (6, 16, 16),
            Op::ds_read_b64_tr_b8 => (8, 8, 16),
            Op::ds_read_b64_tr_b16 => (16, 4, 16),
            Op::global_load_tr_b64 => (8, 8, 8),
            Op::global_load_tr_b128 => (16, 8, 8),
            _ => return None,
        };
        Some(Self { bits, height, width })
    }

    fn count_dwords(self) -> usize {
        self.bits * self.height / 32
    }

    fn extract_column(self, loaded: &[u128; MAX_LANE_COUNT], lane: usize) -> u128 {
        let (first, lane_in_group) = (lane & !(self.width - 1), lane & (self.width - 1));
        let (source, shift) =
            (first + lane_in_group / self.height, lane_in_group % self.height * self.bits);
        let rows = loaded[source..].iter().step_by(self.width / self.height).take(self.height);
        let extract_element = |row: &u128| row >> shift & ((1 << self.bits) - 1);
        rows.rev().fold(0, |column, row| column << self.bits | extract_element(row))
    }
}

fn read_lane_bits(wave: &Wave, first: VgprIndex, dword_count: usize) -> [u128; MAX_LANE_COUNT] {
    let vgprs = wave.vgprs.get_range(first, dword_count);
    std::array::from_fn(|lane| {
        vgprs.iter().rev().fold(0, |bits, vgpr| bits << 32 | u128::from(vgpr.0[lane]))
    })
}

impl Lowering<'_> {
    /// Returns `None` if the instruction is not a transposing load.
    pub(super) fn lower_transposed_load(&mut self, space: Space) -> Option<LowerResult> {
        let tile = Tile::from_op(self.instruction.op)?;
        Some(self.load_transposed(space, tile))
    }

    fn load_transposed(&mut self, space: Space, tile: Tile) -> LowerResult {
        let (result, exec) = (self.require_vgpr(Role::Dst)?, self.lane_mask);
        // In a wave64 of gfx12 only the low lanes load, and the high ones take half of each column.
        let dword_count = self.instruction.count_dwords(Role::Dst) as usize;
        let is_split = dword_count < tile.count_dwords();
        if is_split {
            self.lane_mask[1] = SgprIndex::ZERO;
        }
        let to = self.allocate_vgprs(tile.count_dwords());
        self.emit_wave_update(move |wave| {
            wave.vgprs.get_range_mut(to, tile.count_dwords()).fill(VectorRegister::ZERO)
        });
        let width = Width { size_bytes: 4 * tile.count_dwords() as u8, is_signed: false };
        self.emit_access(space, Addressing::Plain, MemoryOp::Load { width, to });
        self.emit_wave_update(move |wave| {
            let loaded = read_lane_bits(wave, to, tile.count_dwords());
            for lane in iter_active_lanes(wave.sgprs.read_pair(exec)) {
                let column = match is_split {
                    true => {
                        tile.extract_column(&loaded, lane % HALF_LANE_COUNT)
                            >> (lane / HALF_LANE_COUNT * 32 * dword_count)
                    }
                    false => tile.extract_column(&loaded, lane),
                };
                for (index, vgpr) in
                    wave.vgprs.get_range_mut(result, dword_count).iter_mut().enumerate()
                {
                    vgpr.0[lane] = (column >> (32 * index)) as u32;
                }
            }
        });
        Ok(())
    }
}
