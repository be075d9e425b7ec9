//! HIP's structures, enumerators and handles. Fields and constants have their C names, from which
//! `header_tests` generates static assertions for AMD's headers.

#![allow(non_snake_case)]

/// A C expression that must be true with the headers of these major versions.
#[cfg(test)]
pub type Assertion = (std::ops::RangeInclusive<u32>, String);

/// Defines groups of constants, each with the HIP versions that have them and their type.
macro_rules! define_constants {
    ($(HIP $min:literal..=$max:literal: $type:ty { $($name:ident = $value:expr,)* })*) => {
        $($(pub const $name: $type = $value;)*)*

        #[cfg(test)]
        pub fn list_assertions() -> Vec<super::Assertion> {
            vec![$($(($min..=$max, format!("{} == {}", stringify!($name), $name)),)*)*]
        }
    };
}

/// Defines structures, each with the HIP versions that have this layout and its C name.
macro_rules! define_structs {
    ($(
        HIP $min:literal..=$max:literal: $name:ident = $c_name:ident {
            $($field:ident: $type:ty,)*
        }
    )*) => {
        $(
            #[derive(Clone, Copy, bytemuck::Zeroable)]
            #[repr(C)]
            pub struct $name { $(pub $field: $type,)* }
        )*

        #[cfg(test)]
        pub fn list_assertions() -> Vec<super::Assertion> {
            let mut assertions = Vec::new();
            $(
                let c_name = stringify!($c_name);
                assertions.push(($min..=$max, format!("sizeof({c_name}) == {}", size_of::<$name>())));
                $(
                    let field = stringify!($field).trim_start_matches("r#");
                    let (offset, size) = (std::mem::offset_of!($name, $field), size_of::<$type>());
                    // A leading underscore marks padding, or a union that the header does not name.
                    if !field.starts_with('_') {
                        assertions.push(($min..=$max, format!(
                            "offsetof({c_name}, {field}) == {offset} && sizeof({c_name}::{field}) == {size}"
                        )));
                    }
                )*
            )*
            assertions
        }
    };
}

pub mod attributes;
pub mod constants;
pub mod error;
mod handle;
pub mod properties;
mod rtc_error;
pub mod structs;
pub mod version;

pub use self::error::{Error, ErrorCode, Status};
pub use self::handle::*;
pub use self::rtc_error::{RtcError, RtcStatus};
