//! A collection's neighbours and groups, against all its distances, on the device in `WARPLINE_DEVICE`.

mod allowed;
mod groups;
mod names;
mod nearest;
mod plain;
#[allow(dead_code, unused_imports, reason = "the tests of search use the rest")]
#[path = "../search/support/mod.rs"]
mod support;
mod within;
