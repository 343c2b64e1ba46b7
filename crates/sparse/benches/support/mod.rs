//! What the benchmarks share.

// Each benchmark uses some of this.
#![allow(dead_code, unused_imports)]

mod matrices;

pub use matrices::HostCsr;
use warpline_device::testing::median_time;
use warpline_sparse::{Resources, Result};

/// Whether the command line names this workload by part of its name, or names none.
pub fn is_chosen(name: &str) -> bool {
    let mut filters = std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).peekable();
    filters.peek().is_none() || filters.any(|filter| name.contains(&filter))
}

/// The median of `runs` runs, in milliseconds.
pub fn time(res: &Resources, runs: usize, mut run: impl FnMut() -> Result<()>) -> Result<f64> {
    Ok(median_time(res, runs, &mut (), |()| Ok(()), |()| run())?.as_secs_f64() * 1e3)
}

/// Prints a line like the peers'. Check the result first.
pub fn report(name: &str, milliseconds: f64) {
    println!("{name:44} {milliseconds:10.3} ms");
}
