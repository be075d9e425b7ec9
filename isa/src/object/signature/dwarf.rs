//! Parameter types from DWARF, which resolves typedefs and covers `extern "C"` kernels.

use addr2line::gimli::{self, AttributeValue, DwAt, Dwarf, UnitRef};

use super::Parameter;
use crate::object::{Argument, Kernel, lines::Reader};

/// Bounds a cycle of type references in a malformed file.
const MAX_TYPE_DEPTH: usize = 64;

type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// One for each of `arguments`, or none if no entry describes `kernel` with as many.
pub(super) fn find_parameters(
    dwarf: &Dwarf<Reader>,
    kernel: &Kernel,
    arguments: &[&Argument],
) -> gimli::Result<Vec<Parameter>> {
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let unit = unit.unit_ref(dwarf);
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            if entry.tag() != gimli::DW_TAG_subprogram {
                continue;
            }
            let symbol = read_string(unit, entry, gimli::DW_AT_linkage_name)
                .or_else(|| read_string(unit, entry, gimli::DW_AT_name));
            if symbol != Some(&kernel.name) {
                continue;
            }
            let formals = collect_formal_parameters(unit, entry)?;
            if formals.len() == arguments.len() {
                let describe = |(formal, argument): (_, &&Argument)| Parameter {
                    name: read_string(unit, formal, gimli::DW_AT_name).map(Into::into),
                    ..format_type(unit, formal)
                        .map_or_default(|type_name| Parameter::from_type_name(argument, &type_name))
                };
                return Ok(formals.iter().zip(arguments).map(describe).collect());
            }
        }
    }
    Ok(Vec::new())
}

fn collect_formal_parameters<'a>(
    unit: UnitRef<Reader<'a>>,
    function: &Entry<'a>,
) -> gimli::Result<Vec<Entry<'a>>> {
    let mut tree = unit.entries_tree(Some(function.offset()))?;
    let (mut children, mut formals) = (tree.root()?.children(), Vec::new());
    while let Some(child) = children.next()? {
        if child.entry().tag() == gimli::DW_TAG_formal_parameter {
            formals.push(child.entry().clone());
        }
    }
    Ok(formals)
}

fn read_string<'a>(unit: UnitRef<Reader<'a>>, entry: &Entry<'a>, name: DwAt) -> Option<&'a str> {
    str::from_utf8(unit.attr_string(entry.attr_value(name)?).ok()?.slice()).ok()
}

/// The type of `formal` without typedefs and qualifiers, such as `float*`.
fn format_type<'a>(unit: UnitRef<Reader<'a>>, formal: &Entry<'a>) -> Option<String> {
    let (mut entry, mut suffix) = (formal.clone(), String::new());
    for _ in 0..MAX_TYPE_DEPTH {
        entry = match entry.attr_value(gimli::DW_AT_type) {
            Some(AttributeValue::UnitRef(offset)) => unit.entry(offset).ok()?,
            None if !suffix.is_empty() => return Some(format!("void{suffix}")),
            _ => return None,
        };
        match entry.tag() {
            gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type => suffix.insert(0, '*'),
            gimli::DW_TAG_array_type if entry.attr_value(gimli::DW_AT_GNU_vector).is_some() => {
                suffix.insert_str(0, " __vector");
            }
            gimli::DW_TAG_array_type
            | gimli::DW_TAG_typedef
            | gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type
            | gimli::DW_TAG_atomic_type => {}
            _ => return Some(read_string(unit, &entry, gimli::DW_AT_name)?.to_owned() + &suffix),
        }
    }
    None
}
