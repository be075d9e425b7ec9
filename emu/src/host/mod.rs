//! Facilities of the host machine. Nothing here depends on the guest.

pub mod lanes;
mod pages;
pub mod prefetch;
mod raw_pages;
mod simd_level;
pub mod thread_pool;

pub use pages::{HUGE_PAGE_BYTES, Pages};
pub use raw_pages::RawPages;
pub use simd_level::SimdLevel;
pub(crate) use simd_level::{SimdUnit, with_simd};
