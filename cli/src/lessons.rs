//! `wavetank lessons`: writes the interactive lessons as web pages.

use std::{fs, io::Write, path::PathBuf};

use wavetank_lessons::{build_lessons, list_file_names, render_pages};
use wavetank_tools::{Error, Result, render::text::escape_control_characters};

use crate::output::OutputFile;

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  wavetank lessons -o gpu-lessons    then open gpu-lessons/index.html"
)]
pub struct Args {
    /// The directory for the pages, which is created if necessary
    #[arg(long, short, value_name = "DIRECTORY")]
    output: PathBuf,
}

pub fn run_command(args: &Args, out: &mut dyn Write) -> Result {
    let directory = &args.output;
    fs::create_dir_all(directory).map_err(|cause| {
        Error::usage(format!("cannot create the directory {}: {cause}", directory.display()))
    })?;
    let paths: Vec<_> = list_file_names().iter().map(|name| directory.join(name)).collect();
    let files: Vec<_> = paths.iter().map(|path| OutputFile::new(path)).collect::<Result<_>>()?;
    let lessons = build_lessons()?;

    // No page is replaced until all are written.
    let staged_files = files.iter().zip(render_pages(&lessons));
    let staged_files =
        staged_files.map(|(file, html)| file.stage(|out| out.write_all(html.as_bytes())));
    for staged_file in staged_files.collect::<Result<Vec<_>>>()? {
        staged_file.commit()?;
    }
    let index_path = paths[0].to_string_lossy();
    let index_path = escape_control_characters(&index_path);
    Ok(writeln!(out, "Wrote {} lessons. Open {index_path} in a browser.", lessons.len())?)
}
