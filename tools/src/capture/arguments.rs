//! Copies the arguments of a launch, and writes them in the syntax of `--arg`.

use wavetank_emu::{Argument, ArgumentValue, Function, KernelArguments};
use wavetank_isa::object::{self, Parameter, ScalarType, ValueKind};

/// One argument for each parameter, of which none is a buffer. `None` if packed arguments are too
/// short, so that the launch is invalid.
pub(super) fn copy_arguments(
    function: &Function,
    arguments: KernelArguments,
) -> Option<Vec<Argument>> {
    let metadata = &function.kernel().metadata;
    match arguments {
        KernelArguments::Values(values) => {
            let copy_value = |value: &ArgumentValue| match *value {
                ArgumentValue::Bytes(bytes) => Argument::Value(bytes.into()),
                ArgumentValue::Pointer(pointer) => Argument::value(pointer),
                ArgumentValue::Local(size_bytes) => Argument::Local(size_bytes),
                ArgumentValue::Null => Argument::Null,
            };
            Some(values.iter().map(copy_value).collect())
        }
        // Hand-written assembly may declare no parameters, and then takes any structure.
        KernelArguments::Packed(bytes) if metadata.args.is_empty() && !bytes.is_empty() => {
            Some(vec![Argument::Value(bytes.into())])
        }
        KernelArguments::Packed(bytes) => (metadata.iter_explicit_args())
            .map(|declared| {
                let value = bytes.get(declared.offset as usize..)?.get(..declared.size as usize)?;
                Some(Argument::Value(value.into()))
            })
            .collect(),
    }
}

pub(super) fn format_arguments(function: &Function, arguments: &[Argument]) -> Vec<String> {
    let kernel = function.kernel();
    let parameters = function.module().object().read_parameters(kernel);
    let get_type = |(declared, parameter): (&object::Argument, &Parameter)| {
        (declared.value_kind == ValueKind::GlobalBuffer, parameter.element_type)
    };
    let mut types = kernel.metadata.iter_explicit_args().zip(&parameters).map(get_type);
    let format_argument = |argument: &Argument| match (argument, types.next().unwrap_or_default()) {
        (Argument::Value(bytes), (is_pointer, scalar_type)) => {
            format_scalar(bytes, is_pointer, scalar_type).unwrap_or_else(|| {
                bytes
                    .iter()
                    .fold("bytes:".into(), |text: String, byte| text + &format!("{byte:02x}"))
            })
        }
        (Argument::Local(size_bytes), _) => format!("local:{size_bytes}"),
        _ => "null".into(),
    };
    arguments.iter().map(format_argument).collect()
}

/// `None` unless text gives the same bits again.
fn format_scalar(
    bytes: &[u8],
    is_pointer: bool,
    scalar_type: Option<ScalarType>,
) -> Option<String> {
    if is_pointer {
        return Some(format!("u64:{:#x}", u64::from_le_bytes(bytes.try_into().ok()?)));
    }
    let value = match scalar_type? {
        ScalarType::Signed(32) => i32::from_le_bytes(bytes.try_into().ok()?).to_string(),
        ScalarType::Signed(64) => i64::from_le_bytes(bytes.try_into().ok()?).to_string(),
        ScalarType::Unsigned(32) => u32::from_le_bytes(bytes.try_into().ok()?).to_string(),
        ScalarType::Unsigned(64) => u64::from_le_bytes(bytes.try_into().ok()?).to_string(),
        ScalarType::Float(32) => format!("{:?}", f32::from_le_bytes(bytes.try_into().ok()?)),
        ScalarType::Float(64) => format!("{:?}", f64::from_le_bytes(bytes.try_into().ok()?)),
        _ => return None,
    };
    (value != "NaN").then_some(format!("{}:{value}", scalar_type?))
}
