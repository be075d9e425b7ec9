//! The host's interface to the device: a persistent context, and a single launch on top of it.

mod captured_state;
mod context;
mod execution;
mod host_memory;
mod launch;
mod launch_data;
mod memory;
mod module;
mod single_launch;

pub use self::captured_state::{CapturedAllocation, CapturedState, CapturedVariable};
pub use self::context::{Context, ContextOptions};
pub use self::host_memory::RegistrationOptions;
pub use self::launch::{LaunchOptions, LaunchResult};
pub use self::launch_data::{Argument, ArgumentView, Launch};
pub use self::module::{Function, Module, ModuleId};
pub(crate) use self::single_launch::SingleLaunch;
pub use self::single_launch::{Options, run};
