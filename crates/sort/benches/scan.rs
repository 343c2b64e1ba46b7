//! Scans, reductions, gathers and scatters. Each line ends with the rate of the bytes that its work must move.

mod support;

use std::ops::Range;

use rayon::prelude::*;
use support::{is_chosen, mixed, pareto, random, report, time};
use warpline_sort::*;

struct Bench {
    res: Resources,
    /// Random words, on the host and on the device.
    host: Vec<u32>,
    words: Buffer<u32>,
    out: Buffer<u32>,
}

impl Bench {
    /// Times `run`, and reports it if `is_right` accepts its result and `out`.
    fn measure<R>(
        &mut self,
        (name, len, bytes): (&str, usize, usize),
        run: impl Fn(&Resources, View<u32>, ViewMut<u32>) -> Result<R>,
        is_right: impl Fn(&Self, R) -> Result<bool>,
    ) -> Result<()> {
        if !is_chosen(name) {
            return Ok(());
        }
        let (res, words) = (&self.res, self.words.slice(..len));
        let milliseconds = time(res, &mut self.out, |_| Ok(()), |out| run(res, words, out.slice_mut(..len)).map(drop))?;
        let result = run(res, words, self.out.slice_mut(..len))?;
        assert!(is_right(self, result)?, "{name} is wrong");
        report(&format!("{name} [{:.0} GB/s]", bytes as f64 / milliseconds / 1e6), len, milliseconds);
        Ok(())
    }

    /// Whether a few thousand rows of `out`, spread over its first `len`, follow from the row before.
    fn follows(&self, len: usize, rule: impl Fn(usize, u32, u32) -> bool) -> Result<bool> {
        let mut windows = (0..16).map(|i| i * (len - 256) / 15);
        windows.try_fold(true, |is_right, start| {
            let out = self.out.slice(start..start + 256).to_vec(&self.res)?;
            Ok(is_right && (1..256).all(|i| rule(start + i, out[i - 1], out[i])))
        })
    }

    fn sum(&self, rows: Range<usize>) -> u32 {
        self.host[rows]
            .par_chunks(1 << 16)
            .map(|rows| rows.iter().copied().fold(0, u32::wrapping_add))
            .reduce(|| 0, u32::wrapping_add)
    }

    fn last(&self, len: usize) -> Result<u32> {
        Ok(self.out.slice(len - 1..len).to_vec(&self.res)?[0])
    }
}

fn scans(b: &mut Bench, n: usize) -> Result<()> {
    b.measure(
        ("copy u32", n, 8 * n),
        |res, words, mut out| out.copy_from(res, words),
        |b, ()| Ok(b.last(n)? == b.host[n - 1]),
    )?;
    for n in [n, n >> 4, n >> 8] {
        b.measure(("exclusive sum u32", n, 8 * n), exclusive_sum_into, |b, ()| {
            let steps = b.follows(n, |row, before, sum| sum == before.wrapping_add(b.host[row - 1]))?;
            Ok(steps && b.last(n)? == b.sum(0..n - 1))
        })?;
    }
    b.measure(
        ("inclusive max u32", n, 8 * n),
        |res, words, out| scan_into(res, words, out, &ScanOptions::inclusive(Operator::Max)),
        |b, ()| b.follows(n, |row, before, max| max == before.max(b.host[row])),
    )?;
    b.measure(
        ("exclusive sum u64", n, 8 * n),
        |res, words, out| exclusive_sum_into::<u64>(res, words.cast(), out.cast()),
        |b, ()| Ok(b.last(n - 1)? == b.host[..n - 2].par_iter().step_by(2).copied().reduce(|| 0, u32::wrapping_add)),
    )?;
    b.measure(
        ("exclusive sum u8", n, 8 * n),
        |res, words, out| exclusive_sum_into::<u8>(res, words.cast(), out.cast()),
        |b, ()| b.follows(n, |row, before, sums| sums as u8 == ((before >> 24) + (b.host[row - 1] >> 24)) as u8),
    )?;
    let is_chosen = is_chosen("exclusive sum f32");
    let quarters = Buffer::filled(&b.res, if is_chosen { n } else { 0 }, 0.25f32)?;
    b.measure(
        ("exclusive sum f32", n, 8 * n),
        |res, _, out| exclusive_sum_into(res, quarters.view(), out.cast()),
        |b, ()| b.follows(n, |row, _, sum| (f32::from_bits(sum) * 4.0 / row as f32 - 1.0).abs() < 1e-5),
    )
}

fn reductions(b: &mut Bench, n: usize) -> Result<()> {
    b.measure(
        ("sum u32", n, 4 * n),
        |res, words, mut out| reduce_into(res, words, out.slice_mut(..1), Operator::Sum),
        |b, ()| Ok(b.last(1)? == b.sum(0..n)),
    )?;
    b.measure(
        ("min u32", n, 4 * n),
        |res, words, mut out| reduce_into(res, words, out.slice_mut(..1), Operator::Min),
        |b, ()| Ok(Some(&b.last(1)?) == b.host.par_iter().min()),
    )?;
    b.measure(
        ("argmax u32, with the wait", n, 4 * n),
        |res, words, _| argmax(res, words),
        |b, row| Ok(row.map(|row| &b.host[row]) == b.host.par_iter().max()),
    )?;
    let in_bin_7 = |b: &Bench, counts: Buffer<u64>| {
        Ok(counts.to_vec(&b.res)?[7] as usize == b.host.par_iter().filter(|&word| word >> 24 == 7).count())
    };
    let edges = Vec::from_iter((0..256).map(|bin| bin << 24).chain([u32::MAX]));
    for (name, bins) in [("even", Bins::even(256, 0.0..=2f64.powi(32))?), ("given", Bins::between(&edges)?)] {
        b.measure(
            (&format!("histogram u32, 256 {name} bins"), n, 4 * n),
            |res, words, _| histogram(res, words, &bins),
            in_bin_7,
        )?;
    }
    Ok(())
}

/// A segment's length, from its number.
type Length = fn(usize) -> usize;

fn segments(b: &mut Bench, n: usize, mix: &str, length: Length) -> Result<()> {
    let names = ["sum", "scan", "runs"].map(|work| format!("{work} of segments, {mix}"));
    if !names.iter().any(|name| is_chosen(name)) {
        return Ok(());
    }
    let ends = (0..n).scan(0, |end, segment| Some(std::mem::replace(end, *end + length(segment))));
    let ends = Vec::from_iter(ends.take_while(|&end| end <= n).map(|end| end as u32));
    let (count, rows, on_device) = (ends.len() - 1, ends[ends.len() - 1] as usize, Buffer::from_host(&b.res, &ends)?);
    let offsets = Offsets::new(&b.res, on_device.view())?;
    let sum_of = |b: &Bench, segment: usize| b.sum(ends[segment] as usize..ends[segment + 1] as usize);
    b.measure(
        (&names[0], n, 4 * rows + 8 * count),
        |res, words, mut out| reduce_segments_into(res, words, offsets, out.slice_mut(..count), Operator::Sum),
        |b, ()| (0..=8).map(|i| i * (count - 1) / 8).try_fold(true, |all, i| Ok(all && b.last(i + 1)? == sum_of(b, i))),
    )?;
    let starts = |row: usize| ends.binary_search(&(row as u32)).is_ok();
    b.measure(
        (&names[1], n, 8 * n + 4 * count),
        |res, words, out| scan_into(res, words, out, &ScanOptions::inclusive(Operator::Sum).segments(offsets)),
        |b, ()| {
            b.follows(rows, |row, before, sum| sum == b.host[row].wrapping_add(if starts(row) { 0 } else { before }))
        },
    )?;
    // A running maximum changes only now and then, which makes keys with runs.
    let keys = scan(&b.res, b.words.slice(..n), &ScanOptions::inclusive(Operator::Max).segments(offsets))?;
    let runs = Runs::new(&b.res, &keys)?.len();
    b.measure(
        (&names[2], n, 4 * n + 8 * runs),
        |res, _, _| Runs::new(res, &keys),
        |b, runs| {
            let (starts, keys) = (runs.starts().slice(..9).to_vec(&b.res)?, keys.view().values());
            let keys = keys.slice(..=starts[8] as usize).to_vec(&b.res)?;
            Ok(starts.into_iter().eq((0..keys.len()).filter(|&i| i == 0 || keys[i] != keys[i - 1]).map(|i| i as u64)))
        },
    )
}

fn moves(b: &mut Bench, n: usize) -> Result<()> {
    type Order = fn(usize, usize) -> usize;
    type Move<'a> = &'a dyn Fn(&Resources, View<u32>, ViewMut<u32>) -> Result<()>;
    // Both are their own inverse.
    let orders: [(_, Order); 2] =
        [("reversed", |i, n| n - 1 - i), ("scattered", |i, n| i.reverse_bits() >> (64 - n.ilog2()))];
    for (order, index) in orders {
        let names =
            ["gather unchecked", "gather", "scatter unchecked", "scatter"].map(|work| format!("{work} u32, {order}"));
        if !names.iter().any(|name| is_chosen(name)) {
            continue;
        }
        let indices =
            Buffer::from_host(&b.res, &(0..n).into_par_iter().map(|i| index(i, n) as u32).collect::<Vec<_>>())?;
        let indices = indices.view();
        let runs: [Move; 4] = [
            // SAFETY: The indices are a permutation.
            &|res, words, out| unsafe { gather_unchecked_into(res, words, indices, out) },
            &|res, words, out| gather_into(res, words, indices, out),
            // SAFETY: Likewise.
            &|res, words, out| unsafe { scatter_unchecked_into(res, words, indices, out) },
            &|res, words, out| scatter_into(res, words, indices, out, OutOfRange::Error),
        ];
        for (name, run) in names.iter().zip(runs) {
            b.out.view_mut().fill(&b.res, 0)?;
            b.measure((name, n, 12 * n), run, |b, ()| b.follows(n, |row, _, word| word == b.host[index(row, n)]))?;
        }
    }
    let few = Buffer::from_host(&b.res, &random(n, |word| word as u32 % 4))?;
    b.measure(
        ("scatter u32, all to 4 rows", n, 8 * n),
        |res, words, out| scatter_into(res, words, few.view(), out, OutOfRange::Null),
        |b, ()| Ok(Some(b.last(1)?) == (0..n).rfind(|&i| mixed(i).is_multiple_of(4)).map(|i| b.host[i])),
    )?;
    let mut keys = random(1 << 20, |word| (word >> 32) as u32);
    keys.par_sort_unstable();
    let sorted = Buffer::from_host(&b.res, &keys)?;
    b.measure(
        ("lower bounds in 2^20 u32", n, 8 * n),
        |res, words, out| lower_bounds_into(res, &sorted, words, out, &SortOptions::new()),
        |b, ()| b.follows(n, |row, _, bound| bound as usize == keys.partition_point(|&key| key < b.host[row])),
    )
}

fn main() -> Result<()> {
    let res = Resources::new(&Device::from_env()?)?;
    let n = if res.device().is_gpu() { 1 << 28 } else { 1 << 24 };
    let host = random(n, |word| word as u32);
    let mut bench = Bench { words: Buffer::from_host(&res, &host)?, out: Buffer::filled(&res, n, 0)?, host, res };
    scans(&mut bench, n)?;
    reductions(&mut bench, n)?;
    let mixes: [(_, Length); 6] = [
        ("length 1", |_| 1),
        ("length 8", |_| 8),
        ("length 200", |_| 200),
        ("length 10^6", |_| 1_000_000),
        ("Pareto", pareto),
        ("mostly empty", |segment| if mixed(segment).is_multiple_of(1000) { 1000 } else { 0 }),
    ];
    mixes.into_iter().try_for_each(|(mix, length)| segments(&mut bench, n / 4, mix, length))?;
    moves(&mut bench, n / 4)
}
