//! `--save N=PATH`: the buffers that are written after a run.

use std::{io::Write, path::PathBuf, str::FromStr};

use wavetank_emu::{Mode, Options};

use crate::{Error, Result, launch::Job, npy, output_file::OutputFile, render::text};

#[derive(Clone, Debug)]
pub struct Save {
    pub argument_index: usize,
    pub path: PathBuf,
}

impl FromStr for Save {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let parsed = text.split_once('=').and_then(|(index, path)| {
            Some(Self { argument_index: index.trim().parse().ok()?, path: path.into() })
        });
        parsed
            .filter(|save| !save.path.as_os_str().is_empty())
            .ok_or("give an argument's number and a path, such as 2=out.npy")
    }
}

impl Save {
    /// Rejects an argument that cannot be saved, before a long run.
    pub(super) fn validate(&self, job: &Job, options: &Options) -> Result {
        if options.mode == Mode::Estimate {
            return Err(Error::usage(
                "cannot --save under --mode estimate, which runs only a sample of the grid; use --mode fast for results",
            ));
        }
        if job.get_buffer(self.argument_index).is_none() {
            let buffers = (0..job.headers.len()).filter(|&index| job.get_buffer(index).is_some());
            let choices = match text::format_list(buffers) {
                none if none.is_empty() => "the launch has none".into(),
                indices => format!("counting from 0, the buffers are {indices}"),
            };
            return Err(Error::usage(format!(
                "cannot save argument {}: it is not a buffer; {choices}",
                self.argument_index
            )));
        }
        Ok(())
    }
}

/// Writes every file before it replaces any.
pub(super) fn save_buffers(saves: &[Save], job: &Job) -> Result {
    let files: Vec<_> =
        saves.iter().map(|save| OutputFile::new(&save.path)).collect::<Result<_>>()?;
    let mut pending_files = Vec::new();
    for (Save { argument_index, path }, file) in saves.iter().zip(&files) {
        let bytes = job.get_buffer(*argument_index).unwrap_or_default();
        pending_files.push(file.stage(|out| match job.headers.get(*argument_index) {
            Some(Some(header)) if npy::has_npy_extension(path) => {
                npy::write_array(out, header, bytes)
            }
            _ => out.write_all(bytes),
        })?);
    }
    pending_files.into_iter().try_for_each(|pending| pending.commit())
}
