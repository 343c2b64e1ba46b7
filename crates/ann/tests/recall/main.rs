//! The recall that was asked for, on hard data and through every entry point, on the device in `WARPLINE_DEVICE`.
//!
//! `WARPLINE_TEST_SIZE=small` shrinks most cases until they are searched exactly. Those of `least` still search the graph and audit.

mod batches;
mod collections;
mod least;
#[allow(dead_code, reason = "the tests of a service use the rest")]
#[path = "../service/model.rs"]
mod model;
mod properties;
mod rounding;
mod saved;
mod sets;
mod singles;
#[allow(dead_code, unused_imports, reason = "the tests of search use the rest")]
#[path = "../search/support/mod.rs"]
mod support;
