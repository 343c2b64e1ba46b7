//! `warpline-device`.

mod allocation;
mod driver;

use warpline_benches::Bench;

pub fn run(bench: &Bench) {
    allocation::run(bench);
    if bench.res.device().is_gpu() {
        driver::run(bench);
    }
}
