//! A progress bar for long runs, drawn when standard error is a terminal.

use std::{
    io::{self, IsTerminal},
    sync::{
        atomic::{AtomicU64, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use indicatif::{ProgressBar, ProgressStyle};

/// A run that ends within this time shows no bar.
const INITIAL_DELAY: Duration = Duration::from_millis(500);
const REFRESH_INTERVAL: Duration = Duration::from_millis(100);

/// Calls `work` with a counter of completed workgroups, if the bar can be drawn.
pub fn with_progress_bar<T>(workgroup_count: u64, work: impl FnOnce(Option<&AtomicU64>) -> T) -> T {
    if !io::stderr().is_terminal() {
        return work(None);
    }
    let (completed_count, (sender, receiver)) = (&AtomicU64::new(0), mpsc::channel::<()>());
    thread::scope(|scope| {
        scope.spawn(move || {
            let is_running_after =
                |timeout| receiver.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
            if is_running_after(INITIAL_DELAY) {
                let style = ProgressStyle::with_template(
                    "{wide_bar} {human_pos} of {human_len} workgroups, {elapsed}",
                );
                let bar = ProgressBar::new(workgroup_count)
                    .with_style(style.expect("the template is valid"));
                while is_running_after(REFRESH_INTERVAL) {
                    bar.set_position(completed_count.load(Ordering::Relaxed));
                }
                bar.finish_and_clear();
            }
        });
        let _sender = sender;
        work(Some(completed_count))
    })
}
