//! Finds the memory that a launch can reach.
//!
//! A conservative scan follows every word that could be a pointer. It misses an address that the
//! kernel computes, as from the difference of two allocations. So the launch is then run on the
//! scan's result alone, where any such access faults, and unless it completes all memory is kept.

use std::{io, ops::Range};

use wavetank_emu::{
    Argument, Buffer, CapturedAllocation, CapturedState, CapturedVariable, Context,
    Error as EmulatorError, Function, Launch, LaunchConfig, Mode, Options,
};
use wavetank_isa::object::ValueKind;

use crate::{
    Error, Result,
    launch::{BufferEntry, BufferKind},
};

/// A longer trial would take more time than saving all memory does.
const MAX_TRIAL_INSTRUCTION_COUNT: u64 = 1 << 30;

/// An allocation or a variable, before its contents have a file.
pub(super) struct SavedBuffer<'a> {
    pub entry: BufferEntry,
    /// `None` for a freed allocation, and for a variable that has its initial value.
    pub contents: Option<&'a [u8]>,
}

/// Lists the live allocations that the launch can reach, the variables, and the freed allocations.
/// `None` if the launch is invalid.
pub(super) fn list_reachable_buffers<'a>(
    context: &'a Context,
    function: &Function,
    config: &LaunchConfig,
    arguments: &[Argument],
) -> Result<Option<Vec<SavedBuffer<'a>>>> {
    let mut buffers = Vec::new();
    for info in context.list_allocations() {
        if info.base != function.module().address() {
            let contents = Some(context.get_bytes(info.base, info.size_bytes)?);
            buffers
                .push(SavedBuffer { entry: BufferEntry::from_allocation(&info, false), contents });
        }
    }
    buffers.extend(list_variables(context, function)?);
    let freed = context.list_freed_allocations();
    buffers.extend(freed.iter().map(|info| SavedBuffer {
        entry: BufferEntry::from_allocation(info, true),
        contents: None,
    }));

    let is_reachable = mark_reachable(&buffers, function, arguments);
    let is_complete = !is_reachable.contains(&false);
    let reachable = buffers.iter().zip(&is_reachable).filter(|&(_, &is_reachable)| is_reachable);
    // With nothing to omit, the trial only validates the launch.
    let (trial_buffers, max_instruction_count) = match is_complete {
        true => (Vec::new(), 0),
        false => (reachable.map(|(buffer, _)| buffer).collect(), MAX_TRIAL_INSTRUCTION_COUNT),
    };
    let launch = create_trial_launch(context, function, config, arguments, &trial_buffers);
    match run_trial(context, function, &mut launch.map_err(Error::usage)?, max_instruction_count) {
        Err(EmulatorError::InvalidConfiguration(_) | EmulatorError::InvalidArguments(_)) => {
            return Ok(None);
        }
        Ok(true) => {
            let mut is_reachable = is_reachable.into_iter();
            buffers.retain(|_| is_reachable.next() == Some(true));
        }
        Ok(false) | Err(_) => {}
    }
    Ok(Some(buffers))
}

/// The variables that have changed or that the kernel can change.
fn list_variables<'a>(context: &'a Context, function: &Function) -> Result<Vec<SavedBuffer<'a>>> {
    let (object, address) = (function.module().object(), function.module().address());
    let initial = object.load_image(address.0).map_err(EmulatorError::from)?.bytes;
    let current = context.get_bytes(address, initial.len() as u64)?;
    let create_buffer = |name: Option<&str>, range: Range<usize>| SavedBuffer {
        entry: BufferEntry {
            kind: BufferKind::Variable,
            name: name.map(Into::into),
            address: address.0 + range.start as u64,
            size_bytes: range.len() as u64,
            ..BufferEntry::default()
        },
        contents: Some(&current[range.clone()]).filter(|bytes| **bytes != initial[range]),
    };
    // A stripped code object has no symbols for its `static` variables.
    let find_unnamed_change = |gap: Range<usize>| {
        let differs = |&offset: &usize| current[offset] != initial[offset];
        let gap = Some(gap).filter(|gap| current[gap.clone()] != initial[gap.clone()])?;
        Some(create_buffer(None, gap.clone().find(differs)?..gap.rev().find(differs)? + 1))
    };
    let mut variables: Vec<_> = object.iter_variables().collect();
    variables.sort_by_key(|variable| variable.range.start);
    let (mut buffers, mut end) = (Vec::new(), 0);
    for variable in variables {
        let range = variable.range.start as usize..variable.range.end as usize;
        if range.is_empty() || range.start < end || range.end > initial.len() {
            continue;
        }
        buffers.extend(find_unnamed_change(end..range.start));
        end = range.end;
        let buffer = create_buffer(Some(variable.name), range);
        // Clang identifies each translation unit by a variable that nothing uses.
        let is_output = variable.is_writable && !variable.name.starts_with("__hip_cuid_");
        buffers.extend((is_output || buffer.contents.is_some()).then_some(buffer));
    }
    buffers.extend(find_unnamed_change(end..initial.len()));
    Ok(buffers)
}

/// For each of `buffers`, whether a chain of pointers leads to it.
fn mark_reachable(
    buffers: &[SavedBuffer],
    function: &Function,
    arguments: &[Argument],
) -> Vec<bool> {
    let uses_heap = function
        .kernel()
        .metadata
        .args
        .iter()
        .any(|argument| argument.value_kind == ValueKind::HiddenHeapV1);
    let is_root = |buffer: &SavedBuffer| match buffer.entry.kind {
        BufferKind::Heap => uses_heap,
        kind => kind == BufferKind::Variable,
    };
    let mut is_reachable: Vec<_> = buffers.iter().map(is_root).collect();
    let mut pending: Vec<_> = (0..buffers.len()).filter(|&index| is_reachable[index]).collect();

    // A pointer may be one past the end.
    let mut extents: Vec<_> = (buffers.iter().enumerate())
        .flat_map(|(index, SavedBuffer { entry, .. })| {
            entry.iter_addresses().map(move |start| (start, start + entry.size_bytes, index))
        })
        .collect();
    extents.sort_unstable();
    let bounds = extents.first().map_or(0, |extent| extent.0)
        ..=extents.iter().map(|extent| extent.1).fold(0, u64::max);
    let mut mark_word = |word: &[u8; 8], pending: &mut Vec<usize>| {
        let address = u64::from_le_bytes(*word);
        if bounds.contains(&address)
            && let Some(&(_, end, index)) =
                extents[..extents.partition_point(|extent| extent.0 <= address)].last()
            && address <= end
            && !std::mem::replace(&mut is_reachable[index], true)
        {
            pending.push(index);
        }
    };
    for argument in arguments {
        if let Argument::Value(bytes) = argument {
            bytes.array_windows().for_each(|word| mark_word(word, &mut pending));
        }
    }
    while let Some(index) = pending.pop() {
        let SavedBuffer { entry, contents } = &buffers[index];
        let aligned =
            contents.and_then(|bytes| bytes.get(entry.address.wrapping_neg() as usize % 8..));
        aligned
            .unwrap_or_default()
            .as_chunks()
            .0
            .iter()
            .for_each(|word| mark_word(word, &mut pending));
    }
    is_reachable
}

fn create_trial_launch(
    context: &Context,
    function: &Function,
    config: &LaunchConfig,
    arguments: &[Argument],
    buffers: &[&SavedBuffer],
) -> io::Result<Launch> {
    let module_address = function.module().address();
    let (mut allocations, mut variables) = (Vec::new(), Vec::new());
    for SavedBuffer { entry, contents } in buffers {
        let contents = contents.map(Buffer::from_sparse_bytes).transpose()?;
        match entry.to_allocation() {
            Some(info) => allocations.push(CapturedAllocation { info, contents }),
            None => variables.extend(contents.map(|contents| CapturedVariable {
                offset: entry.address - module_address.0,
                contents,
            })),
        }
    }
    let LaunchConfig { grid, block, remainder, is_cooperative, .. } = *config;
    let heap_size_bytes = context.heap_size();
    Ok(Launch {
        grid,
        block,
        dimensions: config.dimension_count,
        dynamic_lds: config.dynamic_lds_bytes,
        stack: config.stack_bytes,
        arguments: arguments.iter().map(Argument::try_clone).collect::<io::Result<_>>()?,
        views: Vec::new(),
        captured_state: Some(CapturedState {
            module_address,
            variables,
            allocations,
            heap_size_bytes,
            remainder,
            is_cooperative,
        }),
    })
}

/// Returns whether the launch completes.
fn run_trial(
    context: &Context,
    function: &Function,
    launch: &mut Launch,
    max_instruction_count: u64,
) -> std::result::Result<bool, EmulatorError> {
    let options = Options {
        mode: Mode::Fast,
        device: Some(context.device().clone()),
        threads: Some(context.thread_count()),
        max_instructions: Some(max_instruction_count),
        ..Options::default()
    };
    let report =
        wavetank_emu::run(function.module().object(), function.kernel(), launch, &options)?;
    Ok(report.findings.is_empty())
}
