//! Ends the running launches on Ctrl-C.
//!
//! Python's handler of SIGINT only marks the signal for the main thread's next bytecode. While a
//! launch runs, a handler in front of Python's also sets the flag that the emulator polls. Once Triton
//! has compiled a kernel, the next handler is LLVM's, which takes three arguments and calls Python's.

#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_void},
    mem, ptr,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use libc::{SA_SIGINFO, SIG_DFL, SIG_IGN, SIGINT, sigaction, sighandler_t, siginfo_t};

type InfoHandler = extern "C" fn(c_int, *mut siginfo_t, *mut c_void);

pub static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The handler that was replaced, for each signature.
static NEXT_HANDLER: AtomicUsize = AtomicUsize::new(SIG_DFL);
static NEXT_INFO_HANDLER: AtomicUsize = AtomicUsize::new(SIG_DFL);
static GUARD_COUNT: Mutex<usize> = Mutex::new(0);

/// While one exists, SIGINT sets [`IS_INTERRUPTED`], unless it is ignored or ends the process.
pub struct InterruptGuard(());

impl InterruptGuard {
    pub fn new() -> Self {
        let mut guard_count = GUARD_COUNT.lock().unwrap_or_else(PoisonError::into_inner);
        if *guard_count == 0 {
            IS_INTERRUPTED.store(false, SeqCst);
        }
        *guard_count += 1;
        let action = get_action();
        let (handler, next_handler) = select_chaining_handler(&action);
        if ![SIG_DFL, SIG_IGN, handler].contains(&action.sa_sigaction) {
            next_handler.store(action.sa_sigaction, SeqCst);
            set_handler(action, handler);
        }
        Self(())
    }

    pub fn is_interrupted(&self) -> bool {
        IS_INTERRUPTED.load(SeqCst)
    }
}

impl Drop for InterruptGuard {
    fn drop(&mut self) {
        let mut guard_count = GUARD_COUNT.lock().unwrap_or_else(PoisonError::into_inner);
        *guard_count -= 1;
        // Another thread may have called `signal.signal` in the meantime.
        if *guard_count == 0
            && let action = get_action()
            && let (handler, next_handler) = select_chaining_handler(&action)
            && action.sa_sigaction == handler
        {
            set_handler(action, next_handler.load(SeqCst));
        }
    }
}

extern "C" fn handle_signal(signal: c_int) {
    // SAFETY: this handler is installed only after a handler of this type has been stored.
    let next = unsafe { mem::transmute::<usize, extern "C" fn(c_int)>(NEXT_HANDLER.load(SeqCst)) };
    next(signal);
    IS_INTERRUPTED.store(true, SeqCst);
}

extern "C" fn handle_signal_with_info(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: this handler is installed only after a handler of this type has been stored.
    let next = unsafe { mem::transmute::<usize, InfoHandler>(NEXT_INFO_HANDLER.load(SeqCst)) };
    next(signal, info, context);
    IS_INTERRUPTED.store(true, SeqCst);
}

/// The handler whose signature suits the flags of `action`, and the handler that it calls.
fn select_chaining_handler(action: &sigaction) -> (sighandler_t, &'static AtomicUsize) {
    match action.sa_flags & SA_SIGINFO {
        0 => (handle_signal as extern "C" fn(c_int) as sighandler_t, &NEXT_HANDLER),
        _ => (handle_signal_with_info as InfoHandler as sighandler_t, &NEXT_INFO_HANDLER),
    }
}

fn get_action() -> sigaction {
    // SAFETY: all zeros is a valid `sigaction`, and with a null new action the call only fills it.
    unsafe {
        let mut action = mem::zeroed();
        sigaction(SIGINT, ptr::null(), &mut action);
        action
    }
}

fn set_handler(mut action: sigaction, handler: sighandler_t) {
    action.sa_sigaction = handler;
    // SAFETY: `handler` is async-signal-safe and has the signature that the flags of `action` say.
    unsafe { sigaction(SIGINT, &action, ptr::null_mut()) };
}
