//! Device descriptions for the cycle model. Each is a TOML file, built in from `devices/` or
//! provided by the user.

mod defaults;
mod file;
mod parameters;

use std::{
    fs::File,
    io::Read,
    path::Path,
    sync::{Arc, OnceLock},
};

use serde::Serialize;
use wavetank_isa::target::Target;

use self::parameters::KEYS;
pub use self::parameters::Parameters;

/// A device file takes a few KiB. This limit keeps a mistyped path from exhausting memory.
const MAX_FILE_BYTES: u64 = 1 << 20;

struct BuiltIn {
    name: &'static str,
    target: &'static str,
    text: &'static str,
    parsed: OnceLock<Device>,
}

macro_rules! built_in {
    ($($name:literal: $target:literal,)*) => {
        [$(BuiltIn {
            name: $name,
            target: $target,
            text: include_str!(concat!("../../devices/", $name, ".toml")),
           parsed: OnceLock::new(),
        },)*]
    };
}

/// The first device of a target is that target's default.
static BUILT_IN: [BuiltIn; 13] = built_in! {
    "mi25": "gfx900",
    "mi50": "gfx906",
    "mi100": "gfx908",
    "mi210": "gfx90a",
    "mi300x": "gfx942",
    "mi300a": "gfx942",
    "mi355x": "gfx950",
    "rx580": "gfx803",
    "rx5700xt": "gfx1010",
    "rx6900xt": "gfx1030",
    "rx7900xtx": "gfx1100",
    "radeon8060s": "gfx1151",
    "rx9070xt": "gfx1201",
};

impl BuiltIn {
    /// Ignores letter case and spaces.
    fn find_by_name(name: &str) -> Result<&'static Self, DeviceError> {
        let normalized_name = name.replace(' ', "");
        let built_in =
            BUILT_IN.iter().find(|device| device.name.eq_ignore_ascii_case(&normalized_name));
        built_in.ok_or_else(|| DeviceError::Unknown(name.into()))
    }

    fn get_target(&self) -> Target {
        Target::from_name(self.target).expect("a test reads every built-in device")
    }

    fn get_device(&self) -> Device {
        let parse = || {
            file::parse_device(self.name, Some(self.get_target()), self.text)
                .expect("a test reads every built-in device")
        };
        self.parsed.get_or_init(parse).clone()
    }
}

/// The description of a GPU for the cycle model. Clones share the parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct Device {
    pub name: String,
    pub target: Target,
    validated_error_percent: Option<f64>,
    parameters: Arc<Parameters>,
    /// Indexed like [`KEYS`].
    provenances: Arc<[Provenance]>,
    path: Option<Arc<Path>>,
}

/// The source of a parameter's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Provenance {
    /// AMD states it, or its driver or compiler does.
    Documented,
    /// Chosen to match measurements of this device.
    Fitted,
    /// Neither documented nor fitted, or fitted to another device.
    Guessed,
}

impl Provenance {
    pub const ALL: [Self; 3] = [Self::Documented, Self::Fitted, Self::Guessed];

    pub fn name(self) -> &'static str {
        match self {
            Self::Documented => "documented",
            Self::Fitted => "fitted",
            Self::Guessed => "guessed",
        }
    }
}

/// One parameter of a device.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ParameterInfo {
    pub key: &'static str,
    pub value: f64,
    pub basis: Provenance,
    pub meaning: &'static str,
}

#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    #[error("{0:?} is not a known device or a .toml file; the devices are {names}", names = format_built_in_names())]
    Unknown(String),
    #[error("cannot read the file: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("line {line}: {message}")]
    Invalid { line: usize, message: String },
}

fn format_built_in_names() -> String {
    BUILT_IN.iter().map(|device| device.name).collect::<Vec<_>>().join(", ")
}

impl Device {
    /// Iterates over the built-in devices. Each is parsed once per process.
    pub fn iter_built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.iter().map(BuiltIn::get_device)
    }

    /// Returns the first built-in device that runs code for `target`, or else the most similar one.
    pub fn find_default_for_target(target: Target) -> Self {
        let get_distance = |device: &&BuiltIn| {
            let (device_set, target_set) =
                (device.get_target().instruction_set(), target.instruction_set());
            let has_other_generation =
                device_set.map(|set| set.generation()) != target_set.map(|set| set.generation());
            (!target.runs_on(device.get_target()), device_set != target_set, has_other_generation)
        };
        BUILT_IN.iter().min_by_key(get_distance).expect("there are devices").get_device()
    }

    /// Parses the text of a device file. `name` applies unless `text` sets one.
    pub fn from_toml(name: &str, text: &str) -> Result<Self, DeviceError> {
        file::parse_device(name, None, text)
    }

    pub fn from_file(path: &Path) -> Result<Self, DeviceError> {
        let mut text = String::new();
        if File::open(path)?.take(MAX_FILE_BYTES).read_to_string(&mut text)? as u64
            == MAX_FILE_BYTES
        {
            return Err(std::io::Error::from(std::io::ErrorKind::FileTooLarge).into());
        }
        let device =
            Self::from_toml(&path.file_stem().unwrap_or_default().to_string_lossy(), &text)?;
        Ok(Self { path: Some(path.into()), ..device })
    }

    /// The device file that it was read from.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// Iterates over every parameter with its value and provenance.
    pub fn list_parameters(&self) -> impl Iterator<Item = ParameterInfo> {
        KEYS.iter().zip(self.provenances.iter()).map(|(key, &basis)| ParameterInfo {
            key: key.name,
            value: (key.get)(&self.parameters),
            basis,
            meaning: key.meaning,
        })
    }

    /// The mean absolute error of the time to expect, in percent, from the whole kernels that were
    /// measured on this device. `None` if there are none. A derived device does not inherit it.
    pub fn validated_error_percent(&self) -> Option<f64> {
        self.validated_error_percent
    }

    /// Whether any parameter was fitted to measurements of this device.
    pub fn is_measured(&self) -> bool {
        self.provenances.contains(&Provenance::Fitted)
    }
}

impl std::str::FromStr for Device {
    type Err = DeviceError;

    /// Parses the name of a built-in device, or reads the device file at that path.
    fn from_str(name: &str) -> Result<Self, DeviceError> {
        let path = Path::new(name);
        let is_toml =
            path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
        match BuiltIn::find_by_name(name) {
            Err(_) if is_toml || path.exists() => Self::from_file(path),
            built_in => built_in.map(BuiltIn::get_device),
        }
    }
}
