//! The commands that make and change saved indexes.

pub mod add;
pub mod build;
pub mod calibrate;
pub mod delete;
pub mod export;
pub mod file;
pub mod merge;
pub mod stats;
