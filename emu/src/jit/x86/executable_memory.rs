//! W^X executable memory, and the call into it.

#![allow(unsafe_code)]

use std::io;
use std::sync::Arc;

use memmap2::{Mmap, MmapMut};

use crate::lower::WORKSPACE_REGISTER_COUNT;
use crate::memory::{ExecContext, GuestSlice, RegionEntry};
use crate::state::{ScalarRegisterFile, VectorRegister, VgprIndex, Wave};

/// The guest memory that compiled code can access.
#[repr(C)]
pub struct JitContext<'a> {
    pub(super) lds: RegionEntry<'a>,
    pub(super) regions: *const RegionEntry<'a>,
    pub(super) region_count: usize,
}

/// Takes the wave's VGPRs, its SGPRs, the workspace and the memory context.
type EntryPoint = unsafe extern "sysv64" fn(
    *mut VectorRegister,
    *mut ScalarRegisterFile,
    *mut VectorRegister,
    *const JitContext,
) -> u32;

pub struct Function {
    pointer: EntryPoint,
    /// The code accesses only the vector registers below this index.
    vgpr_count: usize,
    _pages: Arc<Mmap>,
}

impl Function {
    /// Maps `bytes` and returns a function for each of `entry_offsets`. `bytes` must be the
    /// assembler's output, for features that the host has. The memory is never both writable and
    /// executable.
    pub(super) fn load_all(
        bytes: &[u8],
        vgpr_count: usize,
        entry_offsets: impl Iterator<Item = Option<usize>>,
    ) -> io::Result<Vec<Option<Self>>> {
        let mut pages = MmapMut::map_anon(bytes.len())?;
        pages.copy_from_slice(bytes);
        let pages = Arc::new(pages.make_exec()?);
        let load = |start: usize| {
            let start = pages[start..].as_ptr();
            // SAFETY: the assembler wrote a whole function of this type there, which changes only
            // caller-saved registers. The pages live as long as the pointer.
            let pointer = unsafe { std::mem::transmute::<*const u8, EntryPoint>(start) };
            Self { pointer, vgpr_count, _pages: Arc::clone(&pages) }
        };
        Ok(entry_offsets.map(|start| start.map(load)).collect())
    }

    /// Returns the index of the first micro-op that the code did not execute.
    #[inline(always)]
    pub fn call(&self, wave: &mut Wave, context: &mut ExecContext) -> usize {
        let vgprs = wave.vgprs.get_range_mut(VgprIndex::ZERO, self.vgpr_count).as_mut_ptr();
        let workspace = context.workspace[..WORKSPACE_REGISTER_COUNT].as_mut_ptr();
        let regions = context.memory.region_entries();
        let jit_context = JitContext {
            lds: RegionEntry::new(GuestSlice::new(wave.lds_bounds.truncate(context.lds))),
            regions: regions.as_ptr(),
            region_count: regions.len(),
        };
        // SAFETY: the code accesses memory only through a `MemoryOperand`. That is a fixed offset
        // into one of these four arguments, within the lengths checked above, or into guest bytes
        // that `memory_access` has bounds-checked, as the assembler asserts. Its jumps stay within
        // the function.
        unsafe { (self.pointer)(vgprs, &raw mut wave.sgprs, workspace, &jit_context) as usize }
    }
}
