//! Finding the buffers that a program still holds: `cargo run -p warpline-device --example leak_report`.

use std::sync::Arc;

use warpline_device::memory::Tracked;
use warpline_device::{Buffer, Device, Resources, Result};

/// Keeps a buffer for every odd request, and never lets one go.
fn serve(res: &Resources, request: usize, cache: &mut Vec<Buffer<f32>>) -> Result<()> {
    let scratch = Buffer::filled(res, 1000, 0.0)?;
    if request % 2 == 1 {
        cache.push(scratch.slice(..100 * request).to_buffer(res)?);
    }
    Ok(())
}

fn main() -> Result<()> {
    let device = Device::from_env()?;
    let memory = Arc::new(Tracked::new(device.memory()));
    let res = Resources::new(&device.with_memory(memory.clone()))?;

    let mut cache = Vec::new();
    (0..6).try_for_each(|request| serve(&res, request, &mut cache))?;

    let live = memory.live();
    println!("{} buffers are still live:", live.len());
    live.iter().for_each(|block| println!("  {block}"));
    assert!(live.iter().map(|block| block.bytes()).eq([400, 1200, 2000]));
    Ok(())
}
