//! The smallest k of each row: the peers' shapes, awkward keys, and the short rows of a vector search.

use rayon::prelude::*;
use warpline_sort::{Buffer, Element, Resources, Result, TopKOptions, top_k_into};

use crate::support::{is_chosen, random, report, time, unit};

/// Rows, their length and k.
type Shape = (usize, usize, usize);

const SHAPES: [Shape; 4] = [(10_000, 10_000, 10), (1000, 100_000, 100), (100, 1_000_000, 1000), (1, 1 << 27, 100)];
const MORE_SHAPES: [Shape; 4] = [(1, 1 << 27, 10_000), (1, 1 << 20, 100), (1, 1 << 27, 1 << 20), (100_000, 1000, 10)];
const SEARCHES: [Shape; 7] = [
    (100_000, 20, 10),
    (100_000, 128, 10),
    (100_000, 256, 32),
    (10_000, 400, 100),
    (10_000, 2048, 1000),
    (100, 2000, 16),
    (1, 8000, 16),
];

pub fn run(res: &Resources) -> Result<()> {
    select(res, "f32", &[SHAPES, MORE_SHAPES].concat(), true, |len| random(len, unit))?;
    select(res, "falling f32", &SHAPES, true, |len| (0..len).into_par_iter().map(|i| -(i as f32)).collect())?;
    select(res, "equal f32", &SHAPES, true, |len| random(len, |_| 0.5f32))?;
    select(res, "16 values f32", &SHAPES, true, |len| random(len, |word| (word % 16) as f32))?;
    select(res, "u64 alone", &SEARCHES, false, |len| random(len, |word| word))
}

fn select<K: Element + PartialOrd>(
    res: &Resources,
    keys_name: &str,
    shapes: &[Shape],
    has_positions: bool,
    make_keys: impl Fn(usize) -> Vec<K>,
) -> Result<()> {
    let name = |&(rows, row_len, k): &Shape| format!("top-k {keys_name} {rows} x {row_len}, k {k}");
    let shapes = Vec::from_iter(shapes.iter().filter(|shape| is_chosen(&name(shape))));
    let host = make_keys(shapes.iter().map(|shape| shape.0 * shape.1).max().unwrap_or(0));
    let keys = Buffer::from_host(res, &host)?;
    for shape @ &(rows, row_len, k) in shapes {
        let (keys, options) = (keys.slice(..rows * row_len), TopKOptions::smallest(k));
        let mut out = (Buffer::filled(res, rows * k, K::zeroed())?, Buffer::filled(res, rows * k, 0)?);
        let run = |(best, positions): &mut (Buffer<K>, Buffer<u32>)| {
            top_k_into(res, keys, row_len, best.view_mut(), has_positions.then(|| positions.view_mut()), &options)
        };
        let milliseconds = time(res, &mut out, |_| Ok(()), run)?;
        let (best, positions) = (out.0.to_vec(res)?, out.1.to_vec(res)?);
        let is_right = (host.par_chunks(row_len), best.par_chunks(k), positions.par_chunks(k))
            .into_par_iter()
            .all(|(row, best, positions)| is_smallest(row, best, has_positions.then_some(positions)));
        assert!(is_right, "{} is wrong", name(shape));
        report(&name(shape), rows * row_len, milliseconds);
    }
    Ok(())
}

/// Without positions, the keys must all differ.
fn is_smallest<K: Element + PartialOrd>(row: &[K], best: &[K], positions: Option<&[u32]>) -> bool {
    let last = (best[best.len() - 1], positions.map_or(usize::MAX, |positions| positions[best.len() - 1] as usize));
    let at_most_last = row.par_iter().enumerate().with_min_len(1 << 16).filter(|&(i, &key)| (key, i) <= last);
    let mut expected: Vec<_> = at_most_last.map(|(i, &key)| (key, i as u32)).collect();
    expected.par_sort_by(|a, b| a.partial_cmp(b).expect("no key is NaN"));
    expected.iter().map(|pair| &pair.0).eq(best)
        && positions.is_none_or(|positions| expected.iter().map(|pair| &pair.1).eq(positions))
}
