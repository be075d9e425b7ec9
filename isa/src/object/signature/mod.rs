//! The types of a kernel's parameters: from its metadata, its mangled name or its debug information.

mod dwarf;
mod type_name;

use std::fmt;

use super::{Argument, CodeObject, Kernel, ValueKind, lines::read_dwarf};

/// A number's type. The sizes are in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarType {
    Bool,
    Signed(u32),
    Unsigned(u32),
    Float(u32),
    BFloat16,
}

impl fmt::Display for ScalarType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Signed(bits) => write!(f, "i{bits}"),
            Self::Unsigned(bits) => write!(f, "u{bits}"),
            Self::Float(bits) => write!(f, "f{bits}"),
            Self::BFloat16 => f.write_str("bf16"),
        }
    }
}

/// What is known about an explicit parameter.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parameter {
    pub name: Option<String>,
    /// As the kernel's language spells it.
    pub type_name: Option<String>,
    /// The type of the value or of the pointee; for a vector or a complex number, of a component.
    /// `None` for a structure, an enumeration, `void` or an unresolved name.
    pub element_type: Option<ScalarType>,
    /// Whether it points to `void` or to C's characters, which may alias data of any type.
    pub is_byte_pointer: bool,
}

impl Parameter {
    /// Whether the source's debug information could add nothing.
    pub fn is_resolved(&self) -> bool {
        self.element_type.is_some() || self.is_byte_pointer
    }

    /// Fills in from `other`, which describes the same parameter, whatever is unknown.
    pub fn complete_from(&mut self, other: Self) {
        if !self.is_resolved() {
            (self.element_type, self.is_byte_pointer) = (other.element_type, other.is_byte_pointer);
        }
        self.name = self.name.take().or(other.name);
        self.type_name = self.type_name.take().or(other.type_name);
    }

    /// `type_name` is in C, C++ or OpenCL C. It is not trusted if it disagrees with `argument`.
    fn from_type_name(argument: &Argument, type_name: &str) -> Self {
        let is_pointer = argument.value_kind != ValueKind::ByValue;
        let parsed = type_name::parse_type(type_name);
        // The demangler puts the `*` of `T*...` on the pack's last type only.
        if parsed.is_some_and(|parsed| parsed.is_pointer != is_pointer) {
            return Self::default();
        }
        Self {
            name: None,
            type_name: Some(type_name.into()),
            element_type: parsed.and_then(|parsed| parsed.element_type),
            is_byte_pointer: parsed.is_some_and(|parsed| parsed.is_byte_pointer),
        }
    }
}

impl CodeObject<'_> {
    /// One for each explicit argument of `kernel`.
    pub fn read_parameters(&self, kernel: &Kernel) -> Vec<Parameter> {
        let arguments: Vec<_> = kernel.metadata.iter_explicit_args().collect();
        let demangled_name = kernel.demangled_name();
        let mangled_types = type_name::split_parameter_types(&demangled_name)
            .filter(|type_names| type_names.len() == arguments.len());
        let describe = |(index, argument): (usize, &&Argument)| {
            let mangled_type = mangled_types.as_ref().map(|type_names| type_names[index]);
            let type_name = argument.type_name.as_deref().or(mangled_type);
            let parameter = type_name
                .map_or_default(|candidate| Parameter::from_type_name(argument, candidate));
            Parameter { name: argument.name.clone(), ..parameter }
        };
        let mut parameters: Vec<_> = arguments.iter().enumerate().map(describe).collect();
        if !parameters.iter().all(Parameter::is_resolved) {
            // A launch does not depend on debug information, so errors in it are ignored.
            let declared =
                read_dwarf(&self.elf, |dwarf| dwarf::find_parameters(&dwarf, kernel, &arguments));
            for (parameter, declared) in parameters.iter_mut().zip(declared.unwrap_or_default()) {
                parameter.complete_from(declared);
            }
        }
        parameters
    }
}
