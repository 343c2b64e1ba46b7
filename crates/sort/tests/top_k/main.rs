//! Top-k against a stable sort of each row or segment.

mod cases;
mod check;
#[allow(dead_code)]
#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code)]
#[path = "../segmented/oracle.rs"]
mod oracle;
mod shapes;
