//! Compares a launch's arguments with the types of the kernel's parameters.

use wavetank_isa::object::{Argument, Parameter, ScalarType, ValueKind};

use super::{ArgumentSpec, argument::ArgumentType};
use crate::{
    Error, Result,
    input::{Input, KernelRef},
    render::text::{escape_control_characters, pluralize},
};

/// The parameters that the user passes: those of the kernel, without Triton's scratch pointers.
pub(crate) struct Signature<'a> {
    input: &'a Input,
    selected: KernelRef<'a>,
    parameters: Vec<Parameter>,
}

impl<'a> Signature<'a> {
    pub fn new(input: &'a Input, selected: KernelRef<'a>) -> Self {
        let parameters = match input.get_triton_metadata(selected) {
            Some(triton) => triton.get_parameters(selected.kernel),
            None => selected.object.read_parameters(selected.kernel),
        };
        Self { input, selected, parameters }
    }

    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    pub fn parameter_count(&self) -> usize {
        self.parameters.len()
    }

    /// What `spec` stands for as argument `index`, if that depends on the parameter.
    pub fn resolve_argument(
        &self,
        index: usize,
        spec: &ArgumentSpec,
    ) -> Result<Option<ArgumentSpec>> {
        let find_declared = || self.selected.kernel.metadata.iter_explicit_args().nth(index);
        match spec {
            ArgumentSpec::Number(text) => {
                let resolved = self.resolve_number(index, find_declared(), text);
                resolved
                    .map(Some)
                    .map_err(|cause| self.reject(format!("argument {index}: {cause}")))
            }
            ArgumentSpec::Host(host)
                if find_declared()
                    .is_some_and(|declared| declared.value_kind == ValueKind::ByValue) =>
            {
                Ok(host.read_structure()?.map(ArgumentSpec::Bytes))
            }
            _ => Ok(None),
        }
    }

    /// If the parameter's type is unknown, the number keeps its kind and takes the parameter's size.
    fn resolve_number(
        &self,
        index: usize,
        declared: Option<&Argument>,
        text: &str,
    ) -> std::result::Result<ArgumentSpec, String> {
        if declared.is_some_and(|declared| declared.value_kind != ValueKind::ByValue) {
            return Err(format!("expected a pointer, got the number {text}"));
        }
        let bits = declared.map_or(32, |declared| declared.size.saturating_mul(8));
        let scalar_type = match (self.resolve_parameter(index).element_type, text.parse::<i128>()) {
            (Some(ScalarType::Bool), _) => ScalarType::Unsigned(8),
            (Some(scalar_type), _) => scalar_type,
            (None, Ok(..0)) => ScalarType::Signed(bits),
            (None, Ok(_)) => ScalarType::Unsigned(bits),
            (None, Err(_)) => ScalarType::Float(bits),
        };
        match scalar_type {
            ScalarType::BFloat16
            | ScalarType::Float(16 | 32 | 64)
            | ScalarType::Signed(8 | 16 | 32 | 64)
            | ScalarType::Unsigned(8 | 16 | 32 | 64) => format!("{scalar_type}:{text}").parse(),
            _ => Err(format!("the number {text} cannot fill a parameter of {bits} bits")),
        }
    }

    /// Checks each argument's type. The launch itself reports a mismatch in their count.
    pub fn check_arguments(&self, arguments: &[ArgumentType]) -> Result {
        let declared_count = self.selected.kernel.metadata.iter_explicit_args().count();
        // Hand-written assembly may declare no arguments.
        if declared_count > 0 && ![declared_count, self.parameters.len()].contains(&arguments.len())
        {
            return Ok(());
        }
        (0..).zip(arguments).try_for_each(|(index, argument)| self.check_argument(index, argument))
    }

    pub fn check_argument(&self, index: usize, argument: &ArgumentType) -> Result {
        if matches!(argument, ArgumentType::Untyped) {
            return Ok(());
        }
        let parameter = self.resolve_parameter(index);
        let declared = self.selected.kernel.metadata.iter_explicit_args().nth(index);
        let is_pointer = declared.is_some_and(|declared| declared.value_kind != ValueKind::ByValue);
        let expected = parameter.element_type;
        let accepts = |actual| expected.is_none_or(|expected| is_compatible(expected, actual));
        let provided = match *argument {
            ArgumentType::Untyped => return Ok(()),
            ArgumentType::Text { format, ref path } => {
                let takes_characters =
                    expected.is_some_and(|expected| get_integer_bits(expected) == Some(8));
                return takes_characters.ok_or_else(|| format.reject(path));
            }
            // Kernels build floats in unsigned integers, as for a compare-and-swap.
            ArgumentType::HostArray(ScalarType::Float(bits))
                if is_pointer && expected == Some(ScalarType::Unsigned(bits)) =>
            {
                return Ok(());
            }
            ArgumentType::HostArray(element_type) => {
                return self
                    .check_argument(index, &ArgumentType::Buffer { element_type, path: None });
            }
            ArgumentType::Scalar(actual) => {
                let is_accepted =
                    if is_pointer { get_integer_bits(actual).is_some() } else { accepts(actual) };
                if is_accepted {
                    return Ok(());
                }
                format!("a scalar of type {actual}")
            }
            ArgumentType::Buffer { element_type, ref path } => {
                // NumPy has no bfloat16, so such arrays are often saved as 16-bit integers.
                let holds_bfloat_bits = path.is_some()
                    && expected == Some(ScalarType::BFloat16)
                    && get_integer_bits(element_type) == Some(16);
                let is_accepted = holds_bfloat_bits || accepts(element_type);
                if expected.is_none() || parameter.is_byte_pointer || is_pointer && is_accepted {
                    return Ok(());
                }
                let origin = path.as_ref().map_or_default(|path| {
                    let name = format_numpy_name(element_type);
                    format!(
                        " ({} holds {name})",
                        escape_control_characters(&path.to_string_lossy())
                    )
                });
                format!("a buffer of {element_type}{origin}")
            }
        };
        let type_name =
            escape_control_characters(parameter.type_name.as_deref().unwrap_or("pointer"));
        let meaning = expected.map_or_default(|expected| match is_pointer {
            true => format!(" (a buffer of {expected})"),
            false => format!(" ({expected})"),
        });
        Err(self.reject(format!(
            "argument {index} has type {type_name}{meaning}, but the launch gives {provided}\n\
             Convert it, or pass its bits unchanged as a raw file, a u8 array or bytes:HEX"
        )))
    }

    /// An error about the launch, followed by the parameters and the `--arg` that each takes.
    pub fn reject(&self, message: String) -> Error {
        let kernel = self.selected.kernel;
        let describe = |(index, declared): (usize, &Argument)| {
            let parameter = self.resolve_parameter(index);
            let words = [&parameter.type_name, &parameter.name].into_iter().flatten();
            let declaration =
                words.map(|word| escape_control_characters(word)).collect::<Vec<_>>().join(" ");
            let separator = if declaration.is_empty() { "" } else { ": " };
            format!("\n  {index}  {declaration}{separator}{}", suggest_spec(declared, &parameter))
        };
        let declared = kernel.metadata.iter_explicit_args().take(self.parameters.len());
        let list: String = declared.enumerate().map(describe).collect();
        let name = escape_control_characters(&kernel.demangled_name()).into_owned();
        let heading = if list.is_empty() { "declares no arguments" } else { "takes:" };
        Error::Usage(format!("{message}\n{name} {heading}{list}"))
    }

    /// A type that the code object lacks costs a second build of the source, so it is read on demand.
    fn resolve_parameter(&self, index: usize) -> Parameter {
        let Some(mut parameter) = self.parameters.get(index).cloned() else {
            return Parameter::default();
        };
        if !parameter.is_resolved()
            && let Some(declared) = self.input.find_source_parameter(self.selected.kernel, index)
        {
            parameter.complete_from(declared);
        }
        parameter
    }
}

fn get_integer_bits(scalar_type: ScalarType) -> Option<u32> {
    match scalar_type {
        ScalarType::Bool => Some(8),
        ScalarType::Signed(bits) | ScalarType::Unsigned(bits) => Some(bits),
        ScalarType::Float(_) | ScalarType::BFloat16 => None,
    }
}

fn is_compatible(expected: ScalarType, actual: ScalarType) -> bool {
    match (get_integer_bits(expected), get_integer_bits(actual)) {
        (Some(expected_bits), Some(actual_bits)) => expected_bits == actual_bits,
        // OpenCL C has no bfloat16 and no 8-bit floats, and `--arg` has no 8-bit floats.
        (Some(16), None) => actual == ScalarType::BFloat16,
        (Some(8), None) => actual == ScalarType::Float(8),
        (None, Some(8)) => expected == ScalarType::Float(8),
        _ => expected == actual,
    }
}

fn format_numpy_name(element_type: ScalarType) -> String {
    match element_type {
        ScalarType::Bool => "bool".into(),
        ScalarType::Signed(bits) => format!("int{bits}"),
        ScalarType::Unsigned(bits) => format!("uint{bits}"),
        ScalarType::Float(bits) => format!("float{bits}"),
        ScalarType::BFloat16 => "V2".into(),
    }
}

/// The form of `--arg` that a parameter takes.
fn suggest_spec(declared: &Argument, parameter: &Parameter) -> String {
    let (spec_type, bits) = match parameter.element_type {
        Some(ScalarType::Bool | ScalarType::Float(8)) => (Some(ScalarType::Unsigned(8)), 8),
        element_type @ Some(ScalarType::BFloat16) => (element_type, 16),
        element_type @ Some(
            ScalarType::Signed(bits) | ScalarType::Unsigned(bits) | ScalarType::Float(bits),
        ) => (element_type, bits),
        None => (None, declared.size.saturating_mul(8)),
    };
    match declared.value_kind {
        ValueKind::GlobalBuffer => {
            let element_type = spec_type.unwrap_or(ScalarType::Float(32));
            format!("a buffer, such as {element_type}x1024 or @in.npy")
        }
        ValueKind::DynamicSharedPointer => "local memory, such as local:1024".into(),
        ValueKind::ByValue
            if matches!(declared.size, 1 | 2 | 4 | 8) && bits == 8 * declared.size =>
        {
            let scalar_type = spec_type.unwrap_or(ScalarType::Unsigned(bits));
            format!("{}, such as {scalar_type}:1", pluralize(declared.size, "byte"))
        }
        ValueKind::ByValue => format!("{} bytes, as bytes:HEX", declared.size),
        kind => format!("{kind:?}").to_lowercase(),
    }
}
