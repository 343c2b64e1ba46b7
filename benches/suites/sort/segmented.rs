//! Stable sorts of pairs in segments: CUB's nine workloads, lengths that are mostly padding, and awkward keys.

use std::cell::LazyCell;

use rayon::prelude::*;
use warpline_benches::{Bench, Case, Outcome};
use warpline_sort::{Buffer, Element, Offsets, Resources, SortParams, segmented_sort_pairs_into};

use crate::random::{mixed, offsets, pareto, random, unit, words};

/// Stands for Pareto lengths, here and in the peer's arguments.
const PARETO: usize = 0;

pub fn run(bench: &Bench) {
    let len = bench.len(1 << 26);
    let lengths = [8, 32, 200, 1000, 10_000, 1_000_000, 1 << 24, PARETO, 33, 4000];
    sorts(bench, "u32", true, &lengths, || words(len));
    sorts(bench, "bits", true, &[5], || random(len, |word| word as u8 & 1));

    let lengths = [200, 1_000_000];
    sorts(bench, "rising u32", false, &lengths, || Vec::from_iter(0..len as u32));
    sorts(bench, "16 distinct u32", false, &lengths, || random(len, |word| mixed(word as usize % 16) as u32));
    sorts(bench, "f32 around 0", false, &lengths, || random(len, |word| unit(word) - unit(word << 24)));
    sorts(bench, "u64", false, &lengths, || random(len, |word| word));
}

fn sorts<K: Element + PartialOrd>(
    bench: &Bench,
    name: &str,
    has_peer: bool,
    lengths: &[usize],
    make: impl FnOnce() -> Vec<K>,
) {
    let (len, keys) = (bench.len(1 << 26), LazyCell::new(make));
    for &length in lengths {
        let lengths = if length == PARETO { "Pareto lengths".to_owned() } else { format!("length {length}") };
        bench.measure(&format!("segments of {name}, {lengths}"), len, |case| {
            if has_peer {
                case.job(&[&"segmented", &len, &name, &length]);
            }
            sort(bench.res, case, &keys, &offsets(len, |at| if length == PARETO { pareto(at) } else { length })?)
        });
    }
}

/// The values are the rows' numbers.
fn sort<K: Element + PartialOrd>(res: &Resources, case: &mut Case, host: &[K], ends: &[i32]) -> Outcome<bool> {
    let (len, params, on_device) = (host.len(), &SortParams::new(), Buffer::from_host(res, ends)?);
    let (keys, rows) = (Buffer::from_host(res, host)?, Buffer::from_host(res, &Vec::from_iter(0..len as u32))?);
    let (mut sorted, mut order) = (Buffer::filled(res, len, K::zeroed())?, Buffer::filled(res, len, u32::MAX)?);
    let offsets = Offsets::new(res, on_device.view())?;
    case.bytes(2 * len * (size_of::<K>() + 4) + size_of_val(ends)).time(|| {
        segmented_sort_pairs_into(res, keys.view(), rows.view(), offsets, sorted.view_mut(), order.view_mut(), params)
    })?;

    let (sorted, order) = (sorted.to_vec(res)?, order.to_vec(res)?);
    let pair = |i: usize| (sorted[i], order[i] as usize);
    Ok(ends.par_windows(2).map(|ends| ends[0] as usize..ends[1] as usize).all(|rows| {
        rows.clone().into_par_iter().with_min_len(1 << 16).all(|i| {
            let (key, row) = pair(i);
            rows.contains(&row) && key == host[row] && (i == rows.start || pair(i - 1) < pair(i))
        })
    }))
}
