//! Passes spans from the simulation to a consumer on another thread.

use std::{
    mem,
    sync::{Mutex, mpsc},
    thread,
};

use wavetank_emu::Span;

const BATCH_SPAN_COUNT: usize = 1024;
/// The channel's capacity. A full channel blocks the simulation, which bounds memory use.
const MAX_PENDING_BATCH_COUNT: usize = 16;

/// Calls `produce` with a function that sends a span to `consume`, which runs on another thread.
/// Returns the results of both.
pub fn stream_spans<P, C: Send>(
    produce: impl FnOnce(&(dyn Fn(Span) + Sync)) -> P,
    consume: impl FnOnce(&mut dyn Iterator<Item = Span>) -> C + Send,
) -> (P, C) {
    const LOCK_ERROR: &str = "no thread panics while it holds the batch";
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::sync_channel::<Vec<Span>>(MAX_PENDING_BATCH_COUNT);
        let consumer = scope.spawn(|| consume(&mut receiver.into_iter().flatten()));
        let batch = Mutex::new(Vec::with_capacity(BATCH_SPAN_COUNT));
        // A send fails only if the consumer has returned early, and its result has the reason.
        let produced = produce(&|span| {
            let mut batch = batch.lock().expect(LOCK_ERROR);
            batch.push(span);
            if batch.len() == BATCH_SPAN_COUNT {
                _ = sender.send(mem::replace(&mut batch, Vec::with_capacity(BATCH_SPAN_COUNT)));
            }
        });
        _ = sender.send(batch.into_inner().expect(LOCK_ERROR));
        drop(sender);
        (produced, consumer.join().expect("the consumer does not panic"))
    })
}
