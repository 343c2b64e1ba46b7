//! Segmented sorts against the standard library's stable sort and arrow-rs.

mod cases;
mod check;
#[allow(dead_code)]
#[path = "../common/mod.rs"]
mod common;
mod large;
mod lengths;
mod lists;
mod memory;
mod offsets;
mod oracle;
