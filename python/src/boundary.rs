//! Calls into the libraries, whose errors and panics become Python exceptions.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{Arc, mpsc},
};

use pyo3::{
    exceptions::{PyKeyboardInterrupt, PyNotImplementedError, PyRuntimeError, PyValueError},
    prelude::*,
};
use wavetank_emu::{OutputSink, OutputStream};
use wavetank_tools::{Error, Result, input::WarningHandler};

use crate::interrupt::InterruptGuard;

/// Writes a kernel's output to `sys.stdout` or `sys.stderr`, where notebooks and pytest capture it.
pub const OUTPUT_SINK: OutputSink = OutputSink(&|stream, bytes| {
    let name = if stream == OutputStream::Stdout { "stdout" } else { "stderr" };
    Python::try_attach(|py| {
        let text = String::from_utf8_lossy(bytes);
        let write = || py.import("sys")?.getattr(name)?.call_method1("write", (text,));
        // As on a GPU, a closed stream does not affect the kernel.
        _ = write();
    });
});

pub fn convert_error(error: impl Into<Error>) -> PyErr {
    match error.into() {
        Error::Usage(message) => PyValueError::new_err(message),
        Error::Unsupported(message) => PyNotImplementedError::new_err(message),
        Error::Output(error) => error.into(),
    }
}

/// PyO3 would raise a panic as a `BaseException`, which `except Exception` does not catch.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> PyResult<T> {
    let result = panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let message = (payload.downcast_ref::<String>().map(String::as_str))
            .or_else(|| payload.downcast_ref::<&str>().copied());
        PyRuntimeError::new_err(format!("internal error in wavetank: {}", message.unwrap_or("?")))
    })?;
    result.map_err(convert_error)
}

/// Calls `work` without the GIL. After Ctrl-C, its result is replaced by the signal's exception.
pub fn run_interruptibly<T: Send>(
    py: Python,
    work: impl FnOnce() -> Result<T> + Send,
) -> PyResult<T> {
    let guard = InterruptGuard::new();
    py.check_signals()?;
    let result = py.detach(|| catch_panic(work));
    if guard.is_interrupted() {
        drop(guard);
        py.check_signals()?;
        // This is not the main thread, or its handler has not raised. The launch cannot resume.
        return Err(PyKeyboardInterrupt::new_err(()));
    }
    result
}

/// Collects clang's warnings on any thread, to issue them on the calling one.
pub struct Warnings {
    pub handler: WarningHandler,
    receiver: mpsc::Receiver<String>,
}

impl Warnings {
    pub fn new() -> Self {
        let (sender, receiver) = mpsc::channel();
        Self { handler: Arc::new(move |warning| _ = sender.send(warning.into())), receiver }
    }

    pub fn issue(self, py: Python) -> PyResult<()> {
        // Level 2 is the caller of the package's function.
        self.receiver.try_iter().try_for_each(|warning| {
            py.import("warnings")?.call_method1("warn", (warning, py.None(), 2)).map(drop)
        })
    }
}
