//! A built-in workload as an input.

use std::{io, path::Path, str::FromStr};

use wavetank_isa::target::TargetId;
use wavetank_workloads::{Instance, WORKLOADS, Workload};

use crate::{Error, Result, render::text::format_list};

/// `--set KEY=VALUE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub key: String,
    pub value: String,
}

impl FromStr for Assignment {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (key, value) = text.split_once('=').ok_or(
            "give a parameter and a value, such as budget=32; `wavetank workloads` lists them",
        )?;
        Ok(Self { key: key.trim().into(), value: value.trim().into() })
    }
}

/// Whether `path` is the name of a built-in workload, which takes precedence over a file.
pub fn is_workload(path: &Path) -> bool {
    path.to_str().and_then(Workload::find_by_name).is_some()
}

pub fn find_workload(name: &str) -> Result<&'static Workload> {
    Workload::find_by_name(name).ok_or_else(|| {
        Error::usage(format!("{name:?} is not a built-in workload; {}", format_choices()))
    })
}

pub fn build_workload(
    workload: &Workload,
    target: Option<TargetId>,
    parameters: &[Assignment],
) -> Result<Instance> {
    let pairs: Vec<_> = parameters
        .iter()
        .map(|assignment| (assignment.key.as_str(), assignment.value.as_str()))
        .collect();
    Ok(workload.build(target.map_or(Workload::default_target(), |id| id.target), &pairs)?)
}

/// A bare word that names no file may be a misspelt workload.
pub(super) fn make_open_error(path: &Path, cause: io::Error) -> Error {
    let is_bare = path.extension().is_none() && path.components().count() == 1;
    if is_bare && cause.kind() == io::ErrorKind::NotFound {
        let name = path.display();
        return Error::usage(format!(
            "{name} is neither a file nor a built-in workload; {}",
            format_choices()
        ));
    }
    Error::cannot_read(path, cause)
}

fn format_choices() -> String {
    format!("the workloads are {}", format_list(WORKLOADS.iter().map(|workload| workload.name)))
}
