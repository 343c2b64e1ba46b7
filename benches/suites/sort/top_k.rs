//! The smallest k of each row: the peers' shapes, short rows, and awkward keys.

use std::cell::LazyCell;

use rayon::prelude::*;
use warpline_benches::Bench;
use warpline_sort::{Buffer, TopKParams, top_k_into};

use crate::random::{random, unit};

/// The usual number of rows, their length, and k.
type Shape = (usize, usize, usize);

const TORCH_SHAPES: [Shape; 4] =
    [(10_000, 10_000, 10), (1000, 100_000, 100), (100, 1_000_000, 1000), (1, 1 << 27, 100)];
const MORE_SHAPES: [Shape; 4] = [(1, 1 << 27, 10_000), (1, 1 << 20, 100), (100_000, 1000, 10), (100_000, 128, 10)];

pub fn run(bench: &Bench) {
    select(bench, "f32", &[TORCH_SHAPES, MORE_SHAPES].concat(), |len| random(len, unit));
    select(bench, "falling f32", &TORCH_SHAPES, |len| (0..len).into_par_iter().map(|i| -(i as f32)).collect());
    select(bench, "16 distinct f32", &TORCH_SHAPES, |len| random(len, |word| (word % 16) as f32));
}

fn select(bench: &Bench, keys_name: &str, shapes: &[Shape], make: impl FnOnce(usize) -> Vec<f32>) {
    let scaled = |&(rows, row_len, k): &Shape| match rows {
        1 => (1, bench.len(row_len).max(k), format!("top {k} of a column of {keys_name}"), k),
        _ => (bench.len(rows), row_len, format!("top {k} of rows of {row_len} {keys_name}"), k),
    };
    let most = shapes.iter().map(scaled).map(|shape| shape.0 * shape.1).max().unwrap_or(0);
    let (res, host) = (bench.res, LazyCell::new(|| make(most)));
    for (rows, row_len, name, k) in shapes.iter().map(scaled) {
        bench.measure(&name, rows * row_len, |case| {
            if keys_name == "f32" {
                case.job(&[&"top-k", &row_len, &rows, &k]);
            }
            let host = &host[..rows * row_len];
            let (keys, params) = (Buffer::from_host(res, host)?, &TopKParams::smallest(k));
            let (mut best, mut places) = (Buffer::filled(res, rows * k, 0.0)?, Buffer::filled(res, rows * k, 0u32)?);
            case.bytes(size_of_val(host) + 8 * rows * k);
            case.time(|| top_k_into(res, keys.view(), row_len, best.view_mut(), Some(places.view_mut()), params))?;
            let (best, places) = (best.to_vec(res)?, places.to_vec(res)?);
            let rows = (host.par_chunks(row_len), best.par_chunks(k), places.par_chunks(k)).into_par_iter();
            Ok(rows.all(|(row, best, places)| is_smallest(row, best, places)))
        });
    }
}

fn is_smallest(row: &[f32], best: &[f32], places: &[u32]) -> bool {
    let last = (best[best.len() - 1], places[best.len() - 1] as usize);
    let at_most_last = row.par_iter().enumerate().with_min_len(1 << 16).filter(|&(i, &key)| (key, i) <= last);
    let mut expected: Vec<_> = at_most_last.map(|(i, &key)| (key, i as u32)).collect();
    expected.par_sort_by(|a, b| a.partial_cmp(b).expect("no key is NaN"));
    expected.into_iter().eq(best.iter().copied().zip(places.iter().copied()))
}
