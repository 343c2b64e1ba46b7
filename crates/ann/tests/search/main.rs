//! Vector search through the public API, against a plain oracle, on the device in `WARPLINE_DEVICE`.
//!
//! `WARPLINE_TEST_SIZE=small` shrinks every case, for an emulator or a sanitizer. `--ignored` runs those that need a GPU.

mod errors;
mod exact_shapes;
mod exact_values;
mod first_run;
mod graph_recall;
mod graph_shapes;
mod guest;
mod hamming;
mod ivf;
mod kmeans;
mod large;
mod memory;
mod method;
mod progress;
mod properties;
mod rabitq;
mod repeatable;
mod scoring;
mod small_sets;
mod support;
