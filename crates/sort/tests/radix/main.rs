//! The radix sort against the standard library's stable sort, and against arrow-rs.

mod arrow;
#[allow(dead_code)]
#[path = "../common/mod.rs"]
mod common;
mod errors;
mod keys;
mod large;
mod memory;
mod oracle;
mod pairs;
mod prefixes;
mod tables;
