//! The public k-means, from the rows to their labels.

use std::cmp::Reverse;
use std::collections::HashSet;

use warpline_device::{Buffer, Error, Matrix, Resources, Result};

use super::lloyd::{Settled, settle};
use super::params::check_shape;
use super::{Centres, Clustering, KMeansParams};
use crate::distance::{distance_of, key_id, key_rank};
use crate::quantize::{Encoding, TrainingSample};
use crate::vectors::{Extremes, Rows, SHORTEST, squared_length, statistics};
use crate::{AnyMatrix, Metric};

/// Clusters the rows of a [`Matrix`] or an [`AnyMatrix`] by k-means.
///
/// Each label is exactly the nearest centre, and no cluster is empty unless there are fewer distinct rows than clusters.
/// The same vectors and parameters give the same bits on one device model. It reports progress, and can be cancelled.
///
/// ```
/// # use warpline_ann::*;
/// # let res = Resources::new(&Device::auto()?)?;
/// let vectors = Matrix::from_host(&res, &[0.0f32, 2.0, 10.0, 12.0], 1)?;
/// let found = kmeans(&res, &vectors, &KMeansParams::new(2).seed(7))?;
/// let labels = found.labels.to_vec(&res)?;
/// assert!(labels[0] == labels[1] && labels[1] != labels[2] && found.inertia == 4.0);
///
/// let new_rows = Matrix::from_host(&res, &[9.0f32], 1)?;
/// assert_eq!(found.centres.predict(&res, &new_rows)?.labels.to_vec(&res)?, [labels[2]]);
/// # Ok::<(), Error>(())
/// ```
pub fn kmeans(res: &Resources, vectors: &(impl Clone + Into<AnyMatrix>), params: &KMeansParams) -> Result<Clustering> {
    fit(res, vectors.clone().into().0.rows(), params)
}

pub(super) fn fit(res: &Resources, rows: Rows, params: &KMeansParams) -> Result<Clustering> {
    let (metric, clusters) = (params.metric, params.clusters);
    let _span = tracing::debug_span!("kmeans", rows = rows.len(), clusters).entered();
    params.check()?;
    check_shape("vectors", rows.len(), rows.dim)?;
    if clusters > rows.len() {
        let problem = format!("must be at most the number of rows, {}, not {clusters}", rows.len());
        return Err(Error::invalid("clusters", problem));
    }
    if let Some(start) = &params.start {
        Centres::new(res, start, metric)?.check_dim(rows.dim)?;
    }
    let (statistics, sample) = (statistics(res, rows)?, TrainingSample::take(res, rows)?);
    Extremes::default().check_against(metric, statistics.extremes, sample.typical_distance().powi(2) < SHORTEST)?;

    let zero = statistics.extremes.zero.filter(|_| metric == Metric::Cosine);
    let directed = zero.map(|zero| rows_unlike(res, &statistics.hashes, zero)).transpose()?;
    let counted = directed.as_ref().map_or(rows, |ids| rows.select(ids.view()));
    if counted.len() == 0 {
        return Err(Error::invalid("vectors", "are all zero, so they have no direction; use the metric l2"));
    }
    let as_centres = |mut values: Vec<f32>| {
        values.chunks_mut(rows.dim).filter(|_| metric == Metric::Cosine).for_each(normalise);
        values
    };
    let run_rounds = |params: &KMeansParams| -> Result<_> {
        let Settled { means, rounds } = match settle(res, counted, &sample, Encoding::Fp16, params)? {
            Some(settled) => settled,
            None => settle(res, counted, &sample, Encoding::Fp32, params)?.expect("fp32 always suffices"),
        };
        Ok((as_centres(means), rounds))
    };

    let (mut values, mut rounds) = run_rounds(params)?;
    loop {
        let centres = Centres { matrix: Matrix::from_host(res, &values, rows.dim)?, metric };
        let keys = centres.nearest(res, rows)?;
        let moves = refills(res, &keys, params, &statistics.hashes, zero)?;
        if moves.is_empty() {
            return Clustering::new(res, centres, &keys, rounds);
        }
        let taken = rows.gather(res, &Vec::from_iter(moves.iter().map(|&(_, row)| row)))?.to_vec(res)?;
        for (&(cluster, _), row) in moves.iter().zip(as_centres(taken).chunks(rows.dim)) {
            values[cluster * rows.dim..][..rows.dim].copy_from_slice(row);
        }
        if rounds < params.max_rounds {
            let start = Matrix::from_host(res, &values, rows.dim)?;
            let (moved, more) = run_rounds(&params.clone().start(&start).max_rounds(params.max_rounds - rounds))?;
            (values, rounds) = (moved, rounds + more);
        }
    }
}

/// The rows that differ from `row`.
fn rows_unlike(res: &Resources, hashes: &Buffer<u64>, row: usize) -> Result<Buffer<u32>> {
    let hashes = hashes.to_vec(res)?;
    Buffer::from_host(res, &Vec::from_iter((0..hashes.len() as u32).filter(|&at| hashes[at as usize] != hashes[row])))
}

fn normalise(row: &mut [f32]) {
    let length = squared_length(row).sqrt();
    if length > 0.0 {
        row.iter_mut().for_each(|value| *value = (f64::from(*value) / length) as f32);
    }
}

/// Pairs the empty clusters with distinct rows that lie farthest from their centres, other than those like `zero`.
/// Each such move lowers the inertia, so they come to an end.
fn refills(
    res: &Resources,
    keys: &[u64],
    params: &KMeansParams,
    hashes: &Buffer<u64>,
    zero: Option<usize>,
) -> Result<Vec<(usize, u32)>> {
    let mut is_used = vec![false; params.clusters];
    keys.iter().for_each(|&key| is_used[key_id(key) as usize] = true);
    if is_used.iter().all(|&is_used| is_used) {
        return Ok(Vec::new());
    }
    let rank = |row: u32| key_rank(keys[row as usize]);
    let mut far =
        Vec::from_iter((0..keys.len() as u32).filter(|&row| distance_of(rank(row)) > params.metric.resolution()));
    far.sort_by_key(|&row| Reverse(rank(row)));
    let hashes = hashes.to_vec(res)?;
    let mut seen = HashSet::<u64>::from_iter(zero.map(|row| hashes[row]));
    let distinct = far.into_iter().filter(|&row| seen.insert(hashes[row as usize]));
    Ok((0..params.clusters).filter(|&cluster| !is_used[cluster]).zip(distinct).collect())
}
