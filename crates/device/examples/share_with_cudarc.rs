//! Sharing a stream and memory with a cudarc program: `cargo run -p warpline-device --example share_with_cudarc`.
//!
//! It needs a GPU.

use warpline_device::interop::{self, cudarc::driver::CudaContext};
use warpline_device::{Buffer, Device};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Warpline goes first, because cudarc panics if there is no driver.
    let device = Device::cuda(0)?;
    let stream = CudaContext::new(0)?.new_stream()?;
    let res = interop::resources_on(&device, stream.clone())?;

    // Warpline writes into cudarc's slice.
    let mut theirs = stream.clone_htod(&[1u32, 2, 3, 4])?;
    interop::with_view_mut(&res, &mut theirs, |mut view| view.slice_mut(2..).fill(&res, 9))??;

    // cudarc writes into a pooled buffer.
    let mut ours = Buffer::filled(&res, 6, 0u32)?;
    interop::with_cudarc_view_mut(&res, ours.slice_mut(1..5), &stream, |mut to| stream.memcpy_dtod(&theirs, &mut to))??;
    assert_eq!(ours.to_vec(&res)?, [0, 1, 2, 9, 9, 0]);

    // The slice becomes a buffer for good.
    let adopted = interop::buffer_from_cudarc(&res, theirs)?;
    println!("{adopted:?} holds {:?}", adopted.to_vec(&res)?);
    Ok(())
}
