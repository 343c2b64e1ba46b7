//! What the benchmarks share. The data and the timing are those of `benches/peers/cub.cu`.

// Each benchmark uses some of this.
#![allow(dead_code)]

use rayon::prelude::*;
use warpline_device::testing::median_time;
use warpline_sort::{Resources, Result};

/// Whether the command line names this workload by part of its name, or names none.
pub fn is_chosen(name: &str) -> bool {
    let mut filters = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).peekable();
    filters.peek().is_none() || filters.any(|filter| name.contains(&filter))
}

/// SplitMix64's output number `position`.
pub fn mixed(position: usize) -> u64 {
    let x = (position as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// `len` values, each made from a well-mixed word.
pub fn random<T: Send>(len: usize, value: impl Fn(u64) -> T + Sync) -> Vec<T> {
    (0..len).into_par_iter().map(|position| value(mixed(position))).collect()
}

/// A float in 0..1.
pub fn unit(word: u64) -> f32 {
    (word >> 40) as f32 / (1 << 24) as f32
}

/// The length of a segment, from a Pareto distribution of shape 0.8, cut at four million.
pub fn pareto(segment: usize) -> usize {
    (1.0 - (mixed(segment) >> 11) as f64 / (1u64 << 53) as f64).powf(-1.0 / 0.8).min(4e6) as usize
}

/// The median of 15 runs, in milliseconds. `reset` comes before each, untimed.
pub fn time<S>(
    res: &Resources,
    state: &mut S,
    reset: impl FnMut(&mut S) -> Result<()>,
    run: impl FnMut(&mut S) -> Result<()>,
) -> Result<f64> {
    Ok(median_time(res, 15, state, reset, run)?.as_secs_f64() * 1e3)
}

/// Prints a line like CUB's. Check the result first.
pub fn report(name: &str, len: usize, milliseconds: f64) {
    println!("{name:44} n={len:<10} {milliseconds:9.4} ms {:8.2} G/s", len as f64 / milliseconds / 1e6);
}
