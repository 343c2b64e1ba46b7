//! Compaction. Each time covers the whole call: building the predicate, the kernel, and the wait for the count.

use std::cell::LazyCell;

use rayon::prelude::*;
use warpline_benches::{Bench, Case, Outcome};
use warpline_sort::{Buffer, Plain, Resources, Result};
use warpline_sort::{
    copy_if_into, count_if, evaluate_into, mark_if, partition_into, remove_if, select_into, unique_into,
};

use crate::random::{random, words};

pub fn run(bench: &Bench) {
    one_column(bench, bench.len(1 << 28));
    for len in [5_000_000, 1 << 27].map(|usual| bench.len(usual)) {
        bench.measure("remove_if (i16, i16, u32, u32) in place", len, |case| remove_rows(bench, case, len));
    }
}

/// The elements of `input` whose positions pass `keep`.
fn kept<T: Plain>(input: &[T], keep: impl Fn(usize) -> bool + Sync) -> Vec<T> {
    (0..input.len()).into_par_iter().filter(|&i| keep(i)).map(|i| input[i]).collect()
}

/// Times `run` from `host` to a buffer, and returns what that then holds, and the count that `run` gave.
fn time_words(
    res: &Resources,
    case: &mut Case,
    host: &[u32],
    run: impl Fn(&Buffer<u32>, &mut Buffer<u32>) -> Result<usize>,
) -> Outcome<(Vec<u32>, usize)> {
    let (input, mut out) = (Buffer::from_host(res, host)?, Buffer::with_capacity(res, host.len())?);
    let count = case.time(|| run(&input, &mut out))?;
    case.bytes(4 * (input.len() + out.len()));
    Ok((out.to_vec(res)?, count))
}

fn one_column(bench: &Bench, len: usize) {
    let (res, host) = (bench.res, LazyCell::new(|| words(len)));
    let with_parity = |host: &[u32], parity| kept(host, |i| host[i] % 2 == parity);
    let odd = LazyCell::new(|| with_parity(&host, 1));
    bench.measure("select half of u32", len, |case| {
        case.job(&[&"select", &len]);
        let (found, count) = time_words(res, case, &host, |x, out| copy_if_into(res, x, out, |x| (x & 1).ne(0)))?;
        Ok(found == *odd && count == odd.len())
    });
    bench.measure("select half of u32 by bitmap", len, |case| {
        let marks = mark_if(res, &Buffer::from_host(res, &host)?, |x| (x & 1).ne(0))?;
        Ok(time_words(res, case, &host, |x, out| select_into(res, x, &marks, out))?.0 == *odd)
    });
    bench.measure("unique u32", len, |case| {
        let (host, (found, _)) = (&*host, time_words(res, case, &host, |x, out| unique_into(res, x, out))?);
        Ok(found == kept(host, |i| i == 0 || host[i] != host[i - 1]))
    });
    bench.measure("partition u32", len, |case| {
        let (found, count) = time_words(res, case, &host, |x, out| partition_into(res, x, out, |x| (x & 1).ne(0)))?;
        Ok(found.split_at_checked(count) == Some((&odd, &with_parity(&host, 0))))
    });
    bench.measure("count u32", len, |case| {
        Ok(time_words(res, case, &host, |x, _| count_if(res, x, |x| (x & 1).ne(0)))?.1 == odd.len())
    });
    bench.measure("evaluate u32", len, |case| {
        let (found, _) = time_words(res, case, &host, |x, out| evaluate_into(res, x, out, |x| x * 3).map(|()| len))?;
        Ok(found.len() == len && found.par_iter().zip(&*host).all(|(&found, x)| found == x.wrapping_mul(3)))
    });
}

fn remove_rows(bench: &Bench, case: &mut Case, len: usize) -> Outcome<bool> {
    type Table = (Buffer<i16>, Buffer<i16>, Buffer<u32>, Buffer<u32>);
    let (res, a, b, c) = (bench.res, random(len, |x| x as i16 & 1), random(len, |x| x as i16 & 2), words(len));
    let upload = || -> Result<Table> {
        let (a, b) = (Buffer::from_host(res, &a)?, Buffer::from_host(res, &b)?);
        Ok((a, b, Buffer::from_host(res, &c)?, Buffer::from_host(res, &c)?))
    };
    let remove = |res: &Resources, (a, b, c, d): &mut Table| {
        remove_if(res, (a.view_mut(), b.view_mut(), c.view_mut(), d.view_mut()), |(a, b, ..)| a.eq(0) & b.eq(0))
    };
    let mut fresh = upload()?;
    // As for CUB, only the columns that the predicate reads are put back between runs.
    let reset = |(a, b, ..): &mut Table| {
        a.view_mut().copy_from(res, fresh.0.view())?;
        Ok(b.view_mut().copy_from(res, fresh.1.view())?)
    };
    case.job(&[&"remove-if", &len]).time_from(&mut upload()?, reset, |table| remove(res, table))?;

    let (metered, keep) = (bench.metered()?, |i: usize| a[i] != 0 || b[i] != 0);
    let count = remove(&metered, &mut fresh)?;
    let share = metered.device().peak_bytes() as f64 / (12 * len) as f64;
    case.bytes(12 * (len + count)).note(format!("scratch {:.2}% of the data", 100.0 * share));
    let short = [&fresh.0, &fresh.1].map(|column| column.slice(..count).to_vec(res));
    let wide = [&fresh.2, &fresh.3].map(|column| column.slice(..count).to_vec(res));
    Ok(short == [Ok(kept(&a, keep)), Ok(kept(&b, keep))] && wide[0] == wide[1] && wide[0] == Ok(kept(&c, keep)))
}
