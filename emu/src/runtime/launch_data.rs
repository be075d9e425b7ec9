//! The dimensions, the arguments and the buffers of a single launch.

use std::io;

use super::{CapturedState, Context};
use crate::dispatch::{ArgumentValue, LaunchConfig};
use crate::error::Error;
use crate::memory::layout::Region;
use crate::memory::{Allocation, AllocationKind, Buffer, DevicePointer, skip_guard};

/// The dimensions and the arguments of one launch.
#[derive(Debug)]
pub struct Launch {
    /// Workgroups along each axis.
    pub grid: [u32; 3],
    /// Work-items in a workgroup along each axis.
    pub block: [u32; 3],
    /// The number of axes that the kernel sees in the dispatch packet.
    pub dimensions: u32,
    /// In bytes.
    pub dynamic_lds: u32,
    /// Bytes of scratch per lane beyond the fixed frame, if the kernel has a dynamic stack.
    pub stack: u32,
    /// One for each explicit argument; the hidden ones are filled in.
    pub arguments: Vec<Argument>,
    /// The memory that arguments point to, if the launch repeats one of a [`Context`].
    pub captured_state: Option<CapturedState>,
    /// For the arguments that are not plain pointers to the start of their own buffer.
    pub views: Vec<ArgumentView>,
}

/// Makes an argument point into a buffer, which several arguments can share.
#[derive(Clone, Copy, Debug)]
pub struct ArgumentView {
    pub argument_index: usize,
    /// The argument that holds the buffer. Its view gives `page_offset` and `is_read_only`.
    pub owner_index: usize,
    pub offset_bytes: u64,
    /// The buffer starts this far after the address that it would have without a view.
    pub page_offset: u16,
    /// A store or an atomic ends the launch with a finding.
    pub is_read_only: bool,
}

impl Launch {
    pub const DEFAULT_STACK: u32 = LaunchConfig::DEFAULT_STACK_BYTES;

    /// A launch with no arguments yet.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        Self {
            grid,
            block,
            dimensions: LaunchConfig::new(grid, block).dimension_count,
            dynamic_lds: 0,
            stack: Self::DEFAULT_STACK,
            arguments: Vec::new(),
            captured_state: None,
            views: Vec::new(),
        }
    }

    /// The argument at `index`, if it is a buffer.
    pub fn buffer(&self, index: usize) -> Option<&Buffer> {
        self.arguments.get(index)?.buffer()
    }

    /// Pages of zeros are not copied, so they take no memory in the copy either.
    pub fn try_clone(&self) -> Result<Self, Error> {
        let clone_argument = |argument: &Argument| {
            let size_bytes = argument.buffer().map_or(0, |buffer| buffer.len());
            argument.try_clone().map_err(Error::from_allocation(size_bytes))
        };
        let arguments = self.arguments.iter().map(clone_argument).collect::<Result<_, _>>()?;
        let captured_state =
            self.captured_state.as_ref().map(CapturedState::try_clone).transpose()?;
        Ok(Self { arguments, captured_state, views: self.views.clone(), ..*self })
    }

    pub(super) fn to_config(&self) -> LaunchConfig {
        let captured = self.captured_state.as_ref();
        LaunchConfig {
            grid: self.grid,
            block: self.block,
            dimension_count: self.dimensions,
            dynamic_lds_bytes: self.dynamic_lds,
            stack_bytes: self.stack,
            remainder: captured.map_or_default(|state| state.remainder),
            is_cooperative: captured.is_some_and(|state| state.is_cooperative),
        }
    }

    pub(super) fn to_values(&self) -> Vec<ArgumentValue<'_>> {
        let values = self.arguments.iter().enumerate().map(|(index, argument)| match argument {
            _ if let Some(view) = self.find_view(index) => {
                let start = DevicePointer(self.get_buffer_address(view.owner_index));
                start.offset_by(view.offset_bytes).into()
            }
            Argument::Value(bytes) => ArgumentValue::Bytes(bytes),
            Argument::Buffer(_) => DevicePointer(self.get_buffer_address(index)).into(),
            Argument::Local(size_bytes) => ArgumentValue::Local(*size_bytes),
            Argument::Null => ArgumentValue::Null,
        });
        values.collect()
    }

    fn find_view(&self, argument_index: usize) -> Option<ArgumentView> {
        self.views.iter().copied().find(|view| view.argument_index == argument_index)
    }

    /// The start of the argument's region, or the first address there after captured memory.
    fn get_buffer_address(&self, argument_index: usize) -> u64 {
        let region = Region::Global(argument_index);
        let captured = self.captured_state.iter().flat_map(|state| &state.allocations);
        (captured.filter(|allocation| Region::find_nearest(allocation.info.base.0) == region))
            .map(|allocation| skip_guard(allocation.info.base.0 + allocation.info.size_bytes))
            .fold(region.address(), u64::max)
            + self.find_view(argument_index).map_or(0, |view| u64::from(view.page_offset))
    }

    /// Moves the buffers into `context`, and leaves empty ones in `self`.
    pub(super) fn map_buffers(&mut self, context: &mut Context) -> Result<(), Error> {
        if let Some(state) = &mut self.captured_state {
            state.map_memory(context)?;
        }
        for (index, address) in self.list_buffer_addresses() {
            let is_read_only = self.find_view(index).is_some_and(|view| view.is_read_only);
            if let Argument::Buffer(buffer) = &mut self.arguments[index] {
                let (size_bytes, kind) = (buffer.len() as u64, AllocationKind::Argument(index));
                let allocation =
                    Allocation { is_read_only, ..Allocation::new(address, size_bytes, kind) };
                context.address_space.map_allocation(allocation, std::mem::take(buffer));
            }
        }
        Ok(())
    }

    /// Reverses [`Launch::map_buffers`].
    pub(super) fn unmap_buffers(&mut self, context: &mut Context) {
        for (index, address) in self.list_buffer_addresses() {
            self.arguments[index] =
                context.address_space.unmap_buffer(address).unwrap_or_default().into();
        }
        self.captured_state.iter_mut().for_each(|state| state.unmap_memory(context));
    }

    fn list_buffer_addresses(&self) -> Vec<(usize, u64)> {
        let indices = (0..self.arguments.len()).filter(|&index| self.buffer(index).is_some());
        indices.map(|index| (index, self.get_buffer_address(index))).collect()
    }
}

#[derive(Debug)]
pub enum Argument {
    /// A scalar or a structure, by value.
    Value(Vec<u8>),
    Buffer(Buffer),
    /// An OpenCL `local` pointer to this many bytes.
    Local(u32),
    Null,
}

impl Argument {
    pub fn value(value: impl bytemuck::Pod) -> Self {
        Self::Value(bytemuck::bytes_of(&value).to_vec())
    }

    pub fn buffer(&self) -> Option<&Buffer> {
        match self {
            Self::Buffer(buffer) => Some(buffer),
            _ => None,
        }
    }

    /// Pages of zeros are not copied, so they take no memory in the copy either.
    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(match self {
            Self::Value(bytes) => Self::Value(bytes.clone()),
            Self::Buffer(buffer) => Self::Buffer(buffer.try_clone()?),
            Self::Local(size_bytes) => Self::Local(*size_bytes),
            Self::Null => Self::Null,
        })
    }
}

impl From<Buffer> for Argument {
    fn from(buffer: Buffer) -> Self {
        Self::Buffer(buffer)
    }
}
