//! The radix sort on the workloads of `benches/peers/cub.cu`, on keys that are far from random, and beside rayon.

mod support;

use std::{sync::Arc, time::Instant};

use rayon::prelude::*;
use support::{is_chosen, mixed, random, report, time, unit};
use warpline_device::memory::Counted;
use warpline_sort::{
    Buffer, Device, Element, Plain, Resources, Result, SortOptions, sort_keys, sort_keys_into, sort_order_into,
    sort_pairs, sort_pairs_into,
};

fn main() -> Result<()> {
    let res = Resources::new(&Device::from_env()?)?;
    let (most, narrow) = (if res.device().is_gpu() { 1 << 28 } else { 1 << 24 }, |word| word as u32);
    for len in [12, 13, 14, 16, 18, 20, 22, 24, 28].map(|bits| 1 << bits).into_iter().filter(|&len| len <= most) {
        keys(&res, "sort keys u32", || random(len, narrow))?;
    }
    keys(&res, "sort keys u64", || random(most / 2, |word| word))?;
    keys(&res, "sort keys u64, values below 2^24", || random(most / 2, |word| word % (1 << 24)))?;
    keys(&res, "sort keys f32", || random(most, |word| unit(word) - 0.5))?;
    pairs::<u32>(&res, "sort pairs u32+u32", most / 2, 32)?;
    pairs::<u32>(&res, "sort pairs 22 bits+u32", most / 4, 22)?;
    pairs::<u64>(&res, "sort pairs 22 bits+u64", most / 4, 22)?;
    order(&res, "sort order u32", most / 2)?;

    let len = most / 4;
    let rising = |i: usize| (i * ((1 << 32) / len) + mixed(i) as usize % ((1 << 32) / len)) as u32;
    let random_ms = keys(&res, "shape: random", || random(len, narrow))?;
    let shape = |name: &str, make: &dyn Fn() -> Vec<u32>| {
        if let Some((ms, random_ms)) = keys(&res, &format!("shape: {name}"), make)?.zip(random_ms) {
            println!("    {:.2} times as long as random keys", ms / random_ms);
        }
        Result::Ok(())
    };
    shape("sorted", &|| (0..len).into_par_iter().map(rising).collect())?;
    shape("reversed", &|| (0..len).into_par_iter().rev().map(rising).collect())?;
    shape("consecutive", &|| (0..len as u32).into_par_iter().collect())?;
    shape("all equal", &|| vec![0x1234_5678; len])?;
    for values in [2, 16, 1000] {
        shape(&format!("{values} values"), &|| random(len, |word| mixed(word as usize % values) as u32))?;
    }
    beside_rayon()
}

/// The same for any order of the same keys.
fn digest<K: Plain>(keys: &[K]) -> u64 {
    let word = |key: &K| bytemuck::bytes_of(key).iter().fold(0, |word, &byte| word << 8 | usize::from(byte));
    keys.par_iter().map(|key| mixed(word(key) / 2).wrapping_add(word(key) as u64)).reduce(|| 0, u64::wrapping_add)
}

/// Prints the peak scratch memory of a sort of so many bytes.
fn report_scratch(res: &Resources, bytes: usize, sort: impl FnOnce(&Resources) -> Result<()>) -> Result<()> {
    let memory = Arc::new(Counted::new(res.device().memory()));
    sort(&Resources::new(&res.device().with_memory(memory.clone()))?)?;
    println!("    scratch is {:.3} copies of the data", memory.peak_bytes() as f64 / bytes as f64);
    Ok(())
}

/// Returns the milliseconds, if this workload is chosen.
fn keys<K: Element + PartialOrd>(res: &Resources, name: &str, make: impl Fn() -> Vec<K>) -> Result<Option<f64>> {
    if !is_chosen(name) {
        return Ok(None);
    }
    let mut host = make();
    let (keys, expected) = (Buffer::from_host(res, &host)?, digest(&host));
    let mut out = Buffer::filled(res, keys.len(), K::zeroed())?;
    let ms =
        time(res, &mut out, |_| Ok(()), |out| sort_keys_into(res, keys.view(), out.view_mut(), &SortOptions::new()))?;
    out.view().copy_to_host(res, &mut host)?;
    assert!(host.par_windows(2).all(|pair| pair[0] <= pair[1]) && digest(&host) == expected, "{name} is wrong");
    report(name, keys.len(), ms);
    report_scratch(res, size_of_val(&host[..]), |res| sort_keys(res, out.view_mut(), &SortOptions::new()))?;
    Ok(Some(ms))
}

/// Each row of `order` must name a key that sorts after the one before it, which also makes it a permutation.
fn assert_stable<P: Plain + Into<u64>>(name: &str, order: &[P], bits: u32) {
    let key = |row: P| (mixed(row.into() as usize) % (1 << bits), row.into());
    assert!(order.par_iter().all(|&row| row.into() < order.len() as u64), "{name} is wrong");
    assert!(order.par_windows(2).all(|pair| key(pair[0]) < key(pair[1])), "{name} is wrong");
}

fn pairs<V: Plain + From<u32> + Into<u64>>(res: &Resources, name: &str, len: usize, bits: u32) -> Result<()> {
    if !is_chosen(name) {
        return Ok(());
    }
    let keys = Buffer::from_host(res, &random(len, |word| (word % (1 << bits)) as u32))?;
    let mut rows: Vec<V> = (0..len as u32).into_par_iter().map(V::from).collect();
    let (values, options) = (Buffer::from_host(res, &rows)?, SortOptions::new().key_bits(bits));
    let mut out = (Buffer::filled(res, len, 0)?, Buffer::filled(res, len, V::zeroed())?);
    let sort = |out: &mut (Buffer<u32>, Buffer<V>)| {
        sort_pairs_into(res, keys.view(), values.view(), out.0.view_mut(), out.1.view_mut(), &options)
    };
    let ms = time(res, &mut out, |_| Ok(()), sort)?;
    out.1.view().copy_to_host(res, &mut rows)?;
    assert_stable(name, &rows, bits);
    let sorted = out.0.to_vec(res)?;
    assert!(sorted.par_iter().zip(rows).all(|(&key, row)| u64::from(key) == mixed(row.into() as usize) % (1 << bits)));
    report(name, len, ms);
    report_scratch(res, len * (4 + size_of::<V>()), |res| sort_pairs(res, out.0.view_mut(), out.1.view_mut(), &options))
}

fn order(res: &Resources, name: &str, len: usize) -> Result<()> {
    if !is_chosen(name) {
        return Ok(());
    }
    let (keys, mut order) =
        (Buffer::from_host(res, &random(len, |word| word as u32))?, Buffer::filled(res, len, 0u32)?);
    let ms =
        time(res, &mut order, |_| Ok(()), |order| sort_order_into(res, &keys, order.view_mut(), &SortOptions::new()))?;
    assert_stable(name, &order.to_vec(res)?, 32);
    report(name, len, ms);
    Ok(())
}

/// Both sort in place on the CPU, turn about, and ours pays for its scratch memory each time.
fn beside_rayon() -> Result<()> {
    let names = ["cpu: sort keys u32", "cpu: rayon par_sort_unstable"];
    if !is_chosen(names[0]) {
        return Ok(());
    }
    let (res, keys) = (Resources::new(&Device::cpu())?, random(1 << 24, |word| word as u32));
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..7 {
        let (mut ours, mut theirs) = (Buffer::from_host(&res, &keys)?, keys.clone());
        let start = Instant::now();
        sort_keys(&res, ours.view_mut(), &SortOptions::new())?;
        times[0].push(start.elapsed());
        let start = Instant::now();
        theirs.par_sort_unstable();
        times[1].push(start.elapsed());
        assert!(ours.view().as_slice(&res)? == theirs);
    }
    for (name, mut times) in names.into_iter().zip(times) {
        times.sort();
        report(name, keys.len(), times[times.len() / 2].as_secs_f64() * 1e3);
    }
    Ok(())
}
