//! Products, `dot` and `axpy`.

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod dense;
mod memory;
mod oracle;
mod sparse;
mod vectors;
