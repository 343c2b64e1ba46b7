//! The radix sort: CUB's workloads, and keys that are far from random.

use std::fmt::Display;
use std::time::Instant;

use rayon::prelude::*;
use warpline_benches::{Bench, Case, Outcome};
use warpline_sort::{Buffer, Element, Plain, Resources, Result, SortParams};
use warpline_sort::{sort_keys, sort_keys_into, sort_order_into, sort_pairs, sort_pairs_into};

use super::time_map;
use crate::random::{mixed, random, unit, words};

pub fn run(bench: &Bench) {
    let most = bench.len(1 << 28);
    for len in lengths(&[12, 16, 20, 24], most) {
        keys(bench, "u32", len, &[&"sort-keys", &len, &"u32", &32], words);
    }
    let len = bench.len(1 << 27);
    for len in lengths(&[16, 20, 24], len) {
        keys(bench, "u64", len, &[&"sort-keys", &len, &"u64", &64], |len| random(len, |word| word));
    }
    keys(bench, "u64 below 2^24", len, &[&"sort-keys", &len, &"u64", &24], |len| random(len, |word| word % (1 << 24)));
    let shapes: [(_, fn(_) -> _); 4] = [
        ("skewed", |word: u64| word >> (word % 64)),
        ("1000 distinct", |word| mixed(word as usize % 1000)),
        ("one key in 4096 is zero", |word| if word % 4096 == 0 { 0 } else { word }),
        ("one key in 16 is in a cluster", |word| match word % 16 {
            0 => mixed(word as usize >> 49) << 32 | mixed(word as usize) >> 32,
            _ => word,
        }),
    ];
    for (shape, key) in shapes {
        keys(bench, &format!("u64 by shape: {shape}"), len, &[], |len| random(len, key));
    }
    keys(bench, "f64", len, &[], |len| random(len, |word| (word >> 11) as f64 / 2f64.powi(53) - 0.5));
    bench.measure("order of u64", len, |case| order(bench, case, &random(len, |word| word)));
    keys(bench, "f32", len, &[], |len| random(len, |word| unit(word) - 0.5));
    bench.measure("pairs u32", len, |case| pairs(bench, case, len));
    bench.measure("order of u32", len, |case| order(bench, case, &words(len)));

    let len = bench.len(1 << 26);
    let rising = move |i: usize| ((((i as u128) << 32) + u128::from(mixed(i) >> 32)) / len as u128) as u32;
    keys(bench, "by shape: random", len, &[], words);
    keys(bench, "by shape: sorted", len, &[], |len| (0..len).into_par_iter().map(rising).collect());
    keys(bench, "by shape: reversed", len, &[], |len| (0..len).into_par_iter().rev().map(rising).collect());
    for values in [1, 2, 16, 1000] {
        let few = |len| random(len, |word| mixed(word as usize % values) as u32);
        keys(bench, &format!("by shape: {values} distinct"), len, &[], few);
    }
    if !bench.res.device().is_gpu() {
        bench.measure("keys u32 in place", most, |case| beside_rayon(bench.res, case, &words(most)));
        let len = bench.len(1 << 22);
        bench.measure("keys u64 on one thread, random", len, |case| beside_std(bench, case, &random(len, |word| word)));
        bench.measure("keys u64 on one thread, sorted", len, |case| {
            let mut host = random(len, |word| word);
            host.par_sort_unstable();
            beside_std(bench, case, &host)
        });
    }
}

/// Those of these powers of two that are below `most`, and then that.
fn lengths(exponents: &[u32], most: usize) -> impl Iterator<Item = usize> {
    exponents.iter().map(|bits| 1 << bits).filter(move |&len| len < most).chain([most])
}

/// The same for any order of the same keys.
fn digest<K: Plain>(keys: &[K]) -> u64 {
    let word = |key: &K| bytemuck::bytes_of(key).iter().fold(0, |word, &byte| word << 8 | usize::from(byte));
    keys.par_iter().map(|key| mixed(word(key) / 2).wrapping_add(word(key) as u64)).reduce(|| 0, u64::wrapping_add)
}

fn note_scratch(bench: &Bench, case: &mut Case, bytes: usize, sort: impl FnOnce(&Resources) -> Result<()>) -> Outcome {
    let res = bench.metered()?;
    sort(&res)?;
    case.note(format!("in place, scratch is {:.2} copies", res.device().peak_bytes() as f64 / bytes as f64));
    Ok(res.synchronize()?)
}

fn keys<K: Element + PartialOrd>(
    bench: &Bench,
    name: &str,
    len: usize,
    job: &[&dyn Display],
    make: impl Fn(usize) -> Vec<K>,
) {
    bench.measure(&format!("keys {name}"), len, |case| {
        let (res, host, params) = (bench.res, make(len), &SortParams::new());
        let sorted = time_map(res, case.job(job), &host, |keys, out| sort_keys_into(res, keys, out, params))?;
        let mut keys = Buffer::from_host(res, &host)?;
        note_scratch(bench, case, size_of_val(&host[..]), |res| sort_keys(res, keys.view_mut(), params))?;
        Ok(sorted.par_windows(2).all(|pair| pair[0] <= pair[1]) && digest(&sorted) == digest(&host))
    });
}

fn order<K: Element + Ord>(bench: &Bench, case: &mut Case, host: &[K]) -> Outcome<bool> {
    let (res, params) = (bench.res, &SortParams::new());
    let order = time_map(res, case, host, |keys, order| sort_order_into(res, keys, order, params))?;
    Ok(is_stable_order(&order, host))
}

/// Each row must name a key that sorts after the one before it, which also makes `order` a permutation.
fn is_stable_order<K: Element + Ord>(order: &[u32], keys: &[K]) -> bool {
    let key = |row: u32| (keys[row as usize], row);
    order.par_iter().all(|&row| (row as usize) < keys.len()) && order.par_windows(2).all(|x| key(x[0]) < key(x[1]))
}

fn pairs(bench: &Bench, case: &mut Case, len: usize) -> Outcome<bool> {
    let (res, host, params) = (bench.res, words(len), &SortParams::new());
    let (mut keys, mut sorted) = (Buffer::from_host(res, &host)?, Buffer::filled(res, len, 0)?);
    let (mut rows, mut order) =
        (Buffer::from_host(res, &Vec::from_iter(0..len.try_into()?))?, Buffer::filled(res, len, 0)?);
    case.bytes(16 * len).job(&[&"sort-pairs", &len]);
    case.time(|| sort_pairs_into(res, keys.view(), rows.view(), sorted.view_mut(), order.view_mut(), params))?;
    note_scratch(bench, case, 8 * len, |res| sort_pairs(res, keys.view_mut(), rows.view_mut(), params))?;
    let (sorted, order) = (sorted.to_vec(res)?, order.to_vec(res)?);
    Ok(is_stable_order(&order, &host) && sorted.par_iter().zip(order).all(|(&key, row)| key == host[row as usize]))
}

fn beside_rayon(res: &Resources, case: &mut Case, host: &[u32]) -> Outcome<bool> {
    beside(res, case, host, "rayon's par_sort_unstable", <[_]>::par_sort_unstable)
}

fn beside_std(bench: &Bench, case: &mut Case, host: &[u64]) -> Outcome<bool> {
    beside(&Resources::new(bench.res.device())?.with_threads(1)?, case, host, "sort_unstable", <[_]>::sort_unstable)
}

/// Ours pays for its scratch memory each time.
fn beside<K: Element + Eq>(
    res: &Resources,
    case: &mut Case,
    host: &[K],
    peer: &str,
    sort: fn(&mut [K]),
) -> Outcome<bool> {
    let (mut ours, mut theirs) = (Buffer::from_host(res, host)?, host.to_vec());
    let reset = |keys: &mut Buffer<K>| Ok(keys.view_mut().copy_from_host(res, host)?);
    case.time_from(&mut ours, reset, |keys| sort_keys(res, keys.view_mut(), &SortParams::new()))?;
    case.beside(peer, || {
        theirs.copy_from_slice(host);
        let start = Instant::now();
        sort(&mut theirs);
        Ok(start.elapsed())
    })?;
    Ok(ours.to_vec(res)? == theirs)
}
