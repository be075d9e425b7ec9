//! Messages for the summary of `wavetank exec`. Without that command, they go to stderr.

use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::LazyLock;

use wavetank_tools::program::Recorder;

use crate::abi::{Error, Status};
use crate::ffi::process::write_to_c_stream;

static RECORDER: LazyLock<Option<Recorder>> =
    LazyLock::new(|| Recorder::from_environment().inspect_err(print_message).ok());

pub fn get_recorder() -> Status<&'static Recorder> {
    RECORDER.as_ref().ok_or(Error::NotInitialized)
}

pub fn find_active_recorder() -> Option<&'static Recorder> {
    RECORDER.as_ref().filter(|recorder| recorder.is_recording())
}

pub fn print_message(message: &impl Display) {
    write_to_c_stream(format!("wavetank: {message}\n").as_bytes(), true);
}

/// Records the cause of `error`, which a code alone cannot convey, and returns `error`.
pub fn report_error(error: Error, message: impl Display) -> Error {
    match find_active_recorder() {
        Some(recorder) => recorder.record_error(&message.to_string()),
        None => print_message(&message),
    }
    error
}

/// `name` is a function, or a feature of one.
pub fn report_unsupported(name: &str) -> Error {
    match find_active_recorder() {
        Some(recorder) => recorder.record_unsupported(name),
        None => print_message(&format_args!("{name} is not implemented")),
    }
    Error::NotSupported
}

/// Calls `work`. A panic is recorded as an internal error of `function_name`.
pub fn catch_panic<T>(function_name: &str, work: impl FnOnce() -> T) -> Status<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default();
        _ = panic::catch_unwind(|| {
            if let Some(recorder) = find_active_recorder() {
                recorder.record_internal_error(&format!("{function_name} panicked: {text}"));
            }
        });
        Error::Unknown
    })
}
