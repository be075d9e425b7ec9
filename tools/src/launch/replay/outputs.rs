//! Numbers the buffers of a captured launch, so that they can be saved and compared.
//!
//! An argument that points into a buffer stands for the bytes from there to the buffer's end. The
//! entries of the capture's table follow the arguments.

use std::collections::BTreeMap;

use wavetank_emu::{Argument, CapturedState, Launch};
use wavetank_isa::object::{Kernel, Parameter, ValueKind};

use super::{BufferEntry, BufferKind, relocation::Relocation};
use crate::{launch::ElementType, npy};

/// An index into a list of [`CapturedState`].
#[derive(Clone, Copy)]
pub(super) enum Storage {
    Allocation(usize),
    Variable(usize),
}

struct Output {
    storage: Storage,
    offset: usize,
    is_compared: bool,
}

/// The state of a job that replays a capture.
pub(crate) struct Replay {
    /// By entry of the table.
    storages: Vec<Storage>,
    outputs: Vec<Option<Output>>,
    /// From the captured build to the running one and back, if they differ.
    relocations: Option<[Relocation; 2]>,
}

impl Replay {
    pub(super) fn new(storages: Vec<Storage>, relocations: Option<[Relocation; 2]>) -> Self {
        Self { storages, outputs: Vec::new(), relocations }
    }

    /// Locates the pointer arguments of `launch` in `entries`, and completes `headers`.
    pub fn bind_outputs(
        &mut self,
        entries: &[BufferEntry],
        kernel: &Kernel,
        parameters: &[Parameter],
        launch: &mut Launch,
        headers: &mut Vec<Option<npy::Header>>,
    ) {
        let live_entries = entries.iter().enumerate().filter(|(_, entry)| !entry.is_freed);
        let entry_indices: BTreeMap<_, _> = live_entries
            .flat_map(|(index, entry)| entry.iter_addresses().map(move |address| (address, index)))
            .collect();
        // The heap's layout depends on the order of the calls, and an image on the build.
        let is_result =
            |entry: &BufferEntry| !matches!(entry.kind, BufferKind::Heap | BufferKind::Module);
        let mut is_compared: Vec<_> = entries.iter().map(is_result).collect();
        let mut element_types = Vec::new();
        let mut declarations = kernel.metadata.iter_explicit_args();
        for (index, argument) in launch.arguments[..headers.len()].iter_mut().enumerate() {
            let is_pointer = declarations
                .next()
                .is_some_and(|declared| declared.value_kind == ValueKind::GlobalBuffer);
            let mut bind_argument = || {
                let Argument::Value(bytes) = argument else { return None };
                let address = u64::from_le_bytes(bytes[..].try_into().ok()?);
                let (start, &entry_index) = entry_indices.range(..=address).next_back()?;
                let (entry, storage) = (&entries[entry_index], self.storages[entry_index]);
                let offset = Some(address - start).filter(|&offset| offset < entry.size_bytes)?;
                if let (true, Storage::Variable(variable), Some(memory)) =
                    (is_pointer, storage, &launch.captured_state)
                {
                    let variable = &memory.variables[variable];
                    if offset < variable.contents.len() as u64 {
                        *bytes = (memory.module_address.0 + variable.offset + offset)
                            .to_le_bytes()
                            .into();
                    }
                }
                is_compared[entry_index] = false;
                Some((
                    entry,
                    Output { storage, offset: offset as usize, is_compared: is_result(entry) },
                ))
            };
            let (entry, output) = bind_argument().unzip();
            let declared_type = parameters.get(index).and_then(|parameter| parameter.element_type);
            let declared_type = declared_type.and_then(|scalar| scalar.to_string().parse().ok());
            element_types.push(entry.and_then(get_element_type).or(declared_type));
            self.outputs.push(output);
        }
        for ((entry, &storage), is_compared) in entries.iter().zip(&self.storages).zip(is_compared)
        {
            element_types.push(get_element_type(entry));
            self.outputs.push(Some(Output { storage, offset: 0, is_compared }));
        }
        headers.resize(self.outputs.len(), None);
        for (index, element_type) in element_types.into_iter().enumerate() {
            if let Some(bytes) = self.get_buffer(launch, index) {
                let fits = |element_type: &ElementType| {
                    bytes.len().is_multiple_of(element_type.size_bytes)
                };
                let element_type = element_type.filter(fits).unwrap_or(ElementType::U8);
                headers[index] =
                    Some(element_type.create_header(bytes.len() / element_type.size_bytes));
            }
        }
    }

    /// `None` unless `index` is a pointer into captured memory, or a live entry of the table.
    pub fn get_buffer<'a>(&self, launch: &'a Launch, index: usize) -> Option<&'a [u8]> {
        let (output, memory): (_, &CapturedState) =
            (self.outputs.get(index)?.as_ref()?, launch.captured_state.as_ref()?);
        let buffer = match output.storage {
            Storage::Allocation(index) => memory.allocations[index].contents.as_ref()?,
            Storage::Variable(index) => &memory.variables[index].contents,
        };
        buffer.get(output.offset..)
    }

    /// Whether two runs should agree on buffer `index`, and no other index covers it.
    pub fn is_compared(&self, index: usize) -> bool {
        self.outputs.get(index).and_then(Option::as_ref).is_none_or(|output| output.is_compared)
    }

    /// Makes the pointers to symbols in `launch` those of the running build.
    pub fn relocate_pointers(&self, launch: &mut Launch) {
        self.relocations.iter().for_each(|[forward, _]| forward.translate_pointers(launch));
    }

    /// Reverses [`Self::relocate_pointers`], so that the outputs of two builds can be compared.
    pub fn restore_pointers(&self, launch: &mut Launch) {
        self.relocations.iter().for_each(|[_, backward]| backward.translate_pointers(launch));
    }
}

fn get_element_type(entry: &BufferEntry) -> Option<ElementType> {
    entry.element_type.as_ref().map(|parsed| parsed.0)
}
