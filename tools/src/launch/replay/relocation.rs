//! Matches the symbols of a captured build with those of another, and translates pointers to them.
//!
//! Memory is untyped, so only a word that equals the start of a symbol is taken for a pointer. Any
//! other pointer into the module keeps its target, because the captured image stays mapped.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Range,
};

use wavetank_emu::{Argument, Launch};
use wavetank_isa::object::CodeObject;

/// The symbols of one build, at their addresses on the device.
pub(super) struct SymbolTable<'a>(HashMap<&'a str, Range<u64>>);

impl<'a> SymbolTable<'a> {
    /// Omits kernels, to which no device code has a pointer.
    pub fn new(object: &CodeObject<'a>, module_address: u64) -> Self {
        let entries: HashSet<_> = object.kernels().iter().map(|kernel| kernel.entry).collect();
        let functions = (object.functions().iter())
            .filter(|function| !entries.contains(&function.address))
            .map(|function| (function.name, function.address..function.address.saturating_add(1)));
        let variables = (object.iter_variables())
            .filter(|variable| !variable.name.ends_with(".kd"))
            .map(|variable| (variable.name, variable.range));
        let locate = |(name, range): (_, Range<u64>)| {
            let [start, end] =
                [range.start, range.end].map(|offset| module_address.saturating_add(offset));
            (strip_unit_hash(name), start..end)
        };
        Self(functions.chain(variables).map(locate).collect())
    }

    pub fn find_symbol(&self, name: &str) -> Option<Range<u64>> {
        self.0.get(strip_unit_hash(name)).cloned()
    }
}

/// Clang can append to a `static` symbol a hash of the source's path and flags.
fn strip_unit_hash(name: &str) -> &str {
    name.split_once(".static.").map_or(name, |(prefix, _)| prefix)
}

/// The start of each symbol in one build, and in another.
pub(super) struct Relocation(BTreeMap<u64, u64>);

impl Relocation {
    pub fn new(from: &SymbolTable, to: &SymbolTable) -> Self {
        let pairs =
            from.0.iter().filter_map(|(name, range)| Some((range.start, to.0.get(name)?.start)));
        // The order decides between symbols that share an address, and must repeat.
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort_unstable();
        Self(pairs.into_iter().collect())
    }

    /// Translates the aligned pointers in the arguments and the captured memory of `launch`.
    pub fn translate_pointers(&self, launch: &mut Launch) {
        for argument in &mut launch.arguments {
            if let Argument::Value(bytes) = argument {
                self.translate_words(0, bytes);
            }
        }
        let Some(memory) = &mut launch.captured_state else { return };
        for allocation in &mut memory.allocations {
            let contents = allocation.contents.as_deref_mut().unwrap_or_default();
            self.translate_words(allocation.info.base.0, contents);
        }
        for variable in &mut memory.variables {
            self.translate_words(variable.offset, &mut variable.contents);
        }
    }

    fn translate_words(&self, address: u64, bytes: &mut [u8]) {
        let Some((&lowest, &highest)) = self.0.keys().next().zip(self.0.keys().next_back()) else {
            return;
        };
        let aligned = bytes.get_mut(address.wrapping_neg() as usize % 8..).unwrap_or_default();
        for word in aligned.as_chunks_mut().0 {
            let value = u64::from_le_bytes(*word);
            if (lowest..=highest).contains(&value)
                && let Some(translated) = self.0.get(&value)
            {
                *word = translated.to_le_bytes();
            }
        }
    }
}
