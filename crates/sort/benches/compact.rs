//! Compaction, on the workloads of `benches/peers/cub.cu` and a few more.
//!
//! Each time covers the whole call: building and checking the predicate, the kernel, and the wait for the count.

mod support;

use rayon::prelude::*;
use support::{is_chosen, random, report, time};
use warpline_sort::{Buffer, Device, Plain, Resources, Result};
use warpline_sort::{
    copy_if_into, count_if, evaluate_into, mark_if, partition_into, remove_if, select_into, unique_into,
};

fn main() -> Result<()> {
    let res = Resources::new(&Device::from_env()?)?;
    let large = if res.device().is_gpu() { 1 << 28 } else { 1 << 25 };
    one_column(&res, large)?;
    remove_rows(&res, 5_000_000)?;
    remove_rows(&res, large / 2)
}

/// Panics unless `found` is the elements of `input` whose positions pass `keep`.
fn check<T: Plain + PartialEq>(res: &Resources, found: &Buffer<T>, input: &[T], keep: impl Fn(usize) -> bool + Sync) {
    let expected: Vec<T> = (0..input.len()).into_par_iter().filter(|&i| keep(i)).map(|i| input[i]).collect();
    assert!(found.to_vec(res).is_ok_and(|found| found == expected), "the result is wrong");
}

fn one_column(res: &Resources, len: usize) -> Result<()> {
    let names =
        ["select u32, half kept", "select u32 by bitmap", "unique u32", "partition u32", "count u32", "evaluate u32"];
    if !names.iter().any(|name| is_chosen(name)) {
        return Ok(());
    }
    let host = random(len, |word| word as u32);
    let (input, mut out) = (Buffer::from_host(res, &host)?, Buffer::<u32>::with_capacity(res, len)?);
    let is_odd = |i: usize| host[i] & 1 != 0;
    let mut measure =
        |name, run: &dyn Fn(&mut Buffer<u32>) -> Result<usize>, check: &dyn Fn(&mut Buffer<u32>, usize)| {
            if is_chosen(name) {
                let milliseconds = time(res, &mut out, |_| Ok(()), |out| run(out).map(drop))?;
                let count = run(&mut out)?;
                check(&mut out, count);
                report(name, len, milliseconds);
            }
            Ok::<_, warpline_sort::Error>(())
        };
    let odd_ones = |out: &mut Buffer<u32>, count| {
        assert_eq!(count, out.len());
        check(res, out, &host, is_odd);
    };
    let odd_then_even = |out: &mut Buffer<u32>, count| {
        let (odd, even): (Vec<u32>, Vec<u32>) = host.par_iter().partition(|&x| x & 1 != 0);
        let found = out.to_vec(res).expect("the result can be read");
        assert!(found.split_at(count) == (&odd, &even), "the result is wrong");
    };
    measure(names[0], &|out| copy_if_into(res, &input, out, |x| (x & 1).ne(0)), &odd_ones)?;
    let odd = mark_if(res, &input, |x| (x & 1).ne(0))?;
    measure(names[1], &|out| select_into(res, &input, &odd, out), &odd_ones)?;
    let firsts = |out: &mut Buffer<u32>, _| check(res, out, &host, |i| i == 0 || host[i] != host[i - 1]);
    measure(names[2], &|out| unique_into(res, &input, out), &firsts)?;
    measure(names[3], &|out| partition_into(res, &input, out, |x| (x & 1).ne(0)), &odd_then_even)?;
    let odd_count =
        |_: &mut Buffer<u32>, count| assert_eq!(count, (0..len).into_par_iter().filter(|&i| is_odd(i)).count());
    measure(names[4], &|_| count_if(res, &input, |x| (x & 1).ne(0)), &odd_count)?;
    let tripled = |out: &mut Buffer<u32>, _| {
        let expected: Vec<u32> = host.par_iter().map(|x| x.wrapping_mul(3)).collect();
        assert!(out.to_vec(res).is_ok_and(|found| found == expected), "the result is wrong");
    };
    measure(names[5], &|out| evaluate_into(res, &input, out, |x| x * 3).map(|()| len), &tripled)
}

fn remove_rows(res: &Resources, len: usize) -> Result<()> {
    let name = "remove_if (i16, i16, u32, u32) in place";
    if !is_chosen(name) {
        return Ok(());
    }
    let (a, b, c) =
        (random(len, |word| word as i16 & 1), random(len, |word| word as i16 & 2), random(len, |word| word as u32));
    let fresh = (Buffer::from_host(res, &a)?, Buffer::from_host(res, &b)?, Buffer::from_host(res, &c)?);
    let copy = || fresh.2.view().to_buffer(res);
    let mut table = (fresh.0.view().to_buffer(res)?, fresh.1.view().to_buffer(res)?, copy()?, copy()?);
    let remove = |(a, b, c, d): &mut (Buffer<i16>, Buffer<i16>, Buffer<u32>, Buffer<u32>)| {
        remove_if(res, (a.view_mut(), b.view_mut(), c.view_mut(), d.view_mut()), |(a, b, ..)| a.eq(0) & b.eq(0))
    };
    // As for CUB, only the columns that the predicate reads are put back between runs.
    let reset = |(a, b, ..): &mut (Buffer<i16>, Buffer<i16>, _, _)| {
        a.view_mut().copy_from(res, fresh.0.view())?;
        b.view_mut().copy_from(res, fresh.1.view())
    };
    let milliseconds = time(res, &mut table, reset, |table| remove(table).map(drop))?;

    reset(&mut table)?;
    (table.2, table.3) = (copy()?, copy()?);
    let counted = Resources::new(&res.device().with_memory_limit(usize::MAX))?;
    remove_if(&counted, (&mut table.0, &mut table.1, &mut table.2, &mut table.3), |(a, b, ..)| a.eq(0) & b.eq(0))?;
    let (scratch, data) = (counted.device().peak_bytes(), 12 * len);
    assert!(scratch <= data / 100, "{scratch} bytes of scratch is over 1% of the data's {data}");
    let keep = |i: usize| a[i] != 0 || b[i] != 0;
    [(&table.0, &a), (&table.1, &b)].into_iter().for_each(|(found, input)| check(res, found, input, keep));
    [&table.2, &table.3].into_iter().for_each(|found| check(res, found, &c, keep));
    report(name, len, milliseconds);
    println!("  scratch: {scratch} bytes, {:.3}% of the data", 100.0 * scratch as f64 / data as f64);
    Ok(())
}
