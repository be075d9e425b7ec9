//! Cleans up before a termination signal takes its default action.

use std::{
    ffi::c_int,
    io,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
};

use signal_hook::{
    consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM},
    iterator::{SignalsInfo, exfiltrator::WithRawSiginfo},
};
use wavetank_toolchain::temporary;

#[cfg_attr(not(has_hip_runtime), allow(dead_code))]
pub struct ReceivedSignal {
    pub number: c_int,
    /// Whether the terminal sent it, to the whole foreground process group.
    pub is_from_keyboard: bool,
}

type Interceptor = Box<dyn FnMut(ReceivedSignal) -> bool + Send>;

static INTERCEPTOR: Mutex<Option<Interceptor>> = Mutex::new(None);

/// From now on, a signal ends the process only if `interceptor` returns false for it.
#[cfg(has_hip_runtime)]
pub fn intercept_signals(interceptor: impl FnMut(ReceivedSignal) -> bool + Send + 'static) {
    *lock_interceptor() = Some(Box::new(interceptor));
}

fn lock_interceptor() -> MutexGuard<'static, Option<Interceptor>> {
    INTERCEPTOR.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `work`. A signal that arrives during the call removes the temporary files and ends the process.
pub fn with_signal_cleanup<T>(work: impl FnOnce() -> T) -> T {
    let received_signal = Arc::new(AtomicUsize::new(0));
    // Without handlers, only the cleanup is lost.
    _ = install_handlers(&received_signal);
    let result = work();
    // Ctrl-C also ends clang, and `work` can fail for that before the signal thread is scheduled.
    match received_signal.load(Ordering::SeqCst) {
        0 => result,
        _ if lock_interceptor().is_some() => result,
        signal => terminate(signal as c_int),
    }
}

fn install_handlers(received_signal: &Arc<AtomicUsize>) -> io::Result<()> {
    let mut signals = SignalsInfo::<WithRawSiginfo>::new::<_, c_int>([])?;
    let handle = signals.handle();
    std::thread::Builder::new().spawn(move || {
        for info in signals.forever() {
            let number = info.si_signo;
            // A positive code means that the kernel generated the signal.
            let is_from_keyboard = info.si_code > 0 && matches!(number, SIGINT | SIGQUIT);
            let signal = ReceivedSignal { number, is_from_keyboard };
            if !lock_interceptor().as_mut().is_some_and(|interceptor| interceptor(signal)) {
                terminate(number)
            }
        }
    })?;
    for signal in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        if !is_ignored(signal) {
            handle.add_signal(signal)?;
            signal_hook::flag::register_usize(signal, received_signal.clone(), signal as usize)?;
        }
    }
    Ok(())
}

/// `nohup` and a shell's background jobs ignore some signals, which must stay ignored.
#[allow(unsafe_code)]
fn is_ignored(signal: c_int) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only fills it.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

fn terminate(signal: c_int) -> ! {
    temporary::clean_up_and_exit(|| {
        _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::exit(128 + signal)
    })
}
