//! Runs `wavetank` commands in this process, and formats tables.

use clap::Parser;
use wavetank::{Cli, Command};
use wavetank_tools::render::text::{self, Align};

fn parse_command(arguments: &str) -> Command {
    let tokens = shlex::split(&format!("wavetank {arguments}")).expect("unbalanced quotes");
    Cli::try_parse_from(tokens).unwrap_or_else(|error| panic!("{arguments}: {error}")).command
}

/// Returns the output of `wavetank ARGUMENTS`, or its error. `arguments` has shell quoting.
pub fn capture_output(arguments: &str) -> String {
    let mut output = Vec::new();
    match parse_command(arguments).run(&mut output) {
        Ok(_) => String::from_utf8_lossy(&output).into(),
        Err(error) => format!("error: {error}\n"),
    }
}

pub fn format_table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows: Vec<_> = rows.into_iter().map(Vec::from).collect();
    let mut output = Vec::new();
    text::write_table(&mut output, &headings.map(|heading| (heading, Align::Right)), &rows)
        .expect("writing to a Vec cannot fail");
    String::from_utf8_lossy(&output).into()
}

/// One row of a [`format_table`].
macro_rules! row {
    ($($cell:expr),* $(,)?) => { [$($cell.to_string()),*] };
}
pub(crate) use row;
