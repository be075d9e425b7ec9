//! Modules with their kernels and variables. Registering a fat binary only stores pointers: it is
//! parsed and loaded when the program first uses one of its symbols.

use std::collections::{BTreeMap, HashMap};
use std::ffi::CString;

use bytemuck::Zeroable;
use wavetank_emu::{Context, DevicePointer, Function, Module};
use wavetank_isa::target::Target;

use super::allocation::AllocationKind;
use super::image::{get_image_bytes, list_targets, select_code_object};
use super::memory::map_host_memory;
use super::{State, lock_context, lock_state};
use crate::abi::{Error, FunctionHandle, ModuleHandle, Status};
use crate::diagnostics::report_error;
use crate::ffi::{CText, In};

/// Listing the targets of a compressed bundle decompresses it, and a library can have hundreds.
const MAX_SAMPLED_BINARY_COUNT: usize = 8;

struct ManagedVariable {
    name: CText,
    address: u64,
}

#[derive(Default)]
struct ModuleEntry {
    /// `None` for a module that the program loaded itself.
    fat_binary: Option<In<u8>>,
    loaded: Option<Status<Module>>,
    managed_variables: Vec<ManagedVariable>,
    /// The addresses that this module has in the allocation table.
    variable_addresses: Vec<u64>,
    function_handles: HashMap<String, FunctionHandle>,
}

struct FunctionEntry {
    module: ModuleHandle,
    /// Null unless the function was registered.
    registered_name: CText,
    function: Option<Function>,
    /// Storage for the name that `hipKernelNameRef` returns.
    c_name: Option<CString>,
}

#[derive(Default)]
pub struct ModuleTable {
    modules: BTreeMap<ModuleHandle, ModuleEntry>,
    functions: HashMap<FunctionHandle, FunctionEntry>,
    /// By the address of the variable's host counterpart.
    variables: HashMap<u64, (ModuleHandle, CText)>,
    /// Fat binaries stay usable after they are unregistered, because static destructors run later.
    /// The next registration shows that the process is not exiting, and removes them.
    unregistered: Vec<ModuleHandle>,
    /// Removed modules that the context still holds.
    retired: Vec<ModuleEntry>,
    /// The address and size of each managed variable that the context has not mapped yet.
    unmapped_variables: Vec<(u64, u64)>,
}

impl ModuleTable {
    pub fn register_fat_binary(&mut self, image: In<u8>) -> ModuleHandle {
        if !self.unregistered.is_empty() {
            let entries =
                self.unregistered.drain(..).filter_map(|handle| self.modules.remove(&handle));
            self.retired.extend(entries);
            self.functions.retain(|_, entry| self.modules.contains_key(&entry.module));
            self.variables.retain(|_, (module, _)| self.modules.contains_key(module));
        }
        let handle = ModuleHandle::generate();
        self.modules
            .insert(handle, ModuleEntry { fat_binary: Some(image), ..ModuleEntry::default() });
        handle
    }

    pub fn unregister_fat_binary(&mut self, handle: ModuleHandle) {
        self.unregistered.push(handle);
    }

    /// Each translation unit that instantiates a template registers it. As in ROCm, the first wins.
    pub fn register_function(&mut self, module: ModuleHandle, handle: FunctionHandle, name: CText) {
        let entry = FunctionEntry { module, registered_name: name, function: None, c_name: None };
        self.functions.entry(handle).or_insert(entry);
    }

    pub fn register_variable(&mut self, module: ModuleHandle, host_address: u64, name: CText) {
        self.variables.entry(host_address).or_insert((module, name));
    }

    /// The targets of each sampled fat binary. The executable's are registered last.
    pub(super) fn sample_targets(&self) -> Vec<Target> {
        let step = self.modules.len().div_ceil(MAX_SAMPLED_BINARY_COUNT).max(1);
        let images = self.modules.values().rev().step_by(step).filter_map(|entry| entry.fat_binary);
        images.flat_map(list_targets).collect()
    }
}

impl State {
    /// Allocates the variable without the context, since the device is not selected before `main`.
    pub fn register_managed_variable(
        &mut self,
        module: ModuleHandle,
        name: CText,
        initial_value: &[u8],
        alignment: usize,
    ) -> u64 {
        let alignment = alignment.next_power_of_two().max(64);
        let storage = vec![0u8; initial_value.len() + 2 * alignment].leak();
        let offset = storage.as_ptr().align_offset(alignment);
        storage[offset..][..initial_value.len()].copy_from_slice(initial_value);
        let address = storage[offset..].as_mut_ptr().expose_provenance() as u64;
        let size_bytes = initial_value.len().max(1) as u64;
        self.allocations.insert(address, size_bytes, AllocationKind::ManagedVariable, 0);
        self.modules.unmapped_variables.push((address, size_bytes));
        if let Some(entry) = self.modules.modules.get_mut(&module) {
            entry.managed_variables.push(ManagedVariable { name, address });
        }
        address
    }

    fn release_module(&mut self, context: &mut Context, entry: &mut ModuleEntry) {
        for address in entry.variable_addresses.drain(..) {
            self.allocations.remove(address);
        }
        if let Some(Ok(module)) = entry.loaded.take() {
            context.unload_module(&module).expect("the context has every module of the table");
        }
    }

    /// Unloads every module. Fat binaries are loaded again on their next use.
    pub(super) fn reset_modules(&mut self, context: &mut Context) {
        for (handle, mut entry) in std::mem::take(&mut self.modules.modules) {
            self.release_module(context, &mut entry);
            if entry.fat_binary.is_some() {
                self.modules.modules.insert(handle, entry);
            }
        }
        self.modules.functions.retain(|_, entry| {
            entry.function = None;
            !entry.registered_name.is_null()
        });
    }

    /// Applies the changes that registration made while it had no context.
    fn update_context(&mut self, context: &mut Context) -> Status {
        for (address, size_bytes) in self.modules.unmapped_variables.drain(..) {
            map_host_memory(context, address, size_bytes)?;
        }
        if self.streams.is_idle() {
            for mut entry in std::mem::take(&mut self.modules.retired) {
                self.release_module(context, &mut entry);
            }
        }
        Ok(())
    }
}

fn load_code_object(context: &mut Context, image: &[u8]) -> Status<Module> {
    let code_object = select_code_object(image, context.device())?;
    context.load_module(code_object).map_err(|error| report_error(Error::InvalidImage, error))
}

fn load_fat_binary(context: &mut Context, entry: &ModuleEntry) -> Status<Module> {
    let image = entry.fat_binary.ok_or(Error::InvalidHandle)?;
    let module = load_code_object(context, get_image_bytes(&image)?)?;
    // In device code, a managed variable is a pointer to its storage.
    for ManagedVariable { name, address } in &entry.managed_variables {
        if let Ok((pointer, _)) = module.get_global(&name.read_text()?) {
            let bytes = context.get_bytes_mut(pointer, 8).map_err(|_| Error::InvalidImage)?;
            bytes.copy_from_slice(&address.to_le_bytes());
        }
    }
    Ok(module)
}

/// Loads a fat binary on its first use.
pub fn get_module(handle: ModuleHandle) -> Status<Module> {
    if let Some(loaded) =
        &lock_state().modules.modules.get(&handle).ok_or(Error::InvalidHandle)?.loaded
    {
        return loaded.clone();
    }
    let mut context = lock_context()?;
    let mut state = lock_state();
    state.update_context(&mut context)?;
    let entry = state.modules.modules.get_mut(&handle).ok_or(Error::InvalidHandle)?;
    let loaded = entry.loaded.take().unwrap_or_else(|| load_fat_binary(&mut context, entry));
    entry.loaded.insert(loaded).clone()
}

pub fn load_module_from_bytes(image: &[u8]) -> Status<ModuleHandle> {
    let mut context = lock_context()?;
    let loaded = Some(Ok(load_code_object(&mut context, image)?));
    let (mut state, handle) = (lock_state(), ModuleHandle::generate());
    state.update_context(&mut context)?;
    state.modules.modules.insert(handle, ModuleEntry { loaded, ..ModuleEntry::default() });
    Ok(handle)
}

pub fn load_module_from_pointer(image: In<u8>) -> Status<ModuleHandle> {
    load_module_from_bytes(get_image_bytes(&image)?)
}

pub fn unload_module(handle: ModuleHandle) -> Status {
    let mut context = lock_context()?;
    let mut state = lock_state();
    let mut entry = state.modules.modules.remove(&handle).ok_or(Error::NotFound)?;
    for function in entry.function_handles.values() {
        state.modules.functions.remove(function);
    }
    state.release_module(&mut context, &mut entry);
    Ok(())
}

pub fn find_function_by_name(module: ModuleHandle, name: &str) -> Status<FunctionHandle> {
    let function = get_module(module)?.get_function(name).map_err(|_| Error::NotFound)?;
    let table = &mut lock_state().modules;
    let handles = &mut table.modules.get_mut(&module).ok_or(Error::InvalidHandle)?.function_handles;
    let handle = *handles.entry(name.into()).or_insert_with(FunctionHandle::generate);
    let entry = FunctionEntry {
        module,
        registered_name: CText::zeroed(),
        function: Some(function),
        c_name: None,
    };
    table.functions.entry(handle).or_insert(entry);
    Ok(handle)
}

pub fn get_function(handle: FunctionHandle) -> Status<Function> {
    let (module, name) = match lock_state().modules.functions.get(&handle) {
        Some(FunctionEntry { function: Some(function), .. }) => return Ok(function.clone()),
        Some(entry) => (entry.module, entry.registered_name),
        None => return Err(Error::InvalidDeviceFunction),
    };
    let function = (get_module(module)?.get_function(&name.read_text()?))
        .map_err(|error| report_error(Error::InvalidDeviceFunction, error))?;
    if let Some(entry) = lock_state().modules.functions.get_mut(&handle) {
        entry.function = Some(function.clone());
    }
    Ok(function)
}

/// The address of the kernel's name as a C string, which is valid as long as `handle` is.
pub fn get_function_name(handle: FunctionHandle) -> Status<u64> {
    let name = CString::new(get_function(handle)?.kernel().name.as_str()).unwrap_or_default();
    let mut state = lock_state();
    let entry = state.modules.functions.get_mut(&handle).ok_or(Error::InvalidDeviceFunction)?;
    Ok(entry.c_name.get_or_insert(name).as_ptr().expose_provenance() as u64)
}

/// The address and size of a variable, which becomes valid for copies.
pub fn find_variable_by_name(module: ModuleHandle, name: &str) -> Status<(u64, u64)> {
    let (DevicePointer(address), size_bytes) =
        get_module(module)?.get_global(name).map_err(|_| Error::NotFound)?;
    let state = &mut *lock_state();
    let entry = state.modules.modules.get_mut(&module).ok_or(Error::InvalidHandle)?;
    if size_bytes > 0 && state.allocations.find(address).is_none() {
        state.allocations.insert(address, size_bytes, AllocationKind::Variable, 0);
        entry.variable_addresses.push(address);
    }
    Ok((address, size_bytes))
}

/// The address and size of the variable whose host counterpart is at `symbol`.
pub fn find_variable_by_symbol(symbol: u64) -> Status<(u64, u64)> {
    let state = lock_state();
    let Some(&(module, name)) = state.modules.variables.get(&symbol) else {
        let allocation = state.allocations.find(symbol).filter(|allocation| {
            allocation.address == symbol
                && matches!(allocation.kind, AllocationKind::ManagedVariable)
        });
        return allocation
            .map(|allocation| (symbol, allocation.size_bytes))
            .ok_or(Error::InvalidSymbol);
    };
    drop(state);
    get_module(module)?;
    find_variable_by_name(module, &name.read_text()?).map_err(|_| Error::InvalidSymbol)
}
