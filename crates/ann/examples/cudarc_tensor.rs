//! Searching the tensors of another cudarc user, such as candle, with no copy in either direction. It needs a GPU.
//!
//! `cargo run --release -p warpline-ann --example cudarc_tensor`

use std::error::Error;
use std::sync::Arc;

use warpline_ann::warpline_device::interop::{self, cudarc::driver::CudaContext};
use warpline_ann::{BuildParams, Device, Index, Metric, Resources, SearchParams};

const ROWS: usize = 100;
const DIM: usize = 8;

fn main() -> Result<(), Box<dyn Error>> {
    // Warpline goes first, because cudarc panics if there is no driver.
    let res = Resources::new(&Device::cuda(0)?)?;

    // The other library makes its embeddings on a stream of its own. candle uses this one.
    let stream = CudaContext::new(0)?.per_thread_stream();
    let values = Vec::from_iter((0..ROWS * DIM).map(|at| at as f32));
    let embeddings = Arc::new(stream.clone_htod(&values)?);
    let queries = Arc::new(stream.clone_htod(&values[7 * DIM..9 * DIM])?);

    // The index reads the embeddings where they are, and keeps them alive.
    let vectors = interop::matrix_from_cudarc(&res, embeddings.clone(), DIM)?;
    let index = Index::build(&res, &vectors, &BuildParams::new(Metric::L2))?;
    let hits = index.search(&res, &interop::matrix_from_cudarc(&res, queries, DIM)?, &SearchParams::new(1))?;

    // The other library reads the hits where they are too.
    let (ids, _distances) = hits.into_buffers();
    let nearest = interop::with_cudarc_view(&res, ids.view(), &stream, |ids| stream.clone_dtoh(&ids))??;
    stream.synchronize()?;
    assert_eq!(nearest, [7, 8]);
    println!("the nearest rows are {nearest:?}");
    Ok(())
}
