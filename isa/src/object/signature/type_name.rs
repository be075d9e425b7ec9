//! Reads the type names of C, C++ and OpenCL C, as compilers and demanglers print them.

use super::ScalarType::{self, BFloat16, Bool, Float, Signed, Unsigned};

/// Templates whose first argument is the type of their components.
const VECTOR_TEMPLATES: [&str; 5] =
    ["HIP_vector_type", "complex", "std::complex", "c10::complex", "thrust::complex"];

/// Words that do not affect the type of a component.
const QUALIFIERS: [&str; 10] = [
    "const",
    "volatile",
    "restrict",
    "_Atomic",
    "complex",
    "_Complex",
    "__vector",
    "__attribute__",
    "ext_vector_type",
    "AS",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ParsedType {
    pub is_pointer: bool,
    pub element_type: Option<ScalarType>,
    pub is_byte_pointer: bool,
}

/// The parameter list of a demangled function name. `None` if it has none.
pub(super) fn split_parameter_types(function_name: &str) -> Option<Vec<&str>> {
    let mut end = function_name.rfind(')')?;
    let (mut type_names, mut parenthesis_depth, mut template_depth) = (Vec::new(), 0, 0);
    for (offset, character) in function_name[..end].char_indices().rev() {
        match (character, parenthesis_depth) {
            ('(' | ',', 0) if template_depth == 0 => {
                type_names.push(function_name[offset + 1..end].trim());
                end = offset;
                if character == '(' {
                    // An empty parameter pack leaves an empty name.
                    return Some(
                        type_names
                            .into_iter()
                            .rev()
                            .filter(|candidate| !candidate.is_empty())
                            .collect(),
                    );
                }
            }
            (')', _) => parenthesis_depth += 1,
            ('(', _) => parenthesis_depth -= 1,
            ('>', 0) => template_depth += 1,
            ('<', 0) => template_depth -= 1,
            _ => {}
        }
    }
    None
}

/// `None` unless the type is a number, a vector of numbers, or a pointer to either or to `void`.
pub(super) fn parse_type(type_name: &str) -> Option<ParsedType> {
    let pointer_count = type_name.matches(['*', '&']).count();
    let is_function_pointer = type_name.replace(' ', "").contains(")(");
    if pointer_count > 1 || is_function_pointer {
        return None;
    }
    let (component_name, is_vector) = match type_name.split_once('<') {
        None => (remove_qualifiers(type_name), type_name.contains("vector")),
        Some((template, rest)) => {
            let (arguments, suffix) = rest.rsplit_once('>')?;
            let is_known = VECTOR_TEMPLATES.contains(&template.trim().trim_prefix("const "));
            if !is_known || !remove_qualifiers(suffix).is_empty() || arguments.contains('*') {
                return None;
            }
            (remove_qualifiers(arguments.split(',').next()?), true)
        }
    };
    let is_pointer = pointer_count == 1;
    let is_byte = matches!(
        &*component_name,
        "void" | "char" | "uchar" | "unsigned char" | "uint8_t" | "std::byte"
    );
    let element_type = find_scalar_type(&component_name).or_else(|| {
        let lane_counts = ["16", "1", "2", "3", "4", "8"];
        lane_counts.iter().find_map(|count| find_scalar_type(component_name.strip_suffix(count)?))
    });
    let is_byte_pointer = is_pointer && is_byte && !is_vector;
    let parsed = ParsedType { is_pointer, element_type, is_byte_pointer };
    (element_type.is_some() || is_byte_pointer).then_some(parsed)
}

/// Also removes punctuation, and the extents of vectors and arrays.
fn remove_qualifiers(type_name: &str) -> String {
    let words = type_name.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
    let is_significant = |word: &&str| {
        let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
        !stem.is_empty() && !QUALIFIERS.contains(&stem)
    };
    words.filter(is_significant).collect::<Vec<_>>().join(" ")
}

fn find_scalar_type(name: &str) -> Option<ScalarType> {
    Some(match name.trim_prefix("atomic_") {
        "bool" | "_Bool" => Bool,
        "char" | "signed char" | "int8_t" => Signed(8),
        "short" | "int16_t" => Signed(16),
        "int" | "int32_t" => Signed(32),
        "long" | "long long" | "int64_t" | "intptr_t" | "ptrdiff_t" => Signed(64),
        "uchar" | "unsigned char" | "uint8_t" => Unsigned(8),
        "ushort" | "unsigned short" | "uint16_t" => Unsigned(16),
        "uint" | "unsigned int" | "uint32_t" => Unsigned(32),
        "ulong" | "unsigned long" | "unsigned long long" | "uint64_t" | "uintptr_t" | "size_t" => {
            Unsigned(64)
        }
        "__hip_fp8_e4m3" | "__hip_fp8_e5m2" | "__hip_fp8_e4m3_fnuz" | "__hip_fp8_e5m2_fnuz" => {
            Float(8)
        }
        "half" | "_Float16" | "__fp16" | "__half" | "c10::Half" | "Eigen::half" => Float(16),
        "__bf16" | "std::bfloat16_t" | "__hip_bfloat16" | "hip_bfloat16" | "c10::BFloat16" => {
            BFloat16
        }
        "float" => Float(32),
        "double" => Float(64),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parse_type_finds_the_element_type() {
        for (type_name, expected) in [
            ("float const* restrict", Some(Float(32))),
            ("double const&", Some(Float(64))),
            ("float (*) [16]", Some(Float(32))),
            ("float AS1*", Some(Float(32))),
            ("uchar16*", Some(Unsigned(8))),
            ("half3", Some(Float(16))),
            ("atomic_uint*", Some(Unsigned(32))),
            ("_Atomic(long)*", Some(Signed(64))),
            ("int __attribute__((ext_vector_type(4)))*", Some(Signed(32))),
            ("__hip_bfloat162*", Some(BFloat16)),
            ("HIP_vector_type<unsigned short, 2u> const*", Some(Unsigned(16))),
            ("std::complex<double>*", Some(Float(64))),
            ("HIP_vector_type<float, 2u>::Index*", None),
            ("Tensor<float>*", None),
            ("Tensor<float*>", None),
            ("user::half*", None),
            ("float**", None),
            ("float (*)()", None),
            ("float Point::*", None),
            ("float32*", None),
            ("long double", None),
            ("", None),
        ] {
            assert_eq!(
                parse_type(type_name).and_then(|candidate| candidate.element_type),
                expected,
                "{type_name}"
            );
        }
    }

    #[test]
    fn only_pointers_to_void_and_to_characters_alias_other_types() {
        let is_byte_pointer =
            |name| parse_type(name).is_some_and(|candidate| candidate.is_byte_pointer);
        assert!(
            ["void const*", "char*", "uchar*", "unsigned char*"].into_iter().all(is_byte_pointer)
        );
        let typed = ["char", "signed char*", "uchar4*", "char __vector(4)*", "void**"];
        assert!(!typed.into_iter().any(is_byte_pointer));
    }

    #[test]
    fn commas_in_templates_and_function_types_do_not_split_parameters() {
        let name = "void (anonymous namespace)::f<int, 2>(A<B<int, 2>, (E)1>*, int (*)(int, int))";
        let expected = ["A<B<int, 2>, (E)1>*", "int (*)(int, int)"];
        assert_eq!(split_parameter_types(name).unwrap(), expected);
        assert_eq!(split_parameter_types("f() [clone .1]").unwrap(), [""; 0]);
        assert_eq!(split_parameter_types("plain"), None);
    }
}
