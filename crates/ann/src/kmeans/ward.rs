//! Merging candidate clusters down to the number wanted, by Ward's rule: first those whose union adds least inertia.
//!
//! A pass makes many merges, so that the passes number about the logarithm of the candidates.

use warpline_device::{Buffer, Resources, Result};

use super::Buckets;
use super::assign::{run_in_slices, separation};
use super::means::Means;
use crate::distance::{Nearest, key_id};
use crate::quantize::{CodesView, Encoder};
use crate::vectors::Rows;

/// A cluster's cheapest merge is sought among this many of the nearest.
const NEIGHBOURS: usize = 8;

/// The means of `wanted` clusters of the codes. If there are too few `candidates`, the rest are arbitrary codes.
pub(super) fn merge_down(
    res: &Resources,
    codes: CodesView,
    candidates: &Buckets,
    wanted: usize,
) -> Result<Buffer<f32>> {
    // An empty group has the same offset as the next.
    let mut offsets = candidates.offsets.to_vec(res)?;
    offsets.dedup();
    offsets.resize(offsets.len().max(wanted + 1), codes.len() as u32);
    let mut sizes = Vec::from_iter(offsets.windows(2).map(|ends| f64::from(ends[1] - ends[0])));
    let groups =
        Buckets { offsets: Buffer::from_host(res, &offsets)?, members: candidates.members.view().to_buffer(res)? };
    let mut means = Means::of_codes(codes).run(res, &groups)?;

    let first_count = sizes.len();
    while sizes.len() > wanted {
        let rows = Rows::of_floats(means.view(), codes.encoding.columns(codes.code_bytes));
        let (own, keep) = (Encoder::plain(codes.encoding).encode(res, rows)?, NEIGHBOURS.min(sizes.len() - 1));
        let nearest = Nearest { own_row: Some(0), ..Nearest::new(own.view(), own.view(), keep) };
        let report = || res.report("merging", first_count - sizes.len(), first_count - wanted);
        let (keys, biases) = (run_in_slices(res, nearest, &report)?.to_vec(res)?, own.view().biases.to_vec(res)?);
        let merges = keys.chunks(keep).zip(biases).enumerate().map(|(one, (keys, bias))| {
            let each = keys.iter().map(|&key| {
                let other = key_id(key) as usize;
                let weight = sizes[one] * sizes[other] / (sizes[one] + sizes[other]);
                (weight * f64::from(separation(codes.encoding, key, bias)), [one, other])
            });
            each.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are two clusters")
        });
        let owners = choose_merges(merges.collect(), &sizes, sizes.len() - wanted);
        (means, sizes) = join(res, rows, &sizes, &owners)?;
    }
    Ok(means)
}

/// The cluster that each one joins, or itself, given each one's cheapest merge. It makes from one to `excess` merges.
fn choose_merges(mut merges: Vec<(f64, [usize; 2])>, sizes: &[f64], excess: usize) -> Vec<usize> {
    merges.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut owners, mut gains) = (Vec::from_iter(0..sizes.len()), vec![0.0; sizes.len()]);
    // More than `excess` candidates share their true cluster with another, so none of these joins two true clusters.
    for &(_, [one, other]) in &merges[..excess] {
        let (small, large) = if sizes[one] <= sizes[other] { (one, other) } else { (other, one) };
        // A cost holds only while neither mean has moved far.
        if owners[small] == small && gains[small] == 0.0 && owners[large] == large && gains[large] < sizes[large] {
            owners[small] = large;
            gains[large] += sizes[small];
        }
    }
    owners
}

/// The means and the sizes of the clusters, once each has joined its owner.
fn join(res: &Resources, means: Rows, sizes: &[f64], owners: &[usize]) -> Result<(Buffer<f32>, Vec<f64>)> {
    let mut members = Vec::from_iter(0..sizes.len() as u32);
    members.sort_by_key(|&member| owners[member as usize]);
    let (mut offsets, mut totals, mut weights) = (vec![0], Vec::new(), vec![0.0; sizes.len()]);
    for group in members.chunk_by(|&a, &b| owners[a as usize] == owners[b as usize]) {
        let total: f64 = group.iter().map(|&member| sizes[member as usize]).sum();
        for &member in group {
            weights[member as usize] = sizes[member as usize] * group.len() as f64 / total;
        }
        offsets.push(offsets[totals.len()] + group.len() as u32);
        totals.push(total);
    }
    let groups = Buckets { offsets: Buffer::from_host(res, &offsets)?, members: Buffer::from_host(res, &members)? };
    let weights = Buffer::from_host(res, &weights)?;
    Ok((Means { weights: Some(weights.view()), ..Means::of_rows(means) }.run(res, &groups)?, totals))
}
