//! Saves the launches of a [`Context`] as launch files, with the memory that they can reach.

mod arguments;
mod document;
mod memory;
mod selection;
mod store;

use std::{collections::HashMap, path::PathBuf};

use serde::{Deserialize, Serialize};
use wavetank_emu::{Context, Function, KernelArguments, LaunchConfig, ModuleId};

pub use self::selection::LaunchSelection;
use self::{document::Document, store::Store};
use crate::{Error, Result, render::text::escape_control_characters};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CaptureOptions {
    pub directory: PathBuf,
    pub launches: LaunchSelection,
    /// The absolute path of the program's source, from which a sweep can rebuild a kernel.
    pub source: Option<PathBuf>,
}

pub struct Capturer {
    options: CaptureOptions,
    /// By module and kernel index.
    launch_counts: HashMap<(ModuleId, usize), u64>,
}

impl Capturer {
    pub fn new(options: CaptureOptions) -> Self {
        Self { options, launch_counts: HashMap::new() }
    }

    /// Saves the launch that `context` is about to run, and returns the path of its launch file.
    /// `None` if the launch is not selected, or is invalid.
    pub fn capture_launch(
        &mut self,
        context: &Context,
        function: &Function,
        config: &LaunchConfig,
        arguments: KernelArguments<'_>,
    ) -> Result<Option<PathBuf>> {
        let CaptureOptions { directory, launches, source } = &self.options;
        let key = (function.module().id(), function.kernel_index());
        let launch_count = self.launch_counts.entry(key).or_default();
        *launch_count += 1;
        if !launches.contains(*launch_count) {
            return Ok(None);
        }
        let name = function.kernel().demangled_name();
        let make_error = |cause: &dyn std::fmt::Display| {
            let message = format!("cannot capture {name} in {}: {cause}", directory.display());
            Error::usage(escape_control_characters(&message))
        };
        let arguments = arguments::copy_arguments(function, arguments);
        let buffers = arguments.as_ref().map_or(Ok(None), |arguments| {
            memory::list_reachable_buffers(context, function, config, arguments)
        });
        let Some((arguments, buffers)) =
            arguments.zip(buffers.map_err(|error| make_error(&error))?)
        else {
            *launch_count -= 1;
            return Ok(None);
        };
        let (device, heap_size_bytes, source) =
            (context.device(), context.heap_size(), source.as_deref());
        let document =
            Document { device, function, config, arguments, heap_size_bytes, source, buffers };
        let path = Store::create(directory).and_then(|store| {
            let text = document.store_parts(&store)?;
            store.write_launch_file(&store::format_file_stem(&name, *launch_count), &text)
        });
        path.map(Some).map_err(|error| make_error(&error))
    }
}
