//! Handles to a loaded code object and to its kernels. They own their data and are cheap to clone.

use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use wavetank_isa::object::{CodeObject, Kernel};

use crate::dispatch::LoadedImage;
use crate::error::Error;
use crate::memory::DevicePointer;

self_cell::self_cell! {
    pub(super) struct OwnedCodeObject {
        owner: Arc<[u8]>,
        #[covariant]
        dependent: CodeObject,
    }
}

impl OwnedCodeObject {
    pub fn parse(bytes: Arc<[u8]>) -> Result<Self, Error> {
        Ok(Self::try_new(bytes, |bytes| CodeObject::parse(bytes))?)
    }

    pub fn get_object(&self) -> &CodeObject<'_> {
        self.borrow_dependent()
    }
}

/// Unique in the process, so that a context recognizes the modules of other contexts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ModuleId(u64);

/// A code object that a [`Context`](super::Context) has loaded. Its global variables keep their
/// values from one launch to the next.
#[derive(Clone)]
pub struct Module(Arc<LoadedModule>);

struct LoadedModule {
    id: ModuleId,
    object: OwnedCodeObject,
    image: LoadedImage,
    kernel_indices: HashMap<String, usize>,
    /// [`Function::may_poll`], by kernel index.
    may_poll: Box<[OnceLock<bool>]>,
}

impl Module {
    pub(super) fn new(object: OwnedCodeObject, image: LoadedImage) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let names = object.get_object().kernels().iter().map(|kernel| kernel.name.clone());
        let kernel_indices = names.zip(0..).collect();
        let id = ModuleId(NEXT_ID.fetch_add(1, Relaxed));
        let may_poll = object.get_object().kernels().iter().map(|_| OnceLock::new()).collect();
        Self(Arc::new(LoadedModule { id, object, image, kernel_indices, may_poll }))
    }

    pub fn id(&self) -> ModuleId {
        self.0.id
    }

    pub(super) fn image(&self) -> &LoadedImage {
        &self.0.image
    }

    /// The ELF file that was loaded.
    pub fn bytes(&self) -> &[u8] {
        self.0.object.borrow_owner()
    }

    pub fn object(&self) -> &CodeObject<'_> {
        self.0.object.get_object()
    }

    /// The address of the module's first byte.
    pub fn address(&self) -> DevicePointer {
        DevicePointer(self.0.image.address)
    }

    /// Finds a kernel by its symbol name, which is mangled in C++.
    pub fn get_function(&self, name: &str) -> Result<Function, Error> {
        let kernel_index = self.0.kernel_indices.get(name).copied();
        let kernel_index =
            kernel_index.ok_or_else(|| Error::SymbolNotFound { name: name.into() })?;
        Ok(Function { module: self.clone(), kernel_index })
    }

    /// The address and the size in bytes of the global variable with the symbol `name`.
    pub fn get_global(&self, name: &str) -> Result<(DevicePointer, u64), Error> {
        let range = self.object().find_variable(name);
        let range = range.ok_or_else(|| Error::SymbolNotFound { name: name.into() })?;
        Ok((self.address().offset_by(range.start), range.end - range.start))
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        (formatter.debug_struct("Module").field("target", &self.object().target))
            .field("address", &self.address())
            .finish_non_exhaustive()
    }
}

/// A kernel of a [`Module`].
#[derive(Clone, Debug)]
pub struct Function {
    module: Module,
    pub(super) kernel_index: usize,
}

impl Function {
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// False if the kernel cannot wait for a write by another wave or by the host. True also for
    /// any returning atomic, clock read or call.
    pub fn may_poll(&self) -> bool {
        let module = &self.module.0;
        *module.may_poll[self.kernel_index].get_or_init(|| module.image.may_poll(self.kernel()))
    }

    /// The index in [`CodeObject::kernels`].
    pub fn kernel_index(&self) -> usize {
        self.kernel_index
    }

    /// The kernel's descriptor and metadata.
    pub fn kernel(&self) -> &Kernel {
        &self.module.object().kernels()[self.kernel_index]
    }
}
