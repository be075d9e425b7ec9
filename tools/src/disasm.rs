//! Disassembly in llvm-objdump's layout.
//!
//! ```text
//! 0000000000001900 <saxpy>:
//!     s_load_dword s7, s[4:5], 0x10                              // 000000001900: C00201C2 00000010
//!     s_cbranch_execz 12                                         // 000000001908: BF88000C <saxpy+0x3c>
//! ```

use std::io::{self, Write};

use wavetank_isa::{
    codec::decode,
    object::{CodeObject, CodeSection, Kernel, demangle},
    set::Dialect,
};

use crate::{
    Result,
    input::{Input, get_dialect},
    render::text::escape_control_characters,
};

/// The width that instruction text is padded to, with the tab before it.
const TEXT_WIDTH: usize = 60;
/// A run of zeros this long is padding, and is shown as `...`.
const MIN_PADDING_BYTES: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct DisassemblyOptions {
    /// Lists only the kernels that the input selects, not whole code sections.
    pub selected_kernels_only: bool,
    pub demangle: bool,
}

pub fn write_disassembly(
    out: &mut dyn Write,
    input: &Input,
    options: DisassemblyOptions,
) -> Result {
    let DisassemblyOptions { selected_kernels_only, demangle } = options;
    let objects = input.objects()?;
    let selected = if selected_kernels_only { input.select_kernels(&objects)? } else { Vec::new() };
    for (index, object) in objects.iter().enumerate() {
        let kernels: Vec<_> = selected
            .iter()
            .filter(|selection| std::ptr::eq(selection.object, object))
            .map(|selection| selection.kernel)
            .collect();
        if selected_kernels_only && kernels.is_empty() {
            continue;
        }
        let default_wave_size =
            object.kernels().first().map_or(object.target.wave_sizes()[0], Kernel::wave_size);
        let dialect = get_dialect(object.target, default_wave_size)?;
        let member_suffix = if objects.len() > 1 {
            format!("({} {})", object.id, index + 1)
        } else {
            String::new()
        };
        writeln!(out, "\n{}{member_suffix}:\tfile format elf64-amdgpu", input.name)?;

        let mut listing = Listing { out, object, dialect, demangle, line: Vec::new() };
        for section in object.iter_code_sections() {
            let is_in_section = |kernel: &&&Kernel| {
                kernel.entry.wrapping_sub(section.address) < section.bytes.len() as u64
            };
            let ranges: Vec<_> = match selected_kernels_only {
                true => kernels
                    .iter()
                    .filter(is_in_section)
                    .map(|kernel| (kernel.entry, kernel.code_size))
                    .collect(),
                false => list_function_ranges(object, section),
            };
            listing.write_section(section.name, &ranges)?;
        }
    }
    Ok(())
}

/// The address and size of each function in `section`, with the padding that follows it.
fn list_function_ranges(object: &CodeObject, section: CodeSection) -> Vec<(u64, u64)> {
    let size_bytes = section.bytes.len() as u64;
    let function_offsets = object
        .functions()
        .iter()
        .map(|function| function.address.wrapping_sub(section.address))
        .filter(|&offset| offset < size_bytes);
    let mut offsets: Vec<_> =
        std::iter::once(0).chain(function_offsets).chain([size_bytes]).collect();
    offsets.dedup();
    offsets
        .windows(2)
        .map(|pair| (section.address.wrapping_add(pair[0]), pair[1] - pair[0]))
        .collect()
}

struct Listing<'a> {
    out: &'a mut dyn Write,
    object: &'a CodeObject<'a>,
    /// For functions other than kernels, which have no descriptor to give their wave size.
    dialect: Dialect,
    demangle: bool,
    line: Vec<u8>,
}

impl Listing<'_> {
    fn write_section(&mut self, name: &str, ranges: &[(u64, u64)]) -> io::Result<()> {
        if !ranges.is_empty() {
            writeln!(self.out, "\nDisassembly of section {}:", escape_control_characters(name))?;
        }
        for &(address, size_bytes) in ranges {
            let label = self
                .format_label(address)
                .unwrap_or_else(|| escape_control_characters(name).into_owned());
            writeln!(self.out, "\n{address:016x} <{label}>:")?;
            self.write_code(address, self.object.get_bytes(address, size_bytes))?;
        }
        Ok(())
    }

    fn write_code(&mut self, mut address: u64, mut code: &[u8]) -> io::Result<()> {
        let kernels = self.object.kernels();
        let kernel = kernels.binary_search_by_key(&address, |kernel| kernel.entry).ok();
        let dialect = kernel.and_then(|index| kernels[index].dialect()).unwrap_or(self.dialect);
        while !code.is_empty() {
            let zero_count = code.iter().take_while(|&&byte| byte == 0).count();
            let size_bytes = if zero_count >= MIN_PADDING_BYTES {
                writeln!(self.out, "\t\t...")?;
                zero_count / 4 * 4
            } else {
                self.write_instruction(dialect, address, code)?
            };
            (address, code) = (address.wrapping_add(size_bytes as u64), &code[size_bytes..]);
        }
        Ok(())
    }

    /// Writes the instruction that `code` starts with, and returns its size.
    fn write_instruction(
        &mut self,
        dialect: Dialect,
        address: u64,
        code: &[u8],
    ) -> io::Result<usize> {
        let decoded = decode(dialect, code);
        let label = decoded
            .as_ref()
            .ok()
            .and_then(|instruction| self.format_label(instruction.get_branch_target(address)?));
        let line = &mut self.line;
        line.clear();
        let size_bytes = match (&decoded, code.first_chunk()) {
            (Ok(instruction), _) => {
                write!(line, "\t{instruction}").map(|()| instruction.size_bytes() as usize)
            }
            (_, Some(&word)) => {
                write!(line, "\t.long {:#010x}", u32::from_le_bytes(word)).map(|()| 4)
            }
            (_, None) => write!(line, "\t.byte {:#04x}", code[0]).map(|()| 1),
        }?;
        line.resize(line.len().max(TEXT_WIDTH), b' ');
        line.extend(b"// ");
        push_hex(line, &address.to_le_bytes()[..6]);
        line.push(b':');
        for word in code[..size_bytes].chunks(4) {
            line.push(b' ');
            push_hex(line, word);
        }
        if let Some(label) = label {
            write!(line, " <{label}>")?;
        }
        line.push(b'\n');
        self.out.write_all(line).map(|()| size_bytes)
    }

    /// `name` or `name+0x1c`.
    fn format_label(&self, address: u64) -> Option<String> {
        let function = self.object.find_function(address)?;
        let name = if self.demangle { demangle(function.name) } else { function.name.into() };
        Some(match address - function.address {
            0 => escape_control_characters(&name).into_owned(),
            offset => format!("{}+{offset:#x}", escape_control_characters(&name)),
        })
    }
}

/// Appends `little_endian_bytes` as one hexadecimal number.
/// Listings can be gigabytes long, and padded `format!` is slow.
fn push_hex(line: &mut Vec<u8>, little_endian_bytes: &[u8]) {
    let to_digit = |nibble: u8| b"0123456789ABCDEF"[usize::from(nibble)];
    line.extend(
        little_endian_bytes
            .iter()
            .rev()
            .flat_map(|byte| [to_digit(byte >> 4), to_digit(byte & 15)]),
    );
}
