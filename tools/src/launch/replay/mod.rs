//! Restores the memory of a captured launch, for the captured build of its kernel or for another.

mod outputs;
mod relocation;
mod table;

use std::{
    fmt,
    num::NonZeroUsize,
    ops::Range,
    path::{Path, PathBuf},
};

use wavetank_emu::{
    AllocationInfo, Buffer, CapturedAllocation, CapturedState, CapturedVariable, DevicePointer,
    Launch, MemoryKind,
};
use wavetank_isa::object::{CodeObject, demangle};

pub(super) use self::outputs::Replay;
pub(crate) use self::table::{BufferEntry, BufferKind, CaptureTable};
use self::{
    outputs::Storage,
    relocation::{Relocation, SymbolTable},
};
use crate::{
    Error, Result,
    input::{Reader, read_file},
    render::text::escape_control_characters,
};

/// The unmapped gap before the image of another build, and its alignment.
const MODULE_GUARD_BYTES: u64 = 64 << 10;

/// The `[capture]` table of the launch file at `path`.
pub struct Capture {
    pub(crate) table: CaptureTable,
    path: PathBuf,
}

/// Omits `path`, so that the identity of a sweep does not depend on the directory.
impl fmt::Debug for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.table.buffers.iter().map(ToString::to_string)).finish()
    }
}

impl Capture {
    pub(crate) fn new(table: CaptureTable, path: &Path) -> Self {
        Self { table, path: path.into() }
    }

    pub(crate) fn resolve_path(&self, path: &Path) -> PathBuf {
        wavetank_toolchain::get_parent_directory(&self.path).join(path)
    }

    /// The files that a replay reads.
    pub(super) fn list_paths(&self) -> Vec<PathBuf> {
        let files = self.table.buffers.iter().filter_map(|entry| entry.file.as_ref());
        let mut files: Vec<_> = files.chain([&self.table.code_object]).collect();
        files.sort();
        files.dedup();
        files.into_iter().map(|file| self.resolve_path(file)).collect()
    }

    fn make_error(&self, message: impl fmt::Display) -> Error {
        let message = format!("cannot replay {}: {message}", self.path.display());
        Error::usage(escape_control_characters(&message))
    }

    /// Gives `launch`, whose kernel is in `object`, the captured memory.
    pub(super) fn restore_memory(
        &self,
        object: &CodeObject,
        launch: &mut Launch,
        thread_count: NonZeroUsize,
    ) -> Result<Replay> {
        let CaptureTable { module_address, heap_bytes, cooperative, work_items, .. } = self.table;
        let mut remainder = [0; 3];
        for (axis, count) in work_items.into_iter().flatten().enumerate() {
            if count.div_ceil(launch.block[axis]) == launch.grid[axis] {
                remainder[axis] = count % launch.block[axis];
            }
        }
        let path = self.resolve_path(&self.table.code_object);
        let bytes = read_file(&path).map_err(|error| Error::cannot_read(&path, error))?;
        let captured = CodeObject::parse(&bytes)
            .map_err(|error| Error::in_object(&path.to_string_lossy(), error))?;
        let mut image = self.load_image(&captured, module_address)?;

        let mut memory = CapturedState {
            module_address: DevicePointer(module_address),
            heap_size_bytes: heap_bytes,
            allocations: Vec::new(),
            variables: Vec::new(),
            remainder,
            is_cooperative: cooperative,
        };
        let (mut storages, mut reader) = (Vec::new(), ContentReader::new(thread_count));
        let mut variable_entries = Vec::new();
        for entry in &self.table.buffers {
            let contents = reader.read_contents(self, entry)?;
            if let Some(info) = entry.to_allocation() {
                let contents = match contents {
                    _ if entry.is_freed => None,
                    None => Some(self.allocate_buffer(entry.size_bytes)?),
                    contents => contents,
                };
                storages.push(Storage::Allocation(memory.allocations.len()));
                memory.allocations.push(CapturedAllocation { info, contents });
            } else {
                let range = entry.address..entry.address.saturating_add(entry.size_bytes);
                let variable = self.slice_image(&mut image, module_address, range)?;
                contents.inspect(|contents| variable.copy_from_slice(contents));
                storages.push(Storage::Variable(variable_entries.len()));
                variable_entries.push(entry);
            }
        }

        let mut relocations = None;
        if object.bytes() == bytes {
            for entry in variable_entries {
                let range = entry.address..entry.address + entry.size_bytes;
                let contents = self.slice_image(&mut image, module_address, range)?;
                memory
                    .variables
                    .push(self.copy_variable(entry.address - module_address, contents)?);
            }
        } else {
            let symbols =
                self.relocate_module(object, &mut image, &variable_entries, &mut memory)?;
            let captured_symbols = SymbolTable::new(&captured, module_address);
            relocations = Some([
                Relocation::new(&captured_symbols, &symbols),
                Relocation::new(&symbols, &captured_symbols),
            ]);
        }
        launch.captured_state = Some(memory);
        Ok(Replay::new(storages, relocations))
    }

    /// Moves the kernel's module in `memory` to a free address, where it is `object`, and restores
    /// its variables by name from `captured_image`. Returns its symbols.
    fn relocate_module<'a>(
        &self,
        object: &CodeObject<'a>,
        captured_image: &mut [u8],
        variable_entries: &[&BufferEntry],
        memory: &mut CapturedState,
    ) -> Result<SymbolTable<'a>> {
        let info = AllocationInfo {
            base: memory.module_address,
            size_bytes: captured_image.len() as u64,
            kind: MemoryKind::Module,
            ordinal: None,
            host_address: None,
            is_read_only: false,
        };
        let contents = Some(self.copy_variable(0, captured_image)?.contents);
        memory.allocations.push(CapturedAllocation { info, contents });
        let modules = memory.allocations.iter().map(|allocation| allocation.info);
        let module_ends = (modules.filter(|info| info.kind == MemoryKind::Module))
            .map(|info| info.base.0.saturating_add(info.size_bytes));
        let address = (module_ends.fold(0, u64::max) / MODULE_GUARD_BYTES + 2)
            .saturating_mul(MODULE_GUARD_BYTES);
        memory.module_address = DevicePointer(address);

        let (symbols, mut image) =
            (SymbolTable::new(object, address), self.load_image(object, address)?);
        for entry in variable_entries {
            let Some(name) = &entry.name else {
                return Err(self.make_error(format!(
                    "the variable at {:#x} has no symbol, so another build cannot restore it",
                    entry.address
                )));
            };
            // The compiler removes a variable that nothing uses.
            let range = symbols.find_symbol(name).unwrap_or(address..address);
            let mut contents = self.slice_image(&mut image, address, range.clone())?;
            if entry.file.is_some() && !range.is_empty() {
                if contents.len() as u64 != entry.size_bytes {
                    return Err(self.make_error(format!(
                        "{} has {} bytes in this build, but {} were captured",
                        demangle(name),
                        contents.len(),
                        entry.size_bytes
                    )));
                }
                let range = entry.address..entry.address + entry.size_bytes;
                contents = self.slice_image(captured_image, self.table.module_address, range)?;
            }
            memory.variables.push(self.copy_variable(range.start - address, contents)?);
        }
        Ok(symbols)
    }

    fn load_image(&self, object: &CodeObject, address: u64) -> Result<Vec<u8>> {
        let image = object.load_image(address);
        Ok(image.map_err(|error| self.make_error(format!("the code object {error}")))?.bytes)
    }

    /// The bytes at the device addresses `range`, of an `image` at `image_address`.
    fn slice_image<'a>(
        &self,
        image: &'a mut [u8],
        image_address: u64,
        range: Range<u64>,
    ) -> Result<&'a mut [u8]> {
        let [start, end] =
            [range.start, range.end].map(|address| address.wrapping_sub(image_address) as usize);
        image.get_mut(start..end).ok_or_else(|| {
            self.make_error(format!("the variable at {:#x} is outside the module", range.start))
        })
    }

    fn allocate_buffer(&self, size_bytes: u64) -> Result<Buffer> {
        Buffer::zeroed(size_bytes as usize).map_err(|error| self.make_error(error))
    }

    fn copy_variable(&self, offset: u64, bytes: &[u8]) -> Result<CapturedVariable> {
        let contents = Buffer::of(bytes).map_err(|error| self.make_error(error))?;
        Ok(CapturedVariable { offset, contents })
    }
}

/// Keeps the latest file open, since consecutive buffers can share one.
struct ContentReader<'a> {
    thread_count: NonZeroUsize,
    latest: Option<(&'a Path, Reader)>,
}

impl<'a> ContentReader<'a> {
    fn new(thread_count: NonZeroUsize) -> Self {
        Self { thread_count, latest: None }
    }

    /// `None` if `entry` has no file.
    fn read_contents(
        &mut self,
        capture: &Capture,
        entry: &'a BufferEntry,
    ) -> Result<Option<Buffer>> {
        let Some(file) = entry.file.as_deref() else { return Ok(None) };
        let cannot_read = |error| Error::cannot_read(&capture.resolve_path(file), error);
        let reader = match &mut self.latest {
            Some((latest_file, reader)) if *latest_file == file => reader,
            latest => {
                let reader = Reader::open(&capture.resolve_path(file)).map_err(cannot_read)?;
                &latest.insert((file, reader)).1
            }
        };
        let start = entry.offset.unwrap_or(0) as usize;
        let (end, file_bytes) =
            (start.saturating_add(entry.size_bytes as usize), reader.size_bytes());
        if file_bytes < end || entry.offset.is_none() && file_bytes > end {
            return Err(capture.make_error(format!(
                "{} has {file_bytes} bytes, but the buffer at {:#x} needs {end}",
                file.display(),
                entry.address
            )));
        }
        let range = start..end;
        reader.read_ranges(&[range], self.thread_count).map(Some).map_err(cannot_read)
    }
}
