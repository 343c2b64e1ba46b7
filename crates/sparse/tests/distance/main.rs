//! Distances between sparse rows, and the nearest rows.

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod cases;
mod large;
mod near;
mod nearest;
mod oracle;
mod shapes;
mod support;
