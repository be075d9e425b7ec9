//! The files and streams that reports are written to.

mod conflicts;
mod file;
mod pipe;
mod sink;

pub use self::{
    conflicts::check_outputs,
    file::{OutputFile, StagedFile},
    pipe::IgnoreBrokenPipe,
};
