//! Waits for the program, forwards signals to it, and ends kernels that outlast an interrupt.

use std::{
    io,
    os::unix::process::{CommandExt, ExitStatusExt},
    process::Command,
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, kill_process, set_parent_process_death_signal, waitid,
};
use wavetank_tools::program::{Recording, RunningLaunch};

use super::status_line::StatusLine;
use crate::signals::{ReceivedSignal, intercept_signals};

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long a launch can continue after a signal. A process that handles the signal, as Python
/// does, cannot act on it before the launch returns.
const GRACE_PERIOD: Duration = Duration::from_secs(1);

enum Event {
    Exit,
    Signal(ReceivedSignal),
}

/// A signal, with the launches that were running when it arrived.
struct Interrupt {
    signal: i32,
    time: Instant,
    launches: Vec<RunningLaunch>,
}

/// Runs `command` to its end. Returns its exit code as a shell gives it, and the signal that ended it.
pub fn supervise_program(
    mut command: Command,
    recording: &Recording,
    status_line: Option<StatusLine>,
) -> io::Result<(u8, Option<i32>)> {
    let (sender, events) = mpsc::channel();
    send_signals_to(sender.clone());
    // Without this, killing wavetank would leave an endless kernel running.
    let kill_with_parent = || Ok(set_parent_process_death_signal(Some(Signal::KILL))?);
    #[allow(unsafe_code)]
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    let mut child = unsafe { command.pre_exec(kill_with_parent) }.spawn()?;
    let process_id = Pid::from_child(&child);
    thread::Builder::new().spawn(move || {
        // The child is not reaped here, so its ID stays valid for `kill_process`.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(process_id), options));
        _ = sender.send(Event::Exit);
    })?;
    let interrupt_signal = handle_events(&events, process_id, recording, status_line);
    let status = child.wait()?;
    let signal = match status.signal() {
        Some(libc::SIGKILL) => interrupt_signal.or(status.signal()),
        signal => signal,
    };
    Ok((signal.map(|signal| 128 + signal).or(status.code()).unwrap_or(0) as u8, signal))
}

/// After the program has ended, a signal is ignored so that the report is written, unless it repeats
/// one from [`GRACE_PERIOD`] earlier.
fn send_signals_to(sender: Sender<Event>) {
    let mut first_ignored_time = None;
    intercept_signals(move |signal| {
        sender.send(Event::Signal(signal)).is_ok()
            || first_ignored_time.get_or_insert_with(Instant::now).elapsed() < GRACE_PERIOD
    });
}

/// Returns when the program has ended, with the last signal for which a process was killed.
fn handle_events(
    events: &Receiver<Event>,
    process_id: Pid,
    recording: &Recording,
    mut status_line: Option<StatusLine>,
) -> Option<i32> {
    let (mut interrupts, mut killing_signal) = (Vec::new(), None);
    loop {
        let event = events.recv_timeout(POLL_INTERVAL);
        let has_exited = matches!(event, Ok(Event::Exit) | Err(RecvTimeoutError::Disconnected));
        if let Ok(Event::Signal(ReceivedSignal { number, is_from_keyboard })) = event {
            let launches = recording.read_progress().unwrap_or_default().launches;
            interrupts.push(Interrupt { signal: number, time: Instant::now(), launches });
            // The terminal sends its signals to the program too.
            if let Some(signal) = Signal::from_named_raw(number).filter(|_| !is_from_keyboard) {
                _ = kill_process(process_id, signal);
            }
        }
        let is_due =
            |interrupt: &mut Interrupt| has_exited || interrupt.time.elapsed() >= GRACE_PERIOD;
        for interrupt in interrupts.extract_if(.., is_due) {
            if interrupt.kill_running_launches(recording) {
                killing_signal = Some(interrupt.signal);
            }
        }
        if has_exited {
            return killing_signal;
        }
        if let Some(status_line) = &mut status_line {
            status_line.show_progress(&recording.read_progress().unwrap_or_default());
        }
    }
}

impl Interrupt {
    /// Kills each process that is still in the same launch, and returns whether there was one.
    fn kill_running_launches(&self, recording: &Recording) -> bool {
        let mut launches = recording.read_progress().unwrap_or_default().launches;
        launches.retain(|launch| {
            self.launches.iter().any(|earlier| earlier.is_same_launch(launch))
                && launch.is_process_alive()
        });
        for process_id in
            launches.iter().filter_map(|launch| Pid::from_raw(launch.process_id as i32))
        {
            _ = kill_process(process_id, Signal::KILL);
        }
        !launches.is_empty()
    }
}
