//! A kernel source with its launch configuration in a header:
//!
//! ```text
//! // grid: 4,2
//! // block: 64
//! // args: f32x512:random f32x512 u32:7 local:256 bytes:0700
//! // only: gfx90a gfx942
//! // tolerance: 2e-5
//! ```
//!
//! The last two are optional: the targets that it builds for, and the relative tolerance for floats.
//! A benchmark gives a second launch in lines such as `// large grid: 400,2`.

use std::path::Path;
use std::time::Duration;
use std::{fs, iter};

use half::f16;

use crate::opencl::{Argument, Launch};

pub struct Case {
    pub name: String,
    pub source: String,
    pub grid: Vec<u32>,
    pub block: Vec<u32>,
    /// Deterministic: the random values are seeded from `name`.
    pub arguments: Vec<Argument>,
}

impl Case {
    pub fn new(name: &str, source: String) -> Self {
        let mut case = Self {
            name: name.into(),
            source,
            grid: Vec::new(),
            block: Vec::new(),
            arguments: Vec::new(),
        };
        [case.grid, case.block] = ["grid", "block"].map(|key| {
            case.get_header_value(key)
                .expect(key)
                .split(',')
                .map(|size| size.parse().expect(key))
                .collect()
        });
        let mut random = fastrand::Rng::with_seed(name.bytes().map(u64::from).sum());
        case.arguments = case.iter_specs().map(|spec| create_argument(spec, &mut random)).collect();
        case
    }

    pub fn read(path: &Path) -> Self {
        Self::read_with_edit(path, |source| source)
    }

    /// Reads a case in which each `large` header line overrides the plain one.
    pub fn read_large(path: &Path) -> Self {
        Self::read_with_edit(path, |source| {
            let large = source.lines().filter_map(|line| line.strip_prefix("// large "));
            large.map(|line| format!("// {line}\n")).collect::<String>() + &source
        })
    }

    fn read_with_edit(path: &Path, edit: impl Fn(String) -> String) -> Self {
        let name = path.file_stem().expect("the path has no file name").to_string_lossy();
        Self::new(&name, edit(fs::read_to_string(path).expect("cannot read the source")))
    }

    /// Returns the sorted paths of the `.cl` files in `directory`.
    pub fn list_paths(directory: &Path) -> Vec<std::path::PathBuf> {
        let mut paths: Vec<_> = fs::read_dir(directory)
            .expect("cannot list the directory")
            .map(|entry| entry.expect("cannot read a directory entry").path())
            .collect();
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "cl"));
        paths.sort();
        paths
    }

    fn get_header_value(&self, key: &str) -> Option<&str> {
        self.source
            .lines()
            .find_map(|line| line.strip_prefix("// ")?.strip_prefix(key)?.strip_prefix(": "))
    }

    fn iter_specs(&self) -> impl Iterator<Item = &str> {
        self.get_header_value("args").expect("the header has no `args` line").split_whitespace()
    }

    pub fn supports_target(&self, target: &str) -> bool {
        self.get_header_value("only")
            .is_none_or(|targets| targets.split_whitespace().any(|only| only == target))
    }

    /// Launches the kernel `launch_count` times on the host. Returns the final arguments and the
    /// duration of each launch.
    pub fn run_on_host(&self, launch_count: usize) -> (Vec<Argument>, Vec<Duration>) {
        let mut arguments = self.arguments.clone();
        let durations = Launch { source: &self.source, grid: &self.grid, block: &self.block }
            .run(&mut arguments, launch_count);
        (arguments, durations)
    }

    /// Writes the input buffers to `directory`, and returns the options of `wavetank run` that use
    /// them.
    pub fn write_inputs_and_list_options(&self, directory: &Path) -> Vec<String> {
        let sizes = |sizes: &[u32]| sizes.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        let mut options = vec![
            "--kernel=test".into(),
            format!("--grid={}", sizes(&self.grid)),
            format!("--block={}", sizes(&self.block)),
        ];
        for ((argument_index, argument), spec) in
            self.arguments.iter().enumerate().zip(self.iter_specs())
        {
            options.push(match argument {
                Argument::Buffer(bytes) if spec.contains(':') => {
                    let path = directory.join(format!("{argument_index}.in"));
                    fs::write(&path, bytes).expect("cannot write the input");
                    format!("--arg=@{}", path.display())
                }
                _ => format!("--arg={spec}"),
            });
        }
        options
    }

    /// Returns the options that save every buffer to `directory`.
    pub fn list_save_options(&self, directory: &Path) -> Vec<String> {
        let buffers = self
            .arguments
            .iter()
            .enumerate()
            .filter(|(_, argument)| matches!(argument, Argument::Buffer(_)));
        buffers
            .map(|(argument_index, _)| {
                format!("--save={argument_index}={}/{argument_index}.out", directory.display())
            })
            .collect()
    }

    /// Compares the buffers saved in `directory` with `expected`. The error names the first
    /// mismatch.
    pub fn compare_outputs(&self, expected: &[Argument], directory: &Path) -> Result<(), String> {
        let tolerance = self
            .get_header_value("tolerance")
            .map_or(0.0, |text| text.parse().expect("invalid tolerance"));
        for ((argument_index, expected), spec) in expected.iter().enumerate().zip(self.iter_specs())
        {
            let Argument::Buffer(expected) = expected else { continue };
            let actual = fs::read(directory.join(format!("{argument_index}.out")))
                .map_err(|error| format!("argument {argument_index}: {error}"))?;
            let ty = spec.split('x').next().unwrap_or(spec);
            let is_match = |actual: &[u8], expected: &[u8]| {
                let is_close = |(a, b): (f64, f64)| {
                    a == b
                        || a.is_nan() && b.is_nan()
                        || (a - b).abs() <= tolerance * b.abs().max(1.0) && b.is_finite()
                };
                actual == expected
                    || decode_float(ty, actual)
                        .zip(decode_float(ty, expected))
                        .is_some_and(is_close)
            };
            let mut elements = actual
                .chunks(get_size_bytes(ty))
                .zip(expected.chunks(get_size_bytes(ty)))
                .enumerate();
            if let Some((index, (actual, expected))) =
                elements.find(|(_, (actual, expected))| !is_match(actual, expected))
            {
                return Err(format!(
                    "argument {argument_index}[{index}] has the bytes {actual:02x?}, expected {expected:02x?}"
                ));
            }
            if actual.len() != expected.len() {
                return Err(format!(
                    "argument {argument_index} has {} bytes, expected {}",
                    actual.len(),
                    expected.len()
                ));
            }
        }
        Ok(())
    }
}

fn get_size_bytes(ty: &str) -> usize {
    ty[1..].parse::<usize>().expect("invalid element type") / 8
}

fn decode_float(ty: &str, bytes: &[u8]) -> Option<f64> {
    match ty {
        "f16" => Some(f16::from_le_bytes(bytes.try_into().ok()?).into()),
        "f32" => Some(f32::from_le_bytes(bytes.try_into().ok()?).into()),
        "f64" => Some(f64::from_le_bytes(bytes.try_into().ok()?)),
        _ => None,
    }
}

fn encode_value(ty: &str, value: f64) -> u64 {
    match ty {
        "f16" => f16::from_f64(value).to_bits().into(),
        "f32" => (value as f32).to_bits().into(),
        "f64" => value.to_bits(),
        _ => value as i64 as u64,
    }
}

/// Creates the argument of `spec`. `random` is floats between -4 and 4, or integers biased toward
/// boundary values; `small` is 0 to 7.
fn create_argument(spec: &str, random: &mut fastrand::Rng) -> Argument {
    let (head, value) = spec.split_once(':').unwrap_or((spec, ""));
    match (head, head.split_once('x')) {
        ("local", _) => Argument::Local(value.parse().expect("invalid local size")),
        ("bytes", _) => Argument::Value(
            (0..value.len())
                .step_by(2)
                .map(|index| {
                    u8::from_str_radix(&value[index..index + 2], 16)
                        .expect("invalid hexadecimal byte")
                })
                .collect(),
        ),
        (ty, None) => Argument::Value(
            encode_value(ty, value.parse().expect("invalid scalar value")).to_le_bytes()
                [..get_size_bytes(ty)]
                .to_vec(),
        ),
        (_, Some((ty, count))) => {
            let (size, sign_bit) = (get_size_bytes(ty), 1 << (8 * get_size_bytes(ty) - 1));
            let element = || match value {
                "" => 0,
                "small" => encode_value(ty, random.u8(..8).into()),
                _ if ty.starts_with('f') => encode_value(ty, 8.0 * random.f64() - 4.0),
                _ if random.u8(..10) == 0 => {
                    [0, 1, u64::MAX, sign_bit, sign_bit - 1][random.usize(..5)]
                }
                _ => random.u64(..),
            };
            let elements =
                iter::repeat_with(element).take(count.parse().expect("invalid element count"));
            Argument::Buffer(
                elements.flat_map(|bits| bits.to_le_bytes().into_iter().take(size)).collect(),
            )
        }
    }
}
