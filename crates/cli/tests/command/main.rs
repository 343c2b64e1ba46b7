//! Runs the `warpline` binary on small files, on the device in `WARPLINE_DEVICE`.

mod bad_input;
mod index;
mod info;
mod kernels;
mod neighbors;
mod reading;
mod sandbox;
mod search;
mod sort;
mod sparse;
mod tables;
