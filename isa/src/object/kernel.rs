//! A kernel entry point.

use std::borrow::Cow;

use super::{Descriptor, Field, KernelMetadata, demangle};
use crate::{
    set::{Dialect, WaveSize},
    target::Target,
};

/// An entry point of a code object, with its descriptor and metadata.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The symbol's name, which is mangled for a C++ kernel.
    pub name: String,
    /// The address of the first instruction.
    pub entry: u64,
    pub code_size: u64,
    pub descriptor_address: u64,
    pub descriptor: Descriptor,
    pub metadata: KernelMetadata,
    /// The value of the `.num_vgpr` symbol, which newer compilers leave in unstripped files.
    pub(super) recorded_vgpr_count: Option<u32>,
}

impl Kernel {
    pub fn demangled_name(&self) -> Cow<'_, str> {
        demangle(&self.name)
    }

    pub fn target(&self) -> Target {
        self.descriptor.target()
    }

    pub fn wave_size(&self) -> WaveSize {
        self.descriptor.wave_size()
    }

    /// `None` when wavetank cannot decode the target's instructions.
    pub fn dialect(&self) -> Option<Dialect> {
        self.target().dialect(self.wave_size())
    }

    pub fn static_lds_bytes(&self) -> u32 {
        self.descriptor.get(Field::GroupSegmentFixedSize)
    }

    pub fn uses_dynamic_stack(&self) -> bool {
        self.descriptor.is_set(Field::UsesDynamicStack)
            || self.metadata.uses_dynamic_stack == Some(true)
    }
}
