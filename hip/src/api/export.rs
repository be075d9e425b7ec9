//! The boundary between C and Rust.

use crate::abi::{ErrorCode, RtcError, RtcStatus, Status};
use crate::diagnostics::catch_panic;
use crate::runtime::thread::{record_result, with_thread_state};

/// The result of an exported function's body.
pub trait ReturnValue {
    type Abi;

    /// `result` is an error if the body panicked.
    fn convert_result(result: Status<Self>) -> Self::Abi
    where
        Self: Sized;
}

/// A `hipError_t` that also becomes the thread's last error.
impl ReturnValue for Status {
    type Abi = ErrorCode;

    fn convert_result(result: Status<Self>) -> ErrorCode {
        let status = result.flatten();
        record_result(status);
        status.into()
    }
}

/// A `hiprtcResult`.
impl ReturnValue for RtcStatus {
    type Abi = u32;

    fn convert_result(result: Status<Self>) -> u32 {
        result.unwrap_or(Err(RtcError::Internal)).err().map_or(0, |error| error as u32)
    }
}

/// A result that leaves the last error alone.
pub struct Plain<T>(pub T);

impl<T: bytemuck::Zeroable> ReturnValue for Plain<T> {
    type Abi = T;

    fn convert_result(result: Status<Self>) -> T {
        result.map_or_else(|_| T::zeroed(), |Plain(value)| value)
    }
}

pub fn call_function<R: ReturnValue>(name: &str, body: impl FnOnce() -> R) -> R::Abi {
    R::convert_result(catch_panic(name, body))
}

pub fn call_with_per_thread_stream<T>(function: impl FnOnce() -> T) -> T {
    with_thread_state(|thread| thread.is_null_stream_per_thread = true);
    let result = function();
    with_thread_state(|thread| thread.is_null_stream_per_thread = false);
    result
}

/// Exports each function under its name with the C ABI, and defines `find_export` for the module.
///
/// `#[alias(...)]` lists further names. Trailing parameters that only an alias has are ignored, as
/// the C ABI allows. `#[per_thread(...)]` names the variant for which the null stream is the
/// thread's own.
macro_rules! export_functions {
    ($(
        $(#[doc = $doc:literal])*
        $(#[alias($($alias:ident),+ $(,)?)])?
        $(#[per_thread($per_thread:ident)])?
        fn $name:ident $parameters:tt -> $result:ty $body:block
    )*) => {
        $(
            $(#[doc = $doc])*
            #[unsafe(no_mangle)]
            pub(super) extern "C" fn $name $parameters -> <$result as super::export::ReturnValue>::Abi {
                super::export::call_function::<$result>(stringify!($name), || $body)
            }
            $($(export_variant!($alias $parameters -> $result = $name);)+)?
            $(export_variant!($per_thread $parameters -> $result = $name in call_with_per_thread_stream);)?
        )*

        pub(super) fn find_export(name: &str) -> Option<*const ()> {
            Some(match name {
                $(
                    stringify!($name) $($(| stringify!($alias))+)? => $name as *const (),
                    $(stringify!($per_thread) => $per_thread as *const (),)?
                )*
                _ => return None,
            })
        }
    };
}

macro_rules! export_variant {
    ($variant:ident ($($parameter:ident: $type:ty),* $(,)?) -> $result:ty = $name:ident $(in $wrapper:ident)?) => {
        #[unsafe(no_mangle)]
        extern "C" fn $variant($($parameter: $type),*) -> <$result as super::export::ReturnValue>::Abi {
            let call = || $name($($parameter),*);
            $(let call = || super::export::$wrapper(call);)?
            call()
        }
    };
}
