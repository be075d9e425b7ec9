//! The functions that clang calls from each translation unit's constructor and destructor.

use super::export::Plain;
use crate::abi::{Error, FunctionHandle, ModuleHandle};
use crate::diagnostics::report_error;
use crate::ffi::{CText, In, Out};
use crate::runtime::lock_state;

/// "HIPF"
const WRAPPER_MAGIC: u32 = 0x4849_5046;

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct FatBinaryWrapper {
    magic: u32,
    version: u32,
    image: In<u8>,
}

export_functions!(
    fn __hipRegisterFatBinary(wrapper: In<FatBinaryWrapper>) -> Plain<ModuleHandle> {
        let Ok(FatBinaryWrapper { magic: WRAPPER_MAGIC, version: 1, image }) = wrapper.read()
        else {
            report_error(Error::InvalidImage, "the program has a fat binary in an unknown format");
            return Plain(ModuleHandle::default());
        };
        Plain(lock_state().modules.register_fat_binary(image))
    }

    fn __hipUnregisterFatBinary(module: ModuleHandle) -> Plain<()> {
        lock_state().modules.unregister_fat_binary(module);
        Plain(())
    }

    fn __hipRegisterFunction(
        module: ModuleHandle,
        function: FunctionHandle,
        name: CText,
    ) -> Plain<()> {
        lock_state().modules.register_function(module, function, name);
        Plain(())
    }

    /// A texture or surface reference is a variable too. The functions that bind one are unsupported.
    #[alias(__hipRegisterTexture, __hipRegisterSurface)]
    fn __hipRegisterVar(module: ModuleHandle, host_address: u64, name: CText) -> Plain<()> {
        lock_state().modules.register_variable(module, host_address, name);
        Plain(())
    }

    fn __hipRegisterManagedVar(
        module: ModuleHandle,
        pointer: Out<u64>,
        initial_value: In<u8>,
        name: CText,
        size_bytes: usize,
        alignment: u32,
    ) -> Plain<()> {
        if let Ok(value) = initial_value.get_bytes(size_bytes) {
            pointer.write_if_non_null(lock_state().register_managed_variable(
                module,
                name,
                value,
                alignment as usize,
            ));
        }
        Plain(())
    }
);
