//! The files that recorders write into a recording's directory.

use std::{
    fs, io,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use wavetank_emu::report::{Finding, LaunchTotals};

use super::record_file::read_record;

/// The environment variable that gives recorders the path of the directory.
pub(super) const DIRECTORY_VARIABLE: &str = "WAVETANK_EXEC_DIRECTORY";

const FAILURE_PREFIX: &str = "failure-";
const NO_FAILURE_NAME: &str = "no-failure";

/// A subdirectory.
#[derive(Clone, Copy)]
pub(super) enum RecordKind {
    /// Code objects, named by their hash.
    Object,
    /// The current launch of each process, named by a writer ID.
    Process,
    /// A [`KernelRecord`] for each kernel of each process.
    Kernel,
    /// [`FindingRecord`]s as JSON, named like their kernel's record.
    Findings,
    /// The [`MessageRecord`]s of each process.
    Messages,
}

impl RecordKind {
    const ALL: [Self; 5] =
        [Self::Object, Self::Process, Self::Kernel, Self::Findings, Self::Messages];

    fn name(self) -> &'static str {
        match self {
            Self::Object => "objects",
            Self::Process => "processes",
            Self::Kernel => "kernels",
            Self::Findings => "findings",
            Self::Messages => "messages",
        }
    }
}

#[derive(Clone)]
pub(super) struct RecordDirectory(pub PathBuf);

impl RecordDirectory {
    pub fn create_layout(&self) -> io::Result<()> {
        RecordKind::ALL.iter().try_for_each(|kind| fs::create_dir(self.0.join(kind.name())))?;
        fs::write(self.0.join(NO_FAILURE_NAME), [])
    }

    pub fn get_options_path(&self) -> PathBuf {
        self.0.join("options")
    }

    /// Holds the name of the first device that a process selected.
    pub fn get_device_path(&self) -> PathBuf {
        self.0.join("device")
    }

    pub fn get_path(&self, kind: RecordKind, name: &str) -> PathBuf {
        self.0.join(kind.name()).join(name)
    }

    /// The sorted names of the complete files. Those that are being written have an extension.
    pub fn list_names(&self, kind: RecordKind) -> io::Result<Vec<String>> {
        let mut names = list_file_names(&self.0.join(kind.name()))?;
        names.retain(|name| !name.contains('.'));
        names.sort();
        Ok(names)
    }

    pub fn load_record<T: DeserializeOwned>(&self, kind: RecordKind, name: &str) -> io::Result<T> {
        decode_record(&read_record(&self.get_path(kind, name))?)
    }

    /// Tells the recording that a record is lost, unless `result` is `Ok`. A rename needs neither
    /// disk space nor a descriptor.
    pub fn check_write<T>(&self, result: io::Result<T>) -> Option<T> {
        let report_failure = |error: &io::Error| {
            let name = format!("{FAILURE_PREFIX}{}", error.raw_os_error().unwrap_or(0));
            // This fails if an earlier failure has been reported.
            _ = fs::rename(self.0.join(NO_FAILURE_NAME), self.0.join(name));
        };
        result.inspect_err(report_failure).ok()
    }

    /// The first error that was passed to [`Self::check_write`].
    pub fn find_write_failure(&self) -> io::Result<Option<io::Error>> {
        let parse_code = |name: &String| name.strip_prefix(FAILURE_PREFIX)?.parse().ok();
        Ok(list_file_names(&self.0)?.iter().find_map(parse_code).map(io::Error::from_raw_os_error))
    }
}

fn list_file_names(directory: &Path) -> io::Result<Vec<String>> {
    fs::read_dir(directory)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
}

/// Replaces the contents of `buffer`.
pub(super) fn encode_record(record: &impl Serialize, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.clear();
    postcard::to_extend(record, buffer).map_err(io::Error::other)
}

pub(super) fn decode_record<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    postcard::from_bytes(bytes).map_err(|error| io::Error::other(error.to_string()))
}

/// A name that sorts by time, and is unique even if a process ID is reused.
pub(super) fn create_writer_id() -> String {
    let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    format!("{:020}-{}", time.as_nanos(), std::process::id())
}

/// Equal for launches of the same code on the same device, in any process.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct KernelKey {
    pub object_name: String,
    pub kernel_index: usize,
    pub device_name: String,
}

#[derive(Serialize, Deserialize)]
pub(super) struct KernelRecord {
    pub key: KernelKey,
    pub name: String,
    pub totals: LaunchTotals,
    pub capture_count: u64,
    pub first_capture_path: Option<String>,
}

/// The first finding of one kind at one instruction, with the count of all.
#[derive(Serialize, Deserialize)]
pub(super) struct FindingRecord {
    pub finding: Finding,
    /// The serialized finding omits this.
    pub is_fatal: bool,
    pub time: SystemTime,
    /// Among the kernel's launches in its process, from 1.
    pub launch_number: u64,
    pub launch_count: u64,
}

impl FindingRecord {
    /// Adds itself to `records`, which keep the earliest instance of each finding.
    pub fn merge_into(mut self, records: &mut Vec<Self>) {
        let is_repeat = |other: &&mut Self| {
            (other.finding.kind, other.finding.pc) == (self.finding.kind, self.finding.pc)
        };
        let Some(first) = records.iter_mut().find(is_repeat) else { return records.push(self) };
        if self.time < first.time {
            std::mem::swap(first, &mut self);
        }
        first.finding.count += self.finding.count;
        first.launch_count += self.launch_count;
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum MessageKind {
    /// The name of a function or a feature that is not implemented.
    Unsupported,
    /// A defect in wavetank.
    InternalError,
    /// An error that was returned to the program.
    ProgramError,
    /// An option of the command could not be carried out.
    OptionError,
}

#[derive(Serialize, Deserialize)]
pub(super) struct MessageRecord {
    pub kind: MessageKind,
    pub text: String,
    pub count: u64,
}

impl MessageRecord {
    /// Messages can contain addresses, so their number has no natural bound.
    const MAX_COUNT_PER_KIND: usize = 100;

    pub fn new(kind: MessageKind, text: impl Into<String>) -> Self {
        Self { kind, text: text.into(), count: 1 }
    }

    pub fn merge_into(mut self, records: &mut Vec<Self>) {
        let find_index = |text: &str| {
            records.iter().position(|other| other.kind == self.kind && other.text == text)
        };
        let mut index = find_index(&self.text);
        let kind_count = records.iter().filter(|other| other.kind == self.kind).count();
        if index.is_none() && kind_count >= Self::MAX_COUNT_PER_KIND {
            self.text = "others, which are not listed".into();
            index = find_index(&self.text);
        }
        match index {
            Some(index) => records[index].count += self.count,
            None => records.push(self),
        }
    }
}
