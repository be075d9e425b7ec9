//! The options that a recording passes to the recorders.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};
use wavetank_emu::{Device, Mode};
use wavetank_isa::target::Target;

use crate::{capture::CaptureOptions, input::filter_by_kernel_name};

/// How to run the kernels of a program.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ProgramOptions {
    /// By default, one that suits `target`, or else the program's code.
    #[serde(with = "device_file")]
    pub device: Option<Device>,
    #[serde(with = "target_name")]
    pub target: Option<Target>,
    pub mode: Mode,
    pub check: bool,
    pub thread_count: Option<NonZeroUsize>,
    /// For each launch.
    pub max_instruction_count: Option<u64>,
    /// Names or globs. If there are any, the other kernels run in fast mode, and are neither
    /// checked nor captured.
    pub kernel_patterns: Vec<String>,
    pub capture: Option<CaptureOptions>,
    /// Whether to count finished workgroups for [`Recording::read_progress`](super::Recording).
    pub counts_workgroups: bool,
}

impl ProgramOptions {
    pub(super) fn selects_kernel(&self, name: &str) -> bool {
        let patterns = &self.kernel_patterns;
        patterns.is_empty() || patterns.iter().any(|pattern| matches_kernel(pattern, name))
    }
}

pub(super) fn matches_kernel(pattern: &str, name: &str) -> bool {
    !filter_by_kernel_name(&[name], pattern, |name| name).is_empty()
}

/// Stores a device as its name and its file's text, since the user's file could change.
mod device_file {
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
    use wavetank_emu::Device;

    use crate::devices::write_device_file;

    pub fn serialize<S: Serializer>(device: &Option<Device>, out: S) -> Result<S::Ok, S::Error> {
        let mut text = Vec::new();
        if let Some(device) = device {
            write_device_file(&mut text, device).map_err(ser::Error::custom)?;
        }
        device.as_ref().map(|device| (&device.name, String::from_utf8_lossy(&text))).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Device>, D::Error> {
        let parse = |(name, text): (String, String)| Device::from_toml(&name, &text);
        Option::deserialize(input)?.map(parse).transpose().map_err(de::Error::custom)
    }
}

mod target_name {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use wavetank_isa::target::Target;

    pub fn serialize<S: Serializer>(target: &Option<Target>, out: S) -> Result<S::Ok, S::Error> {
        target.map(Target::name).serialize(out)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Target>, D::Error> {
        Ok(Option::<String>::deserialize(input)?.and_then(|name| Target::from_name(&name)))
    }
}
