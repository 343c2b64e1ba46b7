//! Compaction and expressions.
//!
//! Each shape of expression is a kernel to compile, so the tests share a few, and pack many operators into each.

mod bad_input;
#[path = "../common/mod.rs"]
mod common;
mod compiling;
mod founding;
mod large;
mod memory;
mod nulls;
mod numbers;
mod rows;
mod support;
mod unique;
