//! The hostcall services. Each runs on the thread of the wave that raises the interrupt.

use std::collections::HashMap;
use std::sync::Mutex;

use super::format::{PackedArguments, format_text};
use super::packet_queue::{Slot, serve_ready_packets};
use crate::fault::{ExecResult, Fault, FaultRecord};
use crate::memory::{InterruptHandler, MemoryView};
use crate::output::{OutputSink, OutputStream};

const PRINTF_SERVICE: u32 = 2;
const DEVICE_MEMORY_SERVICE: u32 = 3;

// The fields of the first word of a slot that carries part of a message.
const BEGIN_FLAG: u64 = 1;
const END_FLAG: u64 = 2;
const WORD_COUNT_SHIFT: u32 = 5;
const MESSAGE_ID_SHIFT: u32 = 8;

/// The code of `llvm.trap`.
const ABORT_TRAP: u16 = 2;

/// The number of different assertions that a finding names.
const MAX_ASSERTION_COUNT: usize = 4;

const POISONED: &str = "the output sink panicked";

/// Serves the hostcalls of one launch.
pub struct HostcallServer<'a> {
    output: Option<OutputSink<'a>>,
    state: Mutex<ServerState>,
}

#[derive(Default)]
struct ServerState {
    /// The messages that have begun and not ended, by id.
    messages: HashMap<u64, Vec<u64>>,
    next_message_id: u64,
    failed_assertions: Vec<String>,
}

impl<'a> HostcallServer<'a> {
    pub fn new(output: Option<OutputSink<'a>>) -> Self {
        Self { output, state: Mutex::default() }
    }

    /// A failed assertion prints its message and then traps. This names it in that trap.
    pub fn attach_assertions(&self, record: &mut FaultRecord) {
        let assertions = &self.state.lock().expect(POISONED).failed_assertions;
        if record.fault == Fault::Trap(ABORT_TRAP) && !assertions.is_empty() {
            record.fault = Fault::Assertion(assertions.join("; and "));
        }
    }
}

impl InterruptHandler for HostcallServer<'_> {
    fn handle_interrupt(&self, memory: &MemoryView) -> ExecResult {
        // If another thread has taken this wave's packet, the lock waits until that is complete.
        let mut state = self.state.lock().expect(POISONED);
        serve_ready_packets(memory, |service, slot| match service {
            PRINTF_SERVICE => state.append_to_message(slot, self.output),
            DEVICE_MEMORY_SERVICE => serve_device_memory(slot, memory),
            _ => Err(create_service_fault(service)),
        })
    }
}

impl ServerState {
    /// Responds with the message's id, or at its end with the result of `printf`.
    fn append_to_message(&mut self, slot: &mut Slot, output: Option<OutputSink>) -> ExecResult {
        let [descriptor, words @ ..] = slot;
        if *descriptor & BEGIN_FLAG != 0 {
            self.messages.insert(self.next_message_id, Vec::new());
            let flags = *descriptor & ((1 << MESSAGE_ID_SHIFT) - 1) & !BEGIN_FLAG;
            *descriptor = self.next_message_id << MESSAGE_ID_SHIFT | flags;
            self.next_message_id += 1;
        }
        let id = *descriptor >> MESSAGE_ID_SHIFT;
        let message = self.messages.get_mut(&id).ok_or_else(|| {
            Fault::Illegal(format!("the wave continues printf message {id}, which has not begun"))
        })?;
        message.extend(&words[..(*descriptor >> WORD_COUNT_SHIFT & 7) as usize]);
        if *descriptor & END_FLAG != 0 {
            let message = self.messages.remove(&id).unwrap_or_default();
            *descriptor = self.print_message(&message, output).map_or(u64::MAX, |size| size as u64);
        }
        Ok(())
    }

    /// A message is the stream, the format and the arguments. Returns the size of the text.
    fn print_message(&mut self, message: &[u64], output: Option<OutputSink>) -> Option<usize> {
        let (&stream, rest) = message.split_first()?;
        let stream = *[OutputStream::Stdout, OutputStream::Stderr].get(stream as usize)?;
        let mut arguments = PackedArguments(bytemuck::cast_slice(rest));
        let text = format_text(arguments.take_string(), &mut arguments);
        if stream == OutputStream::Stderr
            && self.failed_assertions.len() < MAX_ASSERTION_COUNT
            && let Some(assertion) = parse_assertion(&String::from_utf8_lossy(&text))
            && !self.failed_assertions.contains(&assertion)
        {
            self.failed_assertions.push(assertion);
        }
        if let Some(OutputSink(write_text)) = output {
            write_text(stream, &text);
        }
        Some(text.len())
    }
}

/// The condition and its location, if `text` is HIP's or Triton's report of a failed assertion.
fn parse_assertion(text: &str) -> Option<String> {
    if let Some(description) = text.strip_prefix("device assertion failed: ") {
        return Some(description.trim_end().into());
    }
    let (location, rest) = text.split_once(": Device-side assertion `")?;
    Some(format!("'{}', at {location}", rest.rsplit_once("' failed")?.0))
}

/// A request is an address to free, or else a size to allocate.
fn serve_device_memory(slot: &mut Slot, memory: &MemoryView) -> ExecResult {
    match *slot {
        [0, size_bytes, ..] => slot[0] = memory.heap().allocate_block(size_bytes).unwrap_or(0),
        [address, ..] => memory.heap().free_block(address).ok_or(Fault::InvalidFree(address))?,
    }
    memory.invalidate_heap_entry();
    Ok(())
}

fn create_service_fault(service: u32) -> Box<Fault> {
    Box::new(Fault::Unsupported(match service {
        1 => "calls to host functions (hostcall service 1)".into(),
        4 => "the device's address sanitizer (hostcall service 4)".into(),
        _ => format!("hostcall service {service}"),
    }))
}

/// For an execution that can be rewound, whose whole state must be in guest memory. `printf` prints
/// nothing and returns 0.
pub struct StatelessHostcallServer;

impl InterruptHandler for StatelessHostcallServer {
    fn handle_interrupt(&self, memory: &MemoryView) -> ExecResult {
        serve_ready_packets(memory, |service, slot| match service {
            PRINTF_SERVICE => {
                slot[0] = 0;
                Ok(())
            }
            DEVICE_MEMORY_SERVICE => {
                Err(Fault::Unsupported("stepping through malloc".into()).into())
            }
            _ => Err(create_service_fault(service)),
        })
    }
}
