//! A wave's registers and scratch as lines of text. A change has a star, so it needs no colour.

use std::ops::Range;

use ratatui::{
    style::Stylize,
    text::{Line, Span},
};
use wavetank_emu::stepper::{FrameRow, Registers};

/// The widths of a row's name, of one lane's value, and of one SGPR with its name.
pub const NAME_WIDTH: usize = 5;
pub const CELL_WIDTH: usize = 12;
pub const SGPR_CELL_WIDTH: usize = NAME_WIDTH + CELL_WIDTH;

#[derive(Clone, Copy, Default)]
pub enum Format {
    #[default]
    Hex,
    Integer,
    Float,
}

impl Format {
    pub fn next(self) -> Self {
        match self {
            Self::Hex => Self::Integer,
            Self::Integer => Self::Float,
            Self::Float => Self::Hex,
        }
    }

    fn render_cell(self, value: u32, previous: u32) -> Span<'static> {
        let (float, width) = (f32::from_bits(value), CELL_WIDTH - 1);
        let text = match self {
            Self::Hex => format!("{value:08x}"),
            Self::Integer => value.cast_signed().to_string(),
            Self::Float if format!("{float:?}").len() <= width => format!("{float:?}"),
            Self::Float => format!("{float:.4e}"),
        };
        mark_change(format!("{text:>width$}"), value != previous)
    }
}

fn mark_change(text: String, is_changed: bool) -> Span<'static> {
    if is_changed { (text + "*").yellow().bold() } else { (text + " ").into() }
}

/// A wave's registers now, and before the latest move.
pub struct RegisterDiff<'a> {
    pub current: &'a Registers,
    pub previous: &'a Registers,
    pub format: Format,
}

impl RegisterDiff<'_> {
    pub fn count_lanes(&self) -> usize {
        self.current.vgprs.first().map_or(0, Vec::len)
    }

    /// EXEC a lane at a time, in the columns of the scratch grid, and the other named registers.
    pub fn render_masks(&self) -> [Line<'static>; 2] {
        let Self { current, previous, .. } = self;
        let is_active = |lane| current.exec >> lane & 1 != 0;
        let exec: String =
            (0..self.count_lanes()).map(|lane| if is_active(lane) { '█' } else { '·' }).collect();
        let digit_count = self.count_lanes() / 4;
        [
            Line::from(vec![
                "  EXEC ".into(),
                mark_change(exec, current.exec != previous.exec),
                format!("{} on", current.exec.count_ones()).into(),
            ]),
            Line::from(vec![
                mark_change(
                    format!("   VCC {:0digit_count$x}", current.vcc),
                    current.vcc != previous.vcc,
                ),
                mark_change(format!(" SCC {}", u8::from(current.scc)), current.scc != previous.scc),
                mark_change(format!(" M0 {:08x}", current.m0), current.m0 != previous.m0),
            ]),
        ]
    }

    pub fn find_changed_sgpr(&self) -> Option<usize> {
        self.current
            .sgprs
            .iter()
            .zip(&self.previous.sgprs)
            .position(|(current, previous)| current != previous)
    }

    pub fn render_sgprs(&self, registers: Range<usize>) -> Line<'static> {
        let render_sgpr = |register: usize| {
            let value = self
                .format
                .render_cell(self.current.sgprs[register], self.previous.sgprs[register]);
            [format!("{:>NAME_WIDTH$}", format!("s{register}")).dim(), value]
        };
        registers
            .take_while(|&register| register < self.current.sgprs.len())
            .flat_map(render_sgpr)
            .collect()
    }

    /// The VGPRs and then the AGPRs, each with its name and its lanes now and before.
    fn iter_vectors(&self) -> impl Iterator<Item = (char, usize, (&Vec<u32>, &Vec<u32>))> {
        let Self { current, previous, .. } = self;
        let files =
            [('v', &current.vgprs, &previous.vgprs), ('a', &current.agprs, &previous.agprs)];
        files.into_iter().flat_map(|(file, current, previous)| {
            current
                .iter()
                .zip(previous)
                .enumerate()
                .map(move |(register, lanes)| (file, register, lanes))
        })
    }

    pub fn find_changed_vector(&self) -> Option<usize> {
        self.iter_vectors().position(|(.., (current, previous))| current != previous)
    }

    /// The name's star marks a change in any lane, visible or not.
    pub fn render_vector(&self, index: usize, lanes: Range<usize>) -> Line<'static> {
        let Some((file, register, (current, previous))) = self.iter_vectors().nth(index) else {
            return Line::default();
        };
        let name = mark_change(
            format!("{:>1$}", format!("{file}{register}"), NAME_WIDTH - 1),
            current != previous,
        );
        let cell = |lane: usize| {
            let cell = self.format.render_cell(current[lane], previous[lane]);
            if self.current.exec >> lane & 1 == 0 { cell.dim() } else { cell }
        };
        std::iter::once(name).chain(lanes.map(cell)).collect()
    }
}

pub const SCRATCH_LEGEND: &str = "s spill, p private, capitals the latest access";

/// Dword `index` of every lane's frame.
pub fn render_scratch_row(index: usize, row: FrameRow, lane_count: usize) -> Line<'static> {
    let cell = |lane: usize| match [row.spill_mask, row.private_mask, row.accessed_mask]
        .map(|mask| mask >> lane & 1 != 0)
    {
        [true, _, true] => "S".red().reversed(),
        [true, ..] => "s".red(),
        [_, true, true] => "P".blue().reversed(),
        [_, true, _] => "p".blue(),
        [.., true] => "?".reversed(),
        _ => "·".dim(),
    };
    std::iter::once(format!("{:>6} ", 4 * index).into()).chain((0..lane_count).map(cell)).collect()
}
