//! Scans, reductions, gathers and scatters against plain loops.

#[path = "../common/mod.rs"]
mod common;
mod gathers;
mod scans;
