//! Rust values as kernel arguments.

use bytemuck::Pod;
use wavetank_tools::{
    Error, Result,
    launch::{ArgumentSpec, ElementType, Fill},
};

/// A number that can be a kernel's argument, or an element of one.
pub trait Element: Pod {
    /// As in `--arg`.
    const TYPE_NAME: &str;
}

/// One argument of a [`Launch`](crate::Launch), from any of these:
///
/// | Value | Argument |
/// |---|---|
/// | a number | a scalar |
/// | `&[T]`, `&[T; N]`, `&Vec<T>` | a buffer with these contents |
/// | `&mut [T]`, `&mut [T; N]`, `&mut Vec<T>` | the same, and the slice receives the results |
/// | `&str` | the syntax of `--arg`, such as `"f16x1024:random"` or `"local:4096"` |
pub struct Argument<'a> {
    pub(crate) spec: Result<ArgumentSpec>,
    pub(crate) contents: Contents<'a>,
}

pub(crate) enum Contents<'a> {
    /// The specification says it all.
    None,
    Input(&'a [u8]),
    InputAndOutput(&'a mut [u8]),
}

fn get_element_type<T: Element>() -> Result<ElementType> {
    T::TYPE_NAME.parse().map_err(Error::usage)
}

/// The contents replace the fill. Zeros would pass for any type, and escape the type check.
fn describe_buffer<T: Element>(values: &[T]) -> Result<ArgumentSpec> {
    let (element_type, count) = (get_element_type::<T>()?, values.len());
    Ok(ArgumentSpec::Filled { element_type, count, fill: Fill::Constant(1) })
}

macro_rules! impl_element {
    ($($type:ident)*) => {$(
        impl Element for $type {
            const TYPE_NAME: &str = stringify!($type);
        }

        impl From<$type> for Argument<'_> {
            fn from(value: $type) -> Self {
                let mut bytes = [0; 8];
                bytes[..size_of::<$type>()].copy_from_slice(&value.to_le_bytes());
                let bits = u64::from_le_bytes(bytes);
                let spec = get_element_type::<$type>()
                    .map(|element_type| ArgumentSpec::Scalar { element_type, bits });
                Self { spec, contents: Contents::None }
            }
        }
    )*};
}
impl_element!(u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);

macro_rules! impl_buffer {
    ($($values:ty $(where $length:ident)?),*) => {$(
        impl<'a, T: Element $(, const $length: usize)?> From<&'a $values> for Argument<'a> {
            fn from(values: &'a $values) -> Self {
                let contents = Contents::Input(bytemuck::cast_slice::<T, u8>(values));
                Self { spec: describe_buffer::<T>(values), contents }
            }
        }

        impl<'a, T: Element $(, const $length: usize)?> From<&'a mut $values> for Argument<'a> {
            fn from(values: &'a mut $values) -> Self {
                let spec = describe_buffer::<T>(values);
                let contents = Contents::InputAndOutput(bytemuck::cast_slice_mut::<T, u8>(values));
                Self { spec, contents }
            }
        }
    )*};
}
impl_buffer!([T], [T; N] where N, Vec<T>);

impl From<&str> for Argument<'_> {
    fn from(text: &str) -> Self {
        let spec =
            text.parse().map_err(|cause| Error::usage(format!("argument {text:?}: {cause}")));
        Self { spec, contents: Contents::None }
    }
}
