//! The text that kernels print.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OutputStream {
    Stdout,
    Stderr,
}

/// A callback that receives the bytes of each device `printf` and failed `assert`. It runs on any
/// thread of the launch, but never on two at once.
#[derive(Clone, Copy)]
pub struct OutputSink<'a>(pub &'a (dyn Fn(OutputStream, &[u8]) + Sync));

impl std::fmt::Debug for OutputSink<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("OutputSink")
    }
}
