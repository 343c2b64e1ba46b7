//! Columns, scans, reductions, gathers and scatters against plain loops.

mod columns;
#[allow(dead_code)] // The test binaries share it, and each uses a part.
#[path = "../common/mod.rs"]
mod common;
mod counts;
mod folds;
mod gathers;
mod large;
mod memory;
mod model;
mod scans;
