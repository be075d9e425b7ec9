//! Kernels, functions and variables in the symbol table.

use std::{borrow::Cow, collections::HashMap, ops::Range};

use object::{
    LittleEndian as LE,
    elf::{SHF_WRITE, STT_OBJECT},
    read::elf::{SectionHeader, Sym},
};

use super::elf::Elf;

/// A kernel or a function that kernels call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function<'a> {
    pub name: &'a str,
    pub address: u64,
    pub size_bytes: u64,
}

/// A data symbol: a global variable, a constant table or a kernel descriptor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable<'a> {
    pub name: &'a str,
    pub range: Range<u64>,
    /// Whether a kernel can write it. The host can also write one that is not.
    pub is_writable: bool,
}

/// The `.kd` symbol, which is what makes a function a kernel.
pub(super) struct DescriptorSymbol<'a> {
    pub name: &'a str,
    pub kernel: &'a str,
    pub address: u64,
}

#[derive(Default)]
pub(super) struct Definitions<'a> {
    /// Sorted by address.
    pub functions: Vec<Function<'a>>,
    pub descriptors: Vec<DescriptorSymbol<'a>>,
    /// The value of each function's `.num_vgpr` symbol.
    pub vgpr_counts: HashMap<&'a str, u32>,
}

impl<'a> Definitions<'a> {
    pub fn read(elf: &Elf<'a>) -> Self {
        let mut definitions = Self::default();
        let mut untyped = HashMap::new();
        for (index, symbol) in elf.symbols.enumerate() {
            let Ok(Ok(name)) = elf.symbols.symbol_name(LE, symbol).map(str::from_utf8) else {
                continue;
            };
            let Some(address) = elf.get_symbol_address(&elf.symbols, index, symbol) else {
                if let Some(function) = name.strip_suffix(".num_vgpr") {
                    definitions.vgpr_counts.insert(function, symbol.st_value(LE) as u32);
                }
                continue;
            };
            let function = Function { name, address, size_bytes: symbol.st_size(LE) };
            if symbol.st_type() == object::elf::STT_FUNC {
                definitions.functions.push(function);
            } else if let Some(kernel) = name.strip_suffix(".kd") {
                definitions.descriptors.push(DescriptorSymbol { name, kernel, address });
            } else {
                untyped.insert(name, function);
            }
        }
        // A hand-written kernel is a function even without `.type name,@function`.
        let kernels =
            definitions.descriptors.iter().filter_map(|symbol| untyped.get(symbol.kernel));
        definitions.functions.extend(kernels);
        definitions.functions.sort_by_key(|function| function.address);
        definitions.infer_function_sizes(elf);
        definitions
    }

    /// Functions in assembly sources often lack `.size`; each then extends to the next function.
    fn infer_function_sizes(&mut self, elf: &Elf) {
        let mut next_address = u64::MAX;
        for function in self.functions.iter_mut().rev() {
            if function.size_bytes == 0 {
                let remaining_bytes = elf.get_bytes_from(function.address).map_or(0, <[u8]>::len);
                function.size_bytes = (next_address - function.address).min(remaining_bytes as u64);
            }
            next_address = function.address;
        }
    }
}

pub(super) fn iter_variables<'a>(elf: &Elf<'a>) -> impl Iterator<Item = Variable<'a>> {
    let objects = elf.symbols.enumerate().filter(|(_, symbol)| symbol.st_type() == STT_OBJECT);
    objects.filter_map(|(index, symbol)| {
        let name = str::from_utf8(elf.symbols.symbol_name(LE, symbol).ok()?).ok()?;
        let address = elf.get_symbol_address(&elf.symbols, index, symbol)?;
        let section = elf.symbols.symbol_section(LE, symbol, index).ok()??;
        Some(Variable {
            name,
            range: address..address.checked_add(symbol.st_size(LE))?,
            is_writable: elf.sections.section(section).ok()?.sh_flags(LE).contains(SHF_WRITE),
        })
    })
}

/// The demangled C++ name of `symbol`, or `symbol` itself if it is not mangled.
pub fn demangle(symbol: &str) -> Cow<'_, str> {
    // Without the prefix, a plain name such as `f` would be read as the type `float`.
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    let options = cpp_demangle::DemangleOptions::new().hide_expression_literal_types();
    parsed
        .and_then(|parsed| parsed.demangle_with_options(&options).ok())
        .map_or(symbol.into(), Cow::Owned)
}
