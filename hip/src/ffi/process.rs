//! The program's C streams, and its exit and fork handlers.

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    static mut stderr: *mut libc::FILE;
}

/// Writes through the C library's buffer, so the text is in order with the program's own `printf`.
pub fn write_to_c_stream(text: &[u8], is_stderr: bool) {
    // SAFETY: the C library initializes both streams, and locks them in each call.
    unsafe {
        let stream = if is_stderr { stderr } else { stdout };
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stream);
    }
}

pub fn flush_c_stdout() {
    // SAFETY: as in `write_to_c_stream`.
    unsafe { libc::fflush(stdout) };
}

pub fn register_exit_handler(handler: extern "C" fn()) {
    // SAFETY: the C library calls or removes the handler before it unloads this library.
    unsafe { libc::atexit(handler) };
}

pub fn register_fork_handlers(
    before: extern "C" fn(),
    in_parent: extern "C" fn(),
    in_child: extern "C" fn(),
) {
    // SAFETY: the C library removes the handlers before it unloads this library.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}
