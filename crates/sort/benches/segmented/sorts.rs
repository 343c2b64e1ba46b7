//! Stable sorts of 2^26 pairs: CUB's nine workloads, some lengths that are mostly padding, and awkward keys.

use crate::support::{is_chosen, mixed, pareto, random, report, time, unit};
use rayon::prelude::*;
use warpline_sort::{Buffer, Element, Offsets, Resources, Result, SortOptions, segmented_sort_pairs_into};

const ROWS: usize = 1 << 26;

pub fn run(res: &Resources) -> Result<()> {
    let keys = random(ROWS, |word| word as u32);
    let lengths = [8, 32, 200, 1000, 10_000, 1_000_000, ROWS / 4];
    let mut sorts = Sorts::new(res, "u32", keys)?;
    lengths.into_iter().try_for_each(|length| sorts.uniform(length))?;
    sorts.run("Pareto 0.8", pareto)?;
    [16, 33, 4000, 20_000].into_iter().try_for_each(|length| sorts.uniform(length))?;
    Sorts::new(res, "0/1 bytes", random(ROWS, |word| word as u8 & 1))?.uniform(5)?;

    awkward(res, "rising u32", || (0..ROWS as u32).into_par_iter().collect())?;
    awkward(res, "equal u32", || vec![7u32; ROWS])?;
    awkward(res, "16 values u32", || random(ROWS, |word| mixed(word as usize % 16) as u32))?;
    awkward(res, "f32 around 0", || random(ROWS, |word| unit(word) - unit(word << 24)))?;
    awkward(res, "random u64", || random(ROWS, |word| word))
}

fn awkward<K: Element + PartialOrd>(res: &Resources, name: &str, keys: impl Fn() -> Vec<K>) -> Result<()> {
    let lengths = [200, 1000, 10_000, 1_000_000];
    if !lengths.iter().any(|length| is_chosen(&format!("segmented stable pairs {name}, length {length}"))) {
        return Ok(());
    }
    let mut sorts = Sorts::new(res, name, keys())?;
    lengths.into_iter().try_for_each(|length| sorts.uniform(length))
}

/// Keys with their row numbers as values, and the outputs.
struct Sorts<'a, K: Element> {
    res: &'a Resources,
    name: &'a str,
    keys: Vec<K>,
    input: (Buffer<K>, Buffer<u32>),
    out: (Buffer<K>, Buffer<u32>),
    found: (Vec<K>, Vec<u32>),
}

impl<'a, K: Element + PartialOrd> Sorts<'a, K> {
    fn new(res: &'a Resources, name: &'a str, keys: Vec<K>) -> Result<Self> {
        let rows: Vec<u32> = (0..ROWS as u32).into_par_iter().collect();
        let input = (Buffer::from_host(res, &keys)?, Buffer::from_host(res, &rows)?);
        let out = (Buffer::filled(res, ROWS, K::zeroed())?, Buffer::filled(res, ROWS, 0)?);
        Ok(Self { res, name, keys, input, out, found: (bytemuck::zeroed_vec(ROWS), rows) })
    }

    fn uniform(&mut self, length: usize) -> Result<()> {
        self.run(&format!("length {length}"), |_| length)
    }

    fn run(&mut self, lengths: &str, length: impl Fn(usize) -> usize) -> Result<()> {
        let Self { res, keys, input, out, found, .. } = self;
        let name = format!("segmented stable pairs {}, {lengths}", self.name);
        if !is_chosen(&name) {
            return Ok(());
        }
        let mut ends = vec![0];
        while let Some(&end) = ends.last().filter(|&&end| (end as usize) < ROWS) {
            ends.push((end as usize + length(ends.len() - 1)).min(ROWS) as i32);
        }
        let offsets = Buffer::from_host(res, &ends)?;
        let (offsets, options) = (Offsets::new(res, offsets.view())?, SortOptions::new());
        out.1.view_mut().fill(res, u32::MAX)?;
        let sort = |(keys, rows): &mut (Buffer<K>, Buffer<u32>)| {
            segmented_sort_pairs_into(
                res,
                input.0.view(),
                input.1.view(),
                offsets,
                keys.view_mut(),
                rows.view_mut(),
                &options,
            )
        };
        let milliseconds = time(res, out, |_| Ok(()), sort)?;

        out.0.view().copy_to_host(res, &mut found.0)?;
        out.1.view().copy_to_host(res, &mut found.1)?;
        let pair = |i: usize| (found.0[i], found.1[i]);
        let is_right = ends.par_windows(2).map(|ends| ends[0] as usize..ends[1] as usize).all(|rows| {
            rows.clone().into_par_iter().with_min_len(1 << 16).all(|i| {
                let (key, row) = (found.0[i], found.1[i] as usize);
                rows.contains(&row) && key == keys[row] && (i == rows.start || pair(i - 1) < pair(i))
            })
        });
        assert!(is_right, "{name} is wrong");
        report(&name, ROWS, milliseconds);
        Ok(())
    }
}
