//! The launch that each process is running, which the recording can read at any time.

use std::{
    fs, io,
    sync::atomic::{
        AtomicU64,
        Ordering::{Relaxed, Release},
    },
};

use super::{
    records::{KernelRecord, RecordDirectory, RecordKind},
    shared_file::{SharedFile, WORD_BYTES},
};

/// The words of a status file.
#[derive(Clone, Copy)]
enum Field {
    ProcessId,
    FinishedLaunchCount,
    /// Among the launches of the running kernel, from 1. It is 0 between launches.
    LaunchNumber,
    RecordIndex,
    WorkgroupCount,
    FinishedWorkgroupCount,
}

const FILE_BYTES: usize = (Field::FinishedWorkgroupCount as usize + 1) * WORD_BYTES;

pub(super) struct ProcessStatus(SharedFile);

impl ProcessStatus {
    pub fn create(directory: &RecordDirectory, writer_id: &str) -> io::Result<Self> {
        let path = directory.get_path(RecordKind::Process, writer_id);
        let status = Self(SharedFile::create(&path, &[0; FILE_BYTES])?);
        status.get_field(Field::ProcessId).store(std::process::id().into(), Relaxed);
        Ok(status)
    }

    fn get_field(&self, field: Field) -> &AtomicU64 {
        self.0.get_word(field as usize)
    }

    /// Returns the counter of finished workgroups.
    pub fn begin_launch(&self, record_index: usize, number: u64, grid: [u32; 3]) -> &AtomicU64 {
        let workgroup_count = grid.into_iter().map(u64::from).fold(1, u64::saturating_mul);
        self.get_field(Field::RecordIndex).store(record_index as u64, Relaxed);
        self.get_field(Field::WorkgroupCount).store(workgroup_count, Relaxed);
        self.get_field(Field::FinishedWorkgroupCount).store(0, Relaxed);
        self.get_field(Field::LaunchNumber).store(number, Release);
        self.get_field(Field::FinishedWorkgroupCount)
    }

    pub fn end_launch(&self) {
        self.get_field(Field::LaunchNumber).store(0, Release);
        self.get_field(Field::FinishedLaunchCount).fetch_add(1, Relaxed);
    }
}

pub(super) fn format_record_name(writer_id: &str, record_index: u64) -> String {
    format!("{writer_id}-{record_index}")
}

/// The state of all the processes of a program.
#[derive(Default)]
pub struct Progress {
    pub finished_launch_count: u64,
    /// Includes the launches during which a process has ended.
    pub launches: Vec<RunningLaunch>,
}

/// A launch that has begun and not ended.
pub struct RunningLaunch {
    pub process_id: u32,
    /// The mangled name.
    pub kernel: String,
    /// Among the kernel's launches in its process, from 1.
    pub launch_number: u64,
    pub workgroup_count: u64,
    pub finished_workgroup_count: u64,
    writer_id: String,
    finished_launch_count: u64,
}

impl RunningLaunch {
    pub fn is_same_launch(&self, other: &Self) -> bool {
        self.writer_id == other.writer_id
            && self.finished_launch_count == other.finished_launch_count
    }

    /// Whether `process_id` still identifies the process, which maps its status file. The ID of
    /// one that has ended can be reused. False without Linux's `/proc`.
    pub fn is_process_alive(&self) -> bool {
        fs::read(format!("/proc/{}/maps", self.process_id))
            .is_ok_and(|maps| String::from_utf8_lossy(&maps).contains(&self.writer_id))
    }
}

pub(super) fn read_progress(directory: &RecordDirectory) -> io::Result<Progress> {
    let mut progress = Progress::default();
    for writer_id in directory.list_names(RecordKind::Process)? {
        let bytes = fs::read(directory.get_path(RecordKind::Process, &writer_id))?;
        let read_field = |field: Field| {
            bytes.as_chunks().0.get(field as usize).copied().map_or(0, u64::from_ne_bytes)
        };
        progress.finished_launch_count += read_field(Field::FinishedLaunchCount);
        let record_name = format_record_name(&writer_id, read_field(Field::RecordIndex));
        if read_field(Field::LaunchNumber) > 0
            && let Ok(KernelRecord { name, .. }) =
                directory.load_record(RecordKind::Kernel, &record_name)
        {
            progress.launches.push(RunningLaunch {
                process_id: read_field(Field::ProcessId) as u32,
                kernel: name,
                launch_number: read_field(Field::LaunchNumber),
                workgroup_count: read_field(Field::WorkgroupCount),
                finished_workgroup_count: read_field(Field::FinishedWorkgroupCount),
                finished_launch_count: read_field(Field::FinishedLaunchCount),
                writer_id,
            });
        }
    }
    Ok(progress)
}
