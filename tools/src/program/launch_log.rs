//! The totals and the findings of one process's kernels, in memory and in the recording's directory.

use std::{
    collections::HashMap,
    fs,
    hash::{DefaultHasher, Hasher},
    io,
    time::SystemTime,
};

use wavetank_emu::{Device, Function, LaunchResult, Module, ModuleId, report::LaunchTotals};

use super::{
    ProgramOptions,
    process_status::{ProcessStatus, format_record_name},
    record_file::RecordFile,
    records::{
        FindingRecord, KernelKey, KernelRecord, RecordDirectory, RecordKind, create_writer_id,
        encode_record,
    },
};

pub(super) struct LaunchLog {
    directory: RecordDirectory,
    writer_id: String,
    /// `None` if its file could not be created.
    pub status: Option<ProcessStatus>,
    pub kernels: Vec<KernelLog>,
    object_names: HashMap<ModuleId, String>,
    /// These index `kernels`. A module that is loaded again has a new ID, but the same keys.
    indices_by_function: HashMap<(ModuleId, usize), usize>,
    indices_by_key: HashMap<KernelKey, usize>,
    buffer: Vec<u8>,
}

pub(super) struct KernelLog {
    pub record: KernelRecord,
    /// Whether the mode, the checks and the capture apply to it.
    pub is_selected: bool,
    findings: Vec<FindingRecord>,
    record_file: RecordFile,
    findings_file: RecordFile,
}

impl KernelLog {
    /// That of the launch that is running, from 1.
    pub fn get_launch_number(&self) -> u64 {
        self.record.totals.launch_count() + 1
    }
}

impl LaunchLog {
    pub fn new(directory: &RecordDirectory) -> Self {
        let writer_id = create_writer_id();
        Self {
            directory: directory.clone(),
            status: directory.check_write(ProcessStatus::create(directory, &writer_id)),
            writer_id,
            kernels: Vec::new(),
            object_names: HashMap::new(),
            indices_by_function: HashMap::new(),
            indices_by_key: HashMap::new(),
            buffer: Vec::new(),
        }
    }

    /// Returns the index of `function` in `kernels`, to which the first call adds it.
    pub fn register_kernel(
        &mut self,
        function: &Function,
        device: &Device,
        options: &ProgramOptions,
    ) -> usize {
        let function_id = (function.module().id(), function.kernel_index());
        if let Some(&index) = self.indices_by_function.get(&function_id) {
            return index;
        }
        let key = KernelKey {
            object_name: self.register_module(function.module()),
            kernel_index: function.kernel_index(),
            device_name: device.name.clone(),
        };
        let index = *self.indices_by_key.entry(key.clone()).or_insert(self.kernels.len());
        self.indices_by_function.insert(function_id, index);
        if index == self.kernels.len() {
            let record_name = format_record_name(&self.writer_id, index as u64);
            let create_file = |kind| RecordFile::new(self.directory.get_path(kind, &record_name));
            let name = function.kernel().name.clone();
            self.kernels.push(KernelLog {
                is_selected: options.selects_kernel(&name),
                record: KernelRecord {
                    key,
                    name,
                    totals: LaunchTotals::default(),
                    capture_count: 0,
                    first_capture_path: None,
                },
                findings: Vec::new(),
                record_file: create_file(RecordKind::Kernel),
                findings_file: create_file(RecordKind::Findings),
            });
            self.store_record(index);
        }
        index
    }

    /// Copies the code object to the directory, unless any process has, and returns its name there.
    fn register_module(&mut self, module: &Module) -> String {
        let store_object = || {
            let mut hasher = DefaultHasher::new();
            hasher.write(module.bytes());
            let name = format!("{:016x}", hasher.finish());
            let path = self.directory.get_path(RecordKind::Object, &name);
            if !path.exists() {
                let temporary_path = path.with_extension(&self.writer_id);
                let written = fs::write(&temporary_path, module.bytes());
                self.directory.check_write(written.and_then(|()| fs::rename(temporary_path, path)));
            }
            name
        };
        self.object_names.entry(module.id()).or_insert_with(store_object).clone()
    }

    pub fn record_result(&mut self, index: usize, result: &LaunchResult) {
        let kernel = &mut self.kernels[index];
        if !result.findings().is_empty() {
            let time = SystemTime::now();
            for finding in result.findings() {
                let record = FindingRecord {
                    finding: finding.clone(),
                    is_fatal: finding.is_fatal,
                    time,
                    launch_number: kernel.get_launch_number(),
                    launch_count: 1,
                };
                record.merge_into(&mut kernel.findings);
            }
            let json = serde_json::to_vec(&kernel.findings).map_err(io::Error::from);
            self.directory
                .check_write(json.and_then(|json| kernel.findings_file.store_record(&json)));
        }
        result.add_to_totals(&mut kernel.record.totals);
        self.store_record(index);
    }

    pub fn store_record(&mut self, index: usize) {
        let KernelLog { record, record_file, .. } = &mut self.kernels[index];
        let encoded = encode_record(record, &mut self.buffer);
        self.directory.check_write(encoded.and_then(|()| record_file.store_record(&self.buffer)));
    }
}
