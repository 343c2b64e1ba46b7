//! Gathers, scatters and binary searches, with their checks of the indices.

use rayon::prelude::*;
use warpline_benches::Bench;
use warpline_sort::{Buffer, OutOfRange, SortParams, gather_into, lower_bounds_into, scatter_into};

use super::time_map;
use crate::random::{random, words};

/// Its multiples visit every row of any shorter column.
const PRIME: usize = 2_654_435_761;

pub fn run(bench: &Bench) {
    let (res, len) = (bench.res, bench.len(1 << 26).min(PRIME - 1));
    for (order, step) in [("reversed", len - 1), ("scattered", PRIME)] {
        let indices = || -> Vec<u32> { (0..len).into_par_iter().map(|i| (i * step % len) as u32).collect() };
        for is_gather in [true, false] {
            bench.measure(&format!("{} u32, {order}", if is_gather { "gather" } else { "scatter" }), len, |case| {
                let (host, indices) = (words(len), indices());
                let on_device = Buffer::from_host(res, &indices)?;
                let found = time_map(res, case, &host, |words, out| match is_gather {
                    true => gather_into(res, words, on_device.view(), out),
                    false => scatter_into(res, words, on_device.view(), out, OutOfRange::Error),
                })?;
                case.bytes(12 * len);
                let (in_turn, indexed) = if is_gather { (found, host) } else { (host, found) };
                Ok(in_turn.par_iter().zip(indices).all(|(&word, index)| word == indexed[index as usize]))
            });
        }
    }
    bench.measure("lower bounds in 2^20 u32", len, |case| {
        let (host, mut keys) = (words(len), random(1 << 20, |word| (word >> 32) as u32));
        keys.par_sort_unstable();
        let (sorted, params) = (Buffer::from_host(res, &keys)?, &SortParams::new());
        let bounds: Vec<u32> =
            time_map(res, case, &host, |words, out| lower_bounds_into(res, &sorted, words, out, params))?;
        Ok(bounds.par_iter().zip(host).all(|(&bound, word)| bound as usize == keys.partition_point(|&key| key < word)))
    });
}
