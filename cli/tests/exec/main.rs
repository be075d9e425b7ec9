//! End-to-end tests of `wavetank exec`.

#![cfg(has_hip_runtime)]

mod captures;
mod command;
mod runtime;
