//! The kernel's parameters in the intermediate files that Triton's cache holds beside a `.hsaco`.

use std::{fs, path::Path};

use wavetank_isa::object::{Parameter, ScalarType};

/// The parameters that the user wrote, from a `.ttir`, `.ttgir` or `.source`.
pub(super) fn read_mlir_parameters(path: &Path, kernel_name: &str) -> Option<Vec<Parameter>> {
    let prefix = format!("tt.func public @{kernel_name}(");
    let list = read_parameter_list(path, &prefix)?;
    // Each is `%name: type {attributes} loc(...)`.
    let parse_parameter = |text: &str| {
        let (name, rest) = text.split_once(": ")?;
        let pointee = rest.strip_prefix("!tt.ptr<");
        let element_name = pointee.unwrap_or(rest).split([' ', ',', ')', '>']).next()?;
        let type_name = format!("{}{element_name}", if pointee.is_some() { "*" } else { "" });
        (!name.contains(['"', ' '])).then(|| Parameter {
            name: Some(name.into()),
            type_name: Some(type_name),
            element_type: parse_scalar_type(element_name),
            is_byte_pointer: false,
        })
    };
    Some(list.split('%').skip(1).filter_map(parse_parameter).collect())
}

/// Every parameter, with the scratch pointers. LLVM IR has the types of scalars only.
pub(super) fn read_llvm_parameters(path: &Path, kernel_name: &str) -> Option<Vec<Parameter>> {
    let prefix = format!("define amdgpu_kernel void @{kernel_name}(");
    let list = read_parameter_list(path, &prefix)?;
    // Each is `type attributes %name`.
    let later_parameters = list.split('%').skip(1).filter_map(|text| {
        text.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_').strip_prefix(", ")
    });
    let parse_parameter = |text: &str| {
        let element_type = text.split(' ').next().and_then(parse_scalar_type);
        let type_name = element_type.map(|element_type| element_type.to_string());
        Parameter { type_name, element_type, ..Parameter::default() }
    };
    Some(std::iter::once(&*list).chain(later_parameters).map(parse_parameter).collect())
}

/// The rest of the line that starts with `prefix`.
fn read_parameter_list(path: &Path, prefix: &str) -> Option<String> {
    let text = fs::read_to_string(path).ok()?;
    text.lines().find_map(|line| line.trim_start().strip_prefix(prefix)).map(Into::into)
}

/// Both IRs' integers are signless.
fn parse_scalar_type(name: &str) -> Option<ScalarType> {
    Some(match name {
        "i1" => ScalarType::Bool,
        "i8" | "i16" | "i32" | "i64" => ScalarType::Signed(name[1..].parse().ok()?),
        "f16" | "half" => ScalarType::Float(16),
        "bf16" | "bfloat" => ScalarType::BFloat16,
        "f32" | "float" => ScalarType::Float(32),
        "f64" | "double" => ScalarType::Float(64),
        _ if name.starts_with("f8E") => ScalarType::Float(8),
        _ => return None,
    })
}
