//! A HIP runtime that runs kernels in the wavetank emulator. It exports the C functions of
//! `libamdhip64`, for programs built with HIP 5, 6 or 7.
//!
//! A module uses only those above it:
//!
//! | Module | Responsibility |
//! |---|---|
//! | `audit` | Redirects the dynamic linker to this library |
//! | `ffi` | Access to the program's memory and to the C library |
//! | `abi` | HIP's structures, enumerators and handles |
//! | `diagnostics` | Messages for `wavetank exec` |
//! | `runtime` | Allocations, modules, streams, events and graphs |
//! | `api` | The exported functions |

#![cfg(target_os = "linux")]
#![allow(non_upper_case_globals, reason = "constants have their C names")]

mod abi;
mod api;
pub mod audit;
mod diagnostics;
mod ffi;
#[cfg(test)]
mod header_tests;
mod runtime;
