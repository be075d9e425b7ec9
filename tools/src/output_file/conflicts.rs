//! Rejects an output that would replace an input or another output.

use std::{
    fs::File,
    path::{Path, PathBuf},
};

use same_file::Handle;

use super::{OutputFile, sink::Sink};
use crate::{Error, Result};

/// Equal for every spelling of one file, and for every link to it.
#[derive(PartialEq)]
enum Identity {
    Existing(Handle),
    /// The canonical path of a file that is yet to be created.
    New(PathBuf),
}

struct Output {
    label: String,
    identity: Identity,
    /// Whether it is an open descriptor. Several of those can follow one another in a file.
    is_stream: bool,
}

impl Output {
    /// `None` unless `handle` is a regular file: nothing in a pipe or a terminal can be lost.
    fn from_stream(label: String, handle: std::io::Result<Handle>) -> Option<Self> {
        let handle = handle.ok()?;
        let is_file = handle.as_file().metadata().ok()?.is_file();
        is_file.then(|| Self { label, identity: Identity::Existing(handle), is_stream: true })
    }

    fn from_sink(label: String, sink: Sink) -> Option<Self> {
        match sink {
            Sink::File(path) => {
                let handle = File::options().write(true).open(&path).and_then(Handle::from_file);
                let identity = handle.map_or(Identity::New(path), Identity::Existing);
                Some(Self { label, identity, is_stream: false })
            }
            Sink::Descriptor(file) => Self::from_stream(label, Handle::from_file(file)),
            Sink::Special => None,
        }
    }
}

/// Checks that each path in `output_options`, which come with their options' names, is writable and
/// is a different file from the others, from the standard streams and from all `input_paths`.
pub fn check_outputs<'a>(
    output_options: impl IntoIterator<Item = (&'a str, &'a Path)>,
    input_paths: &[PathBuf],
) -> Result {
    let streams = [("standard output", Handle::stdout()), ("standard error", Handle::stderr())];
    let mut outputs: Vec<_> = (streams.into_iter())
        .filter_map(|(label, handle)| Output::from_stream(label.into(), handle))
        .collect();
    for (option, path) in output_options {
        let sink = OutputFile::new(path)?.sink;
        let Some(output) = Output::from_sink(option.into(), sink) else { continue };
        let conflicts = |other: &&Output| {
            other.identity == output.identity && !(other.is_stream && output.is_stream)
        };
        if let Some(Output { label, .. }) = outputs.iter().find(conflicts) {
            let path = path.display();
            return Err(Error::usage(format!("{label} and {option} name the same file, {path}")));
        }
        outputs.push(output);
    }
    // Opening a named pipe would block.
    for path in input_paths.iter().filter(|path| path.is_file()) {
        let Ok(identity) = Handle::from_path(path).map(Identity::Existing) else { continue };
        if let Some(Output { label, .. }) = outputs.iter().find(|other| other.identity == identity)
        {
            return Err(Error::usage(format!(
                "{label} would overwrite the input {}; write to another file",
                path.display()
            )));
        }
    }
    Ok(())
}
