//! Writes the benchmarks' matrices into the folder `WARPLINE_BENCH_MATRICES`, for the peers to read.

mod support;

use support::HostCsr;

fn main() {
    std::thread::scope(|scope| {
        for (scale, seed) in [(22, 1), (22, 2), (16, 1), (18, 1)] {
            scope.spawn(move || HostCsr::rmat(scale, seed));
        }
        for side in [128, 96] {
            scope.spawn(move || HostCsr::stencil(side));
        }
    });
}
