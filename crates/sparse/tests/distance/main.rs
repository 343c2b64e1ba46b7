//! Distances between sparse rows, the nearest rows, and those within a distance.

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod cases;
mod groups;
mod large;
mod near;
mod nearest;
mod oracle;
mod shapes;
mod support;
mod within;
