//! A small search service: threads answer filtered queries while a writer replaces and deletes rows, and then it restarts.
//!
//! `cargo run --release -p warpline-ann --example service`

use std::error::Error;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use warpline_ann::{
    BuildParams, Device, Index, Matrix, Metric, Resources, Result, SearchParams, Searcher, SearcherParams,
};

const DIM: usize = 16;
const DOCUMENTS: u64 = 5000;
/// A document belongs to the tenant whose number is its label's remainder.
const TENANTS: u64 = 4;

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::from_env()?;
    let res = Resources::new(&device)?;
    let (vectors, labels) = documents(&res, 0..DOCUMENTS, 0)?;
    let index = Arc::new(Index::build_labelled(&res, &vectors, &labels, &BuildParams::new(Metric::Cosine))?);
    let searcher = Searcher::new(&device, &SearcherParams::new())?;

    let closing = AtomicBool::new(false);
    let answered = thread::scope(|scope| {
        let (index, searcher, closing, device) = (&index, &searcher, &closing, &device);
        let serve = |tenant| scope.spawn(move || serve(device, searcher, index, tenant, closing));
        let clients = Vec::from_iter((0..TENANTS).map(serve));
        let written = write(&res, index);
        closing.store(true, Relaxed);
        let answered = clients.into_iter().map(|client| client.join().expect("no client panics"));
        written.and(answered.sum::<Result<u64>>())
    })?;
    println!("answered {answered} queries on {} while the index changed", device.name());

    let folder = tempfile::tempdir()?;
    let path = folder.path().join("documents.index");
    index.compact(&res)?;
    index.save(&res, &path)?;

    let index = Index::open(&res, &path)?;
    let hits = index.search_one(&res, &embed(42, 1), &SearchParams::new(3))?;
    println!("restarted with {} documents; nearest to the new text of 42: {hits:?}", index.len());
    assert_eq!((index.len(), hits[0].id), (4500, 42));
    Ok(())
}

/// Answers one tenant's queries, from its own documents only, and returns how many.
fn serve(device: &Device, searcher: &Searcher, index: &Arc<Index>, tenant: u64, closing: &AtomicBool) -> Result<u64> {
    let own = Vec::from_iter((tenant..DOCUMENTS).step_by(TENANTS as usize));
    // Prepared once, the filter follows its labels through every change.
    let params = SearchParams::new(10).recall(0.95).filter(&index.allow_ids(&Resources::new(device)?, &own)?);
    let mut answered = 0;
    while !closing.load(Relaxed) {
        let hits = searcher.search(index, &embed(answered, 9), &params)?;
        assert!(hits.len() == 10 && hits.iter().all(|hit| hit.id % TENANTS == tenant));
        answered += 1;
    }
    Ok(answered)
}

/// Gives the first thousand documents new text, and deletes the last five hundred, a few at a time.
fn write(res: &Resources, index: &Index) -> Result<()> {
    for round in 0..10 {
        let (vectors, labels) = documents(res, 100 * round..100 * (round + 1), 1)?;
        index.add_labelled(res, &vectors, &labels)?;
        index.delete(res, &Vec::from_iter(DOCUMENTS - 50 * (round + 1)..DOCUMENTS - 50 * round))?;
    }
    Ok(())
}

fn documents(res: &Resources, labels: Range<u64>, revision: u64) -> Result<(Matrix<f32>, Vec<u64>)> {
    let values = Vec::from_iter(labels.clone().flat_map(|label| embed(label, revision)));
    Ok((Matrix::from_host(res, &values, DIM)?, labels.collect()))
}

/// Stands in for an embedding model.
fn embed(label: u64, revision: u64) -> [f32; DIM] {
    let seed = (label * 10 + revision) as f64;
    std::array::from_fn(|column| (seed * (column as f64 + 1.5).sqrt()).sin() as f32)
}
