//! The state that a launch had in another context, which a single launch can start from.

use super::Context;
use crate::error::Error;
use crate::memory::layout::{MAX_BUFFER_BYTES, Region};
use crate::memory::{AllocationInfo, AllocationKind, Buffer, DevicePointer, MemoryKind};

/// The buffer of an allocation with this alignment is mapped without a copy.
const MIN_MOVED_ALIGNMENT: u64 = 64;

/// What [`run`](crate::run) needs to repeat a launch of a [`Context`], with the same findings.
/// Afterwards its buffers hold the results.
#[derive(Debug)]
pub struct CapturedState {
    /// Where the kernel's code object is loaded.
    pub module_address: DevicePointer,
    pub variables: Vec<CapturedVariable>,
    /// Pointers to them, in arguments or in memory, stay valid.
    pub allocations: Vec<CapturedAllocation>,
    pub heap_size_bytes: u64,
    /// As in [`LaunchConfig`](crate::LaunchConfig).
    pub remainder: [u32; 3],
    pub is_cooperative: bool,
}

#[derive(Debug)]
pub struct CapturedVariable {
    /// In the image of the kernel's code object.
    pub offset: u64,
    pub contents: Buffer,
}

#[derive(Debug)]
pub struct CapturedAllocation {
    pub info: AllocationInfo,
    /// `None` if it has been freed.
    pub contents: Option<Buffer>,
}

impl CapturedState {
    pub(super) fn try_clone(&self) -> Result<Self, Error> {
        let clone_buffer =
            |buffer: &Buffer| buffer.try_clone().map_err(Error::from_allocation(buffer.len()));
        let clone_variable = |&CapturedVariable { offset, ref contents }: &_| {
            Ok(CapturedVariable { offset, contents: clone_buffer(contents)? })
        };
        let clone_allocation = |&CapturedAllocation { info, ref contents }: &_| {
            Ok(CapturedAllocation {
                info,
                contents: contents.as_ref().map(clone_buffer).transpose()?,
            })
        };
        Ok(Self {
            variables: self.variables.iter().map(clone_variable).collect::<Result<_, Error>>()?,
            allocations: self
                .allocations
                .iter()
                .map(clone_allocation)
                .collect::<Result<_, Error>>()?,
            ..*self
        })
    }

    /// Moves or copies the contents into `context`, which must hold only the kernel's module.
    pub(super) fn map_memory(&mut self, context: &mut Context) -> Result<(), Error> {
        context.set_heap_size(self.heap_size_bytes);
        for CapturedVariable { offset, contents } in &self.variables {
            let address = self.module_address.offset_by(*offset);
            context.get_bytes_mut(address, contents.len() as u64)?.copy_from_slice(contents);
        }
        // Everything is validated first, so that an error loses no buffer.
        for CapturedAllocation { info, contents } in &self.allocations {
            restore_allocation(context, info)?;
            match contents {
                Some(contents) if contents.len() as u64 != info.size_bytes => {
                    let (address, size_bytes) = (info.base.0, contents.len() as u64);
                    return Err(Error::InvalidRange { address, size_bytes });
                }
                Some(_) if is_moved(info) => {}
                Some(contents) => {
                    context.get_bytes_mut(info.base, info.size_bytes)?.copy_from_slice(contents)
                }
                None => {}
            }
        }
        let address_space = &mut context.address_space;
        for CapturedAllocation { info, contents } in &mut self.allocations {
            match (contents, address_space.get_allocation(info.base.0)) {
                (Some(contents), Some(allocation)) if is_moved(info) => {
                    address_space.map_allocation(allocation, std::mem::take(contents));
                }
                (Some(_), _) => {}
                (None, Some(_)) => _ = address_space.unmap_buffer(info.base.0),
                (None, None) => _ = address_space.heap.free_block(info.base.0),
            }
        }
        Ok(())
    }

    /// Reverses [`Self::map_memory`]. A block that the kernel has freed keeps its old contents.
    pub(super) fn unmap_memory(&mut self, context: &mut Context) {
        let read_back = |context: &Context, address: DevicePointer, contents: &mut Buffer| {
            if let Ok(bytes) = context.get_bytes(address, contents.len() as u64) {
                contents.copy_from_slice(bytes);
            }
        };
        for CapturedVariable { offset, contents } in &mut self.variables {
            read_back(context, self.module_address.offset_by(*offset), contents);
        }
        for CapturedAllocation { info, contents } in &mut self.allocations {
            match contents {
                Some(_) if is_moved(info) => {
                    *contents = context.address_space.unmap_buffer(info.base.0)
                }
                Some(contents) => read_back(context, info.base, contents),
                None => {}
            }
        }
    }
}

/// The blocks of the heap share one arena.
fn is_moved(info: &AllocationInfo) -> bool {
    info.kind != MemoryKind::Heap && info.base.0.is_multiple_of(MIN_MOVED_ALIGNMENT)
}

/// [`Context::restore_allocation`], which also maps the image of another module as data.
fn restore_allocation(context: &mut Context, info: &AllocationInfo) -> Result<(), Error> {
    let AllocationInfo { base: DevicePointer(address), size_bytes, kind, .. } = *info;
    if kind != MemoryKind::Module {
        return context.restore_allocation(info);
    }
    let is_valid = address.wrapping_sub(Region::Image.address()) < MAX_BUFFER_BYTES
        && address.is_multiple_of(MIN_MOVED_ALIGNMENT)
        && context.address_space.is_vacant(address, size_bytes);
    is_valid.ok_or(Error::InvalidAddress { address, size_bytes })?;
    let buffer =
        Buffer::zeroed(size_bytes as usize).map_err(Error::from_allocation(size_bytes as usize))?;
    context.address_space.map_buffer(address, AllocationKind::Image, buffer);
    Ok(())
}
