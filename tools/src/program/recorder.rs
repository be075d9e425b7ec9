//! The interface through which a runtime, inside a program's process, launches kernels.

use std::{
    env,
    fs::{self, File},
    io::Write,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use wavetank_emu::{
    Context, ContextOptions, Device, Function, KernelArguments, LaunchConfig, LaunchOptions,
    LaunchResult, Mode, SimdLevel,
};
use wavetank_isa::target::Target;

use super::{
    ProgramOptions,
    device_selection::select_device,
    launch_log::LaunchLog,
    record_file::RecordFile,
    records::{
        DIRECTORY_VARIABLE, MessageKind, MessageRecord, RecordDirectory, RecordKind,
        create_writer_id, decode_record, encode_record,
    },
};
use crate::{Error, Result, capture::Capturer, launch::read_simd_level};

/// Applies a [`Recording`](super::Recording)'s options to launches, and records their results for it.
/// Outside a recording it applies the default options and records nothing.
pub struct Recorder {
    options: ProgramOptions,
    simd_level: SimdLevel,
    directory: Option<RecordDirectory>,
    /// Locked for the whole of a launch.
    launches: ProcessLocal<(LaunchLog, Option<Capturer>)>,
    messages: ProcessLocal<(Vec<MessageRecord>, RecordFile)>,
}

/// State that the child of a fork must not share with its parent, which records in the same files.
struct ProcessLocal<T>(Mutex<Option<(u32, T)>>);

impl<T> ProcessLocal<T> {
    fn with_state<R>(&self, create: impl FnOnce() -> T, work: impl FnOnce(&mut T) -> R) -> R {
        let process_id = std::process::id();
        let mut state = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        state.take_if(|(owner_id, _)| *owner_id != process_id);
        work(&mut state.get_or_insert_with(|| (process_id, create())).1)
    }
}

impl Recorder {
    /// Joins the recording that started this process or an ancestor, if there is one.
    pub fn from_environment() -> Result<Self> {
        match env::var_os(DIRECTORY_VARIABLE) {
            Some(directory) => Self::from_directory(directory.as_ref()),
            None => Self::new(ProgramOptions::default(), None),
        }
    }

    /// Joins the recording that owns `directory`.
    pub fn from_directory(directory: &Path) -> Result<Self> {
        let directory = RecordDirectory(directory.into());
        let path = directory.get_options_path();
        let options = fs::read(&path).and_then(|bytes| decode_record(&bytes));
        Self::new(options.map_err(|error| Error::cannot_read(&path, error))?, Some(directory))
    }

    fn new(options: ProgramOptions, directory: Option<RecordDirectory>) -> Result<Self> {
        Ok(Self {
            options,
            simd_level: read_simd_level()?,
            directory,
            launches: ProcessLocal(Mutex::new(None)),
            messages: ProcessLocal(Mutex::new(None)),
        })
    }

    pub fn is_recording(&self) -> bool {
        self.directory.is_some()
    }

    /// The device that the options name, or else the one that runs the most of `code_targets`,
    /// which has each target once for each fat binary that holds it.
    pub fn select_device(&self, code_targets: &[Target]) -> Result<Device> {
        let path = self.directory.as_ref().map(RecordDirectory::get_device_path);
        let previous_name = path.as_ref().and_then(|path| fs::read_to_string(path).ok());
        let device = select_device(&self.options, code_targets, previous_name.as_deref());
        if let Some(Ok(mut file)) = path.map(File::create_new) {
            // Without the name, the other processes only choose independently.
            _ = file.write_all(device.name.as_bytes());
        }
        Ok(device)
    }

    pub fn get_context_options(&self) -> ContextOptions {
        ContextOptions {
            thread_count: self.options.thread_count,
            simd_level: self.simd_level,
            ..ContextOptions::default()
        }
    }

    /// [`Context::launch_kernel`], with the recording's mode, checks and limit in `options`.
    pub fn launch_kernel(
        &self,
        context: &mut Context,
        function: &Function,
        config: &LaunchConfig,
        arguments: KernelArguments<'_>,
        options: LaunchOptions<'_>,
    ) -> std::result::Result<LaunchResult, wavetank_emu::Error> {
        let Some(directory) = &self.directory else {
            return context.launch_kernel(function, config, arguments, &options);
        };
        let create_state =
            || (LaunchLog::new(directory), self.options.capture.clone().map(Capturer::new));
        self.launches.with_state(create_state, |(log, capturer)| {
            let index = log.register_kernel(function, context.device(), &self.options);
            let is_selected = log.kernels[index].is_selected;
            if let Some(capturer) = capturer.as_mut().filter(|_| is_selected) {
                let captured = capturer.capture_launch(context, function, config, arguments);
                self.record_capture(log, index, captured);
            }
            let (status, number) = (log.status.as_ref(), log.kernels[index].get_launch_number());
            let progress = status.map(|status| status.begin_launch(index, number, config.grid));
            let options = LaunchOptions {
                mode: if is_selected { self.options.mode } else { Mode::Fast },
                check: is_selected && self.options.check,
                max_instruction_count: self.options.max_instruction_count,
                progress: progress.filter(|_| self.options.counts_workgroups),
                ..options
            };
            let result = context.launch_kernel(function, config, arguments, &options);
            match &result {
                Ok(result) => log.record_result(index, result),
                Err(wavetank_emu::Error::Unsupported(feature)) => self.record_unsupported(feature),
                Err(_) => {}
            }
            if let Some(status) = &log.status {
                status.end_launch();
            }
            result
        })
    }

    fn record_capture(&self, log: &mut LaunchLog, index: usize, captured: Result<Option<PathBuf>>) {
        match captured {
            Ok(Some(path)) => {
                let record = &mut log.kernels[index].record;
                record.capture_count += 1;
                record.first_capture_path.get_or_insert_with(|| path.display().to_string());
                // The launch may never end.
                log.store_record(index);
            }
            Ok(None) => {}
            Err(error) => self.record_message(MessageKind::OptionError, &error.to_string()),
        }
    }

    /// Records a use of the function or the feature `name`, which is not implemented.
    pub fn record_unsupported(&self, name: &str) {
        self.record_message(MessageKind::Unsupported, name);
    }

    /// Records the cause of an error code that the program receives.
    pub fn record_error(&self, message: &str) {
        self.record_message(MessageKind::ProgramError, message);
    }

    /// Records a defect in wavetank, such as a panic.
    pub fn record_internal_error(&self, message: &str) {
        self.record_message(MessageKind::InternalError, message);
    }

    fn record_message(&self, kind: MessageKind, text: &str) {
        let Some(directory) = &self.directory else { return };
        let create_state = || {
            let path = directory.get_path(RecordKind::Messages, &create_writer_id());
            (Vec::new(), RecordFile::new(path))
        };
        self.messages.with_state(create_state, |(messages, file)| {
            MessageRecord::new(kind, text).merge_into(messages);
            let mut buffer = Vec::new();
            let encoded = encode_record(messages, &mut buffer);
            directory.check_write(encoded.and_then(|()| file.store_record(&buffer)));
        });
    }
}
