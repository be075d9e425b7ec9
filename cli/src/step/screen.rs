//! The layout of the panes. Each tracks the latest step, until the user scrolls it.

use ratatui::{
    Frame,
    layout::{
        Constraint::{Fill, Length},
        Layout, Rect,
    },
    style::{Color, Stylize},
    text::{Line, Text},
    widgets::{Block, Borders, Paragraph, Wrap},
};

use super::{
    keys::{HELP, Prompt},
    listing::Listing,
    registers::{
        CELL_WIDTH, Format, NAME_WIDTH, RegisterDiff, SCRATCH_LEGEND, SGPR_CELL_WIDTH,
        render_scratch_row,
    },
    view::View,
};

/// In the order that `p` goes through them.
#[derive(Clone, Copy)]
enum Pane {
    Vectors,
    Scratch,
    Code,
    Waves,
    Sgprs,
    /// Only with a clock.
    Accesses,
}

pub const PANE_COUNT: usize = Pane::Accesses as usize + 1;

/// Of the waves and of the accesses in flight.
const MIN_SIDE_WIDTH: u16 = 36;

pub struct Screen<'a> {
    pub listing: Listing<'a>,
    /// The index of the pane that the arrows scroll.
    pub pane: usize,
    /// How far each pane is from the row that it follows.
    pub scroll_offsets: [isize; PANE_COUNT],
    /// The row that each pane last followed.
    followed: [usize; PANE_COUNT],
    pub first_lane: usize,
    pub format: Format,
    /// With the text so far.
    pub prompt: Option<(Prompt, String)>,
    /// Replaces the status until the next key.
    pub message: Option<String>,
    pub has_clock: bool,
    has_colour: bool,
}

/// A pane's rows, of which only the visible ones are rendered.
struct Rows<'a> {
    title: String,
    count: usize,
    follow: Option<usize>,
    line: &'a dyn Fn(usize) -> Line<'static>,
}

impl<'a> Screen<'a> {
    pub fn new(listing: Listing<'a>, has_clock: bool) -> Self {
        Self {
            listing,
            pane: 0,
            scroll_offsets: [0; PANE_COUNT],
            followed: [0; PANE_COUNT],
            first_lane: 0,
            format: Format::default(),
            prompt: None,
            message: None,
            has_clock,
            has_colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        }
    }

    pub fn draw(&mut self, frame: &mut Frame, view: &View) {
        let (scratch, current) = (&view.frame, &view.registers);
        let diff =
            RegisterDiff { current, previous: &view.previous_registers, format: self.format };
        let grid = if scratch.rows.is_empty() { Length(0) } else { Fill(3) };
        let clock_rows = u16::from(self.has_clock);
        let heights = [
            Length(1 + clock_rows),
            Fill(5 + clock_rows),
            Length(2),
            Fill(2 + clock_rows),
            Fill(4),
            grid,
            Length(1 + u16::from(view.has_finding)),
            Length(2 + clock_rows),
        ];
        let [heading, top, masks, middle, vectors, grid, status_area, help] =
            Layout::vertical(heights).areas(frame.area());
        let side_width = MIN_SIDE_WIDTH.max(frame.area().width / 5 * 2);
        let [code, waves] = Layout::horizontal([Fill(1), Length(side_width)]).spacing(1).areas(top);
        let [sgprs, accesses] = Layout::horizontal([Fill(1), Length(side_width * clock_rows)])
            .spacing(clock_rows)
            .areas(middle);

        let title = Line::from(format!("{}: {}", view.position, self.listing.name)).bold();
        let simds = view.schedule.iter().map(|schedule| Line::from(&*schedule.simds));
        frame.render_widget(Text::from_iter(std::iter::once(title).chain(simds)), heading);
        frame.render_widget(Text::from_iter(diff.render_masks()), masks);
        let prompt =
            self.prompt.as_ref().map(|(prompt, text)| format!("{}{text}", prompt.get_label()));
        let status = prompt.as_ref().or(self.message.as_ref()).unwrap_or(&view.status);
        frame.render_widget(
            Paragraph::new(status.as_str().bold()).wrap(Wrap { trim: true }),
            status_area,
        );
        frame.render_widget(Text::from_iter(HELP).dim(), help);

        let width = usize::from(frame.area().width);
        let (sgprs_per_row, lane_count) =
            ((usize::from(sgprs.width) / SGPR_CELL_WIDTH).max(1), diff.count_lanes());
        let visible_lanes = (width.saturating_sub(NAME_WIDTH) / CELL_WIDTH).max(1).min(lane_count);
        self.first_lane = self.first_lane.min(lane_count - visible_lanes);
        let (visible_lanes, listing) =
            (self.first_lane..self.first_lane + visible_lanes, &self.listing);
        let lane_names: String = visible_lanes
            .clone()
            .map(|lane| format!("{:─>1$}─", format!(" lane {lane}"), CELL_WIDTH - 1))
            .collect();
        let wave_line = |wave: usize| match wave == view.selected_wave {
            true => Line::from(format!(">{}", view.waves[wave])).reversed(),
            false => Line::from(format!(" {}", view.waves[wave])),
        };
        let access_rows = view.schedule.as_ref().map_or(&[][..], |schedule| &schedule.accesses);
        let panes = [
            (
                Pane::Code,
                code,
                Rows {
                    title: "Code".into(),
                    count: listing.instructions.len(),
                    follow: listing.find_index(view.pc),
                    line: &|index| listing.render_line(index, view.pc),
                },
            ),
            (
                Pane::Waves,
                waves,
                Rows {
                    title: "Resident waves".into(),
                    count: view.waves.len(),
                    follow: Some(view.selected_wave),
                    line: &wave_line,
                },
            ),
            (
                Pane::Sgprs,
                sgprs,
                Rows {
                    title: "SGPRs".into(),
                    count: current.sgprs.len().div_ceil(sgprs_per_row),
                    follow: diff.find_changed_sgpr().map(|register| register / sgprs_per_row),
                    line: &|row| diff.render_sgprs(row * sgprs_per_row..(row + 1) * sgprs_per_row),
                },
            ),
            (
                Pane::Accesses,
                accesses,
                Rows {
                    title: format!("Loads and stores in flight: {}", access_rows.len()),
                    count: access_rows.len(),
                    follow: Some(0),
                    line: &|index| Line::from(format!(" {}", access_rows[index])),
                },
            ),
            (
                Pane::Vectors,
                vectors,
                Rows {
                    title: format!("VGPRs{lane_names}"),
                    count: current.vgprs.len() + current.agprs.len(),
                    follow: diff.find_changed_vector(),
                    line: &|index| diff.render_vector(index, visible_lanes.clone()),
                },
            ),
            (
                Pane::Scratch,
                grid,
                Rows {
                    title: format!("Scratch by byte and lane: {SCRATCH_LEGEND}"),
                    count: scratch.rows.len(),
                    follow: Some(scratch.accessed_rows.start),
                    line: &|index| render_scratch_row(index, scratch.rows[index], lane_count),
                },
            ),
        ];
        for (pane, area, rows) in panes {
            let index = pane as usize;
            self.followed[index] = rows.follow.unwrap_or(self.followed[index]);
            rows.draw(
                frame,
                area,
                self.followed[index],
                &mut self.scroll_offsets[index],
                index == self.pane,
            );
        }
        if !self.has_colour {
            frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
        }
    }
}

impl Rows<'_> {
    /// Clamps `scroll` to the rows that exist.
    fn draw(
        self,
        frame: &mut Frame,
        area: Rect,
        center_row: usize,
        scroll: &mut isize,
        is_selected: bool,
    ) {
        let block = Block::new().borders(Borders::TOP).title(self.title);
        let block = if is_selected { block.bold().cyan() } else { block.dim() };
        let inner = block.inner(area);
        frame.render_widget(block, Rect { height: area.height.min(1), ..area });
        let height = usize::from(inner.height);
        let last = self.count.saturating_sub(height);
        let centered_start = center_row.saturating_sub(height / 2).min(last);
        let first = centered_start.saturating_add_signed(*scroll).min(last);
        *scroll = first as isize - centered_start as isize;
        frame
            .render_widget(Text::from_iter((first..self.count).take(height).map(self.line)), inner);
    }
}
