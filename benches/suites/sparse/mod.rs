//! `warpline-sparse`, in f32 with 32-bit indices. A size is a number of rows.

mod algebra;
mod distance;
mod documents;
mod host;
mod matrices;
mod multiply;

use warpline_benches::Bench;

pub use distance::neighbors;

pub fn run(bench: &Bench) {
    [algebra::run, multiply::run, distance::run].into_iter().for_each(|run| run(bench));
}
