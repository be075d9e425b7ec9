//! Shows progress on the terminal's last row.
//!
//! The program writes to the same terminal at any time, so a bar at the cursor would corrupt its
//! output. The row is excluded from the scrolling region instead, as `apt` does.

use std::{
    env,
    io::{self, IsTerminal, Write},
    time::{Duration, Instant},
};

use wavetank_tools::{
    input::get_short_kernel_name,
    program::Progress,
    render::{
        text::{escape_control_characters, format_thousands, pluralize},
        wrap::elide_middle,
    },
};

/// A program that ends within this time shows no progress.
const INITIAL_DELAY: Duration = Duration::from_millis(500);
/// Rows and columns, for a terminal that does not report its size.
const DEFAULT_SIZE: (u16, u16) = (24, 80);

const SAVE_CURSOR: &str = "\x1b7";
const RESTORE_CURSOR: &str = "\x1b8";
/// Down a row and up again, which scrolls if the cursor is on the last row.
const LEAVE_LAST_ROW: &str = "\x1bD\x1bM";
const RESET_SCROLLING_REGION: &str = "\x1b[r";
const ERASE_ROW: &str = "\x1b[2K";

pub struct StatusLine {
    start_time: Instant,
    /// The row that is reserved, from 1.
    row: Option<u16>,
}

impl StatusLine {
    /// `None` unless standard error is a terminal that can move its cursor.
    pub fn open() -> Option<Self> {
        let is_supported = io::stderr().is_terminal() && env::var("TERM").as_deref() != Ok("dumb");
        is_supported.then(|| Self { start_time: Instant::now(), row: None })
    }

    pub fn show_progress(&mut self, progress: &Progress) {
        let launch = progress.launches.iter().find(|launch| launch.is_process_alive());
        let elapsed = self.start_time.elapsed();
        if elapsed < INITIAL_DELAY || launch.is_none() && progress.finished_launch_count == 0 {
            return;
        }
        let finished = format_thousands(progress.finished_launch_count);
        let mut text = format!("{} s, launches finished: {finished}", elapsed.as_secs());
        if let Some(launch) = launch {
            text += &format!(
                "; {}: {} of {}",
                escape_control_characters(&get_short_kernel_name(&launch.kernel)),
                format_thousands(launch.finished_workgroup_count),
                pluralize(launch.workgroup_count, "workgroup")
            );
        }
        let size =
            rustix::termios::tcgetwinsize(io::stderr()).map(|size| (size.ws_row, size.ws_col));
        let (row, column_count) = size.ok().filter(|size| size.0 > 2).unwrap_or(DEFAULT_SIZE);
        let mut commands = String::new();
        if self.row != Some(row) {
            commands = self.release_row() + LEAVE_LAST_ROW;
            self.row = Some(row);
        }
        // Setting the region each time restores it after a resize.
        let text = elide_middle(&text, usize::from(column_count).saturating_sub(1));
        commands += &format!(
            "{SAVE_CURSOR}\x1b[1;{}r\x1b[{row};1H\x1b[m{ERASE_ROW}{text}{RESTORE_CURSOR}",
            row - 1
        );
        _ = io::stderr().write_all(commands.as_bytes());
    }

    /// Returns the commands that erase the row and let it scroll again.
    fn release_row(&mut self) -> String {
        self.row.take().map_or_default(|row| {
            format!("{SAVE_CURSOR}{RESET_SCROLLING_REGION}\x1b[{row};1H{ERASE_ROW}{RESTORE_CURSOR}")
        })
    }
}

impl Drop for StatusLine {
    fn drop(&mut self) {
        _ = io::stderr().write_all(self.release_row().as_bytes());
    }
}
