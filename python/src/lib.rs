//! `wavetank._native`, the extension module of the wavetank Python package.
//!
//! | Module | Contents |
//! |---|---|
//! | `commands`, `specs`, `keywords` | The commands, and their keyword arguments as specifications |
//! | `context`, `launch_layout` | The launches of `emulate`, and their arguments |
//! | `array`, `array_layout`, `dlpack`, `ranges` | Python's arrays as ranges of host memory |
//! | `rendering` | Reports as JSON, text and HTML |
//! | `boundary`, `interrupt` | Errors, panics, output and Ctrl-C across the language boundary |

mod array;
mod array_layout;
mod boundary;
mod commands;
mod context;
mod dlpack;
mod interrupt;
mod keywords;
mod launch_layout;
mod ranges;
mod rendering;
mod specs;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        array::{Array, is_array, is_numpy_scalar},
        commands::{compare, find_violations, inspect, occupancy, run, sweep},
        context::{Context, Kernel},
        launch_layout::LaunchLayout,
        rendering::Rendering,
    };

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
