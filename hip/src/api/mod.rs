//! The functions of `libamdhip64`. Each decodes its parameters and calls the runtime.
//!
//! A `u64` parameter is a size, or an address that the runtime validates. Parameters whose names
//! start with an underscore are hints that cannot change a result.

// Exporting a symbol counts as unsafe code. No function here has an `unsafe` block.
#![allow(unsafe_code, non_snake_case, clippy::too_many_arguments)]

#[macro_use]
mod export;

mod advice;
mod allocation;
mod capture;
mod compiler;
mod context;
mod copy;
mod copy_parameters;
mod device;
mod event;
mod fill;
mod function;
mod graph;
mod graph_node;
mod graph_update;
mod launch;
mod launch_parameters;
mod library;
mod module;
mod node_parameters;
mod pointer;
mod pool;
mod registration;
mod stream;
mod unsupported;

pub fn find_export(name: &str) -> Option<*const ()> {
    let finders = [
        advice::find_export,
        allocation::find_export,
        capture::find_export,
        compiler::find_export,
        context::find_export,
        copy::find_export,
        device::find_export,
        event::find_export,
        fill::find_export,
        function::find_export,
        graph::find_export,
        graph_node::find_export,
        graph_update::find_export,
        launch::find_export,
        library::find_export,
        module::find_export,
        pointer::find_export,
        pool::find_export,
        registration::find_export,
        stream::find_export,
        unsupported::find_export,
    ];
    finders.into_iter().find_map(|find_in_module| find_in_module(name))
}
