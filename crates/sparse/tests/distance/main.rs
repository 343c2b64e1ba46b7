//! Distances between sparse rows, and the nearest rows.

#[path = "../common/mod.rs"]
mod common;

mod cases;
mod large;
mod near;
mod oracle;
mod shapes;
mod support;
