//! Snapshots of the built-in workloads, with assertions that derive the key counts analytically.

mod counts;
mod custom_kernel;
mod cycles;
mod html;
mod lessons;
mod listings;
mod reports;
mod summaries;
mod support;

/// Each target, with its wave size.
const TARGETS: [(&str, u64); 6] = [
    ("gfx900", 64),
    ("gfx90a", 64),
    ("gfx942", 64),
    ("gfx1030", 32),
    ("gfx1100", 32),
    ("gfx1201", 32),
];
