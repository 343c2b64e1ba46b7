//! What only a GPU has, and the one suite that every memory resource must pass.

/// A trial for each of these functions, which are given the GPU.
macro_rules! on_a_gpu {
    ($($test:ident),* $(,)?) => {
        vec![$(crate::support::needs_a_gpu(stringify!($test), $test)),*]
    };
}

mod interop;
mod kernels;
mod resources;
mod streams;
#[path = "../support/mod.rs"]
mod support;

use warpline_device::{Buffer, Resources};

/// Queues enough that a stream which fails to wait for this one is likely to overtake it. Keep the result until then.
#[must_use]
fn stall(res: &Resources) -> Buffer<u8> {
    let elsewhere = Resources::new(&warpline_device::Device::open(res.device().choice()).unwrap()).unwrap();
    let mut ballast = Buffer::filled(&elsewhere, 4 << 20, 0u8).unwrap();
    (1..40).for_each(|value| ballast.view_mut().fill(res, value).unwrap());
    ballast
}

#[track_caller]
fn assert_all(res: &Resources, buffer: &Buffer<u32>, value: u32) {
    assert_eq!(buffer.to_vec(res).unwrap().into_iter().find(|&found| found != value), None, "expected {value}");
}

fn main() {
    let trials = [resources::trials(), streams::trials(), kernels::trials(), interop::trials()];
    support::run(trials.into_iter().flatten().collect());
}
