//! Modules, libraries and their symbols. A library is a module, and a kernel is a function.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::abi::{Error, FunctionHandle, ModuleHandle, Status};
use crate::diagnostics::report_error;
use crate::ffi::{CText, In, Out};
use crate::runtime::module::*;
use crate::runtime::stream::wait_for_all_streams;

export_functions!(
    #[alias(hipLibraryLoadFromFile)]
    fn hipModuleLoad(module: Out<ModuleHandle>, path: CText) -> Status {
        module.check_non_null()?;
        let path = OsStr::from_bytes(path.get_c_str()?.to_bytes());
        let image = std::fs::read(path).map_err(|error| {
            report_error(
                Error::FileNotFound,
                format_args!("cannot read the module {path:?}: {error}"),
            )
        })?;
        module.write(load_module_from_bytes(&image)?)
    }

    /// As in ROCm, JIT options have no effect.
    #[alias(hipModuleLoadDataEx, hipModuleLoadFatBinary, hipLibraryLoadData)]
    fn hipModuleLoadData(module: Out<ModuleHandle>, image: In<u8>) -> Status {
        module.check_non_null()?;
        module.write(load_module_from_pointer(image)?)
    }

    #[alias(hipLibraryUnload)]
    fn hipModuleUnload(module: ModuleHandle) -> Status {
        (module != ModuleHandle::default()).ok_or(Error::InvalidHandle)?;
        wait_for_all_streams();
        unload_module(module)
    }

    #[alias(hipLibraryGetKernel)]
    fn hipModuleGetFunction(
        function: Out<FunctionHandle>,
        module: ModuleHandle,
        name: CText,
    ) -> Status {
        function.write(find_function_by_name(module, &name.read_text()?)?)
    }

    #[alias(hipLibraryGetKernelCount)]
    fn hipModuleGetFunctionCount(count: Out<u32>, module: ModuleHandle) -> Status {
        count.write(get_module(module)?.object().kernels().len() as u32)
    }

    fn hipModuleGetGlobal(
        address: Out<u64>,
        size_bytes: Out<u64>,
        module: ModuleHandle,
        name: CText,
    ) -> Status {
        let variable = find_variable_by_name(module, &name.read_text()?)?;
        address.write_if_non_null(variable.0);
        size_bytes.write_if_non_null(variable.1);
        Ok(())
    }

    #[alias(hipKernelGetFunction)]
    fn hipGetFuncBySymbol(function: Out<FunctionHandle>, symbol: FunctionHandle) -> Status {
        get_function(symbol)?;
        function.write(symbol)
    }

    fn hipGetSymbolAddress(address: Out<u64>, symbol: u64) -> Status {
        address.write(find_variable_by_symbol(symbol)?.0)
    }

    fn hipGetSymbolSize(size_bytes: Out<u64>, symbol: u64) -> Status {
        size_bytes.write(find_variable_by_symbol(symbol)?.1)
    }
);
