//! Runs, histograms and bounds against the standard library.

use std::cmp::Ordering;

use warpline_sort::*;

use crate::common::{resources, seeded};
use crate::model::{Rows, Value, assert_same, bits_of, for_each_type, sized};

fn compare<T: Value>(a: Option<T>, b: Option<T>, descending: bool, nulls_first: bool) -> Ordering {
    match (a, b) {
        (Some(a), Some(b)) if descending => b.order(a),
        (Some(a), Some(b)) => a.order(b),
        _ => (a.is_some() == nulls_first).cmp(&(b.is_some() == nulls_first)),
    }
}

fn runs_match<T: Value>(res: &Resources, len: usize) {
    let sorted = |mut rows: Vec<Option<T>>| {
        rows.chunks_mut(500).for_each(|rows| rows.sort_by(|&a, &b| compare(a, b, false, false)));
        rows
    };
    let keys = Rows::new(res, sorted(Rows::drawn(res, len, len as u64 % 2, true, 1).host), len % 3);
    let expected = Vec::from_iter(keys.host.chunk_by(|&a, &b| compare(a, b, false, false).is_eq()));
    let (runs, case) = (Runs::new(res, keys.column()).unwrap(), format!("{len} {}", T::TYPE));
    let lengths = Vec::from_iter(expected.iter().map(|run| run.len() as u64));
    assert_same(&runs.lengths(res).unwrap().to_vec(res).unwrap(), &lengths, &case);
    let firsts = runs.firsts(res, keys.column()).unwrap().view().to_vec(res).unwrap();
    assert_same(&bits_of(&firsts), &bits_of(&Vec::from_iter(expected.iter().map(|run| run[0]))), &case);
}

#[test]
fn runs_of_every_type_tie_as_a_sort_does() {
    let res = resources();
    for_each_type!(runs_match(&res, 1025));
    for len in [32, 1024, sized(100_000, 9000)] {
        runs_match::<f32>(&res, len);
    }
}

#[test]
fn no_items_make_no_runs_and_one_item_makes_one() {
    let res = resources();
    for len in [0, 1] {
        let keys = Buffer::filled(&res, len, 7u32).unwrap();
        let runs = Runs::new(&res, &keys).unwrap();
        assert_eq!((runs.len(), runs.is_empty()), (len, len == 0));
        assert_eq!(runs.lengths(&res).unwrap().to_vec(&res).unwrap(), vec![1; len]);
        let sums = segmented_reduce(&res, &keys, runs.offsets(), Operator::Sum).unwrap();
        assert_eq!(sums.view().to_vec(&res).unwrap(), vec![Some(7); len]);
    }
}

#[test]
fn a_key_of_several_columns_groups_scans_and_reductions() {
    let res = resources();
    let shops = ColumnBuffer::from_host(&res, &[Some(1u8), Some(1), Some(1), None, None]).unwrap();
    let days = Buffer::from_host(&res, &[5i64, 5, 6, 6, 6]).unwrap();
    let runs = Runs::of_columns(&res, &[(&shops).into(), (&days).into()]).unwrap();
    assert_eq!(runs.starts().to_vec(&res).unwrap(), [0, 2, 3]);
    let running = scan(&res, &days, &ScanParams::inclusive(Operator::Sum).segments(runs.offsets())).unwrap();
    assert_eq!(running.view().values().to_vec(&res).unwrap(), [5, 10, 6, 6, 12]);
    let least = segmented_reduce(&res, &shops, runs.offsets(), Operator::Min).unwrap();
    assert_eq!(least.view().to_vec(&res).unwrap(), [Some(1), Some(1), None]);

    let ragged = Runs::of_columns(&res, &[(&shops).into(), days.slice(1..).into()]);
    assert!(matches!(ragged, Err(Error::InvalidData { what: "columns", position: 1, .. })));
    assert!(Runs::of_columns(&res, &[]).is_err() && runs.firsts(&res, days.slice(1..)).is_err());
}

fn bounds_match<T: Value>(res: &Resources, len: usize, descending: bool, nulls_first: bool) {
    let params = if descending { SortParams::new().descending() } else { SortParams::new() };
    let params = if nulls_first { params.nulls_first() } else { params };
    let needles = Rows::<T>::drawn(res, 300, 1, true, 1);
    let mut host = needles.host.iter().copied().step_by(2).cycle().take(len).collect::<Vec<_>>();
    host.sort_by(|&a, &b| compare(a, b, descending, nulls_first));
    let keys = Rows::new(res, host, 3);
    let expected = |is_before: fn(Ordering) -> bool| {
        let bound =
            |&needle| keys.host.partition_point(|&key| is_before(compare(key, needle, descending, nulls_first)));
        Vec::from_iter(needles.host.iter().map(bound))
    };
    let lower: Buffer<u32> = lower_bounds(res, keys.column(), needles.column(), &params).unwrap();
    let upper: Buffer<i64> = upper_bounds(res, keys.column(), needles.column(), &params).unwrap();
    let case = format!("{len} {}, {params:?}", T::TYPE);
    let lower = Vec::from_iter(lower.to_vec(res).unwrap().into_iter().map(|bound| bound as usize));
    assert_same(&lower, &expected(Ordering::is_lt), &case);
    let upper = Vec::from_iter(upper.to_vec(res).unwrap().into_iter().map(|bound| bound as usize));
    assert_same(&upper, &expected(Ordering::is_le), &case);
}

#[test]
fn bounds_follow_the_order_of_the_sort() {
    let res = resources();
    for_each_type!(bounds_match(&res, 257, false, false));
    for (len, descending, nulls_first) in [(0, false, false), (1, true, false), (2, false, true), (999, true, true)] {
        bounds_match::<f32>(&res, len, descending, nulls_first);
    }
}

#[test]
fn bounds_go_into_a_view_of_the_needles_length() {
    let res = resources();
    let (keys, params) = (Buffer::from_host(&res, &[1u64, 1, 4]).unwrap(), SortParams::new());
    let mut out = Buffer::filled(&res, 6, 9u64).unwrap();
    assert!(lower_bounds_into(&res, &keys, &keys, out.view_mut(), &params).is_err());
    lower_bounds_into(&res, &keys, &keys, out.slice_mut(..3), &params).unwrap();
    upper_bounds_into(&res, &keys, &keys, out.slice_mut(3..), &params).unwrap();
    assert_eq!(out.to_vec(&res).unwrap(), [0, 0, 2, 2, 2, 3]);
}

fn counts_between<V: Copy>(values: impl Iterator<Item = V>, edges: &[V], order: fn(V, V) -> Ordering) -> Vec<u64> {
    let mut counts = vec![0; edges.len() - 1];
    for value in values.filter(|&value| order(value, edges[0]).is_ge() && order(value, edges[edges.len() - 1]).is_le())
    {
        counts[edges[1..edges.len() - 1].partition_point(|&edge| order(edge, value).is_le())] += 1;
    }
    counts
}

fn histograms_match<T: Value>(res: &Resources, len: usize, bins: usize) {
    let (rows, case) = (Rows::<T>::drawn(res, len, 1, true, 1), format!("{len} {} in {bins} bins", T::TYPE));
    let values = || rows.host.iter().flatten().copied();
    let count = |bins: Result<Bins<T>>| histogram(res, rows.column(), &bins.unwrap()).unwrap().to_vec(res).unwrap();

    let mut edges = Vec::from_iter(seeded(bins + 1, 2).into_iter().map(|word| T::draw(word, false)));
    edges.sort_by(|&a, &b| a.order(b));
    assert_same(&count(Bins::between(&edges)), &counts_between(values(), &edges, T::order), &case);

    let (low, high) = (edges[0].to_f64(), edges[bins].to_f64() + 1.0);
    let edges = Vec::from_iter((0..bins).map(|bin| bin as f64 * ((high - low) / bins as f64) + low).chain([high]));
    assert_same(
        &count(Bins::even(bins, low..=high)),
        &counts_between(values().map(T::to_f64), &edges, f64::order),
        &case,
    );
}

#[test]
fn histograms_of_every_type_count_as_numpy_does() {
    let res = resources();
    for_each_type!(histograms_match(&res, 2049, 30));
    for (len, bins) in [(0, 3), (100, 1), (3000, 4096), (3000, 4097), (sized(5_000_000, 70_000), 7)] {
        histograms_match::<f32>(&res, len, bins);
    }
}

#[test]
fn a_value_on_an_inexact_edge_falls_in_the_bin_that_it_opens() {
    let res = resources();
    let edges =
        Buffer::from_host(&res, &Vec::from_iter((0..999).map(|bin| f64::from(bin) * (0.6 / 999.0) + 0.1))).unwrap();
    let mut out = Buffer::filled(&res, 999, 5).unwrap();
    histogram_into(&res, &edges, &Bins::even(999, 0.1..=0.7).unwrap(), out.view_mut()).unwrap();
    assert_same(&out.to_vec(&res).unwrap(), &[1; 999], "edges");
    assert!(histogram_into(&res, &edges, &Bins::even(998, 0.1..=0.7).unwrap(), out.view_mut()).is_err());
}

#[test]
fn bad_bins_are_refused() {
    for (count, low, high) in [(0, 0.0, 1.0), (3, 1.0, 1.0), (3, 2.0, 1.0), (3, f64::NAN, 1.0), (9, 1e17, 1e17 + 32.0)]
    {
        assert!(matches!(Bins::<f32>::even(count, low..=high), Err(Error::InvalidArgument { .. })), "{low} {high}");
    }
    assert!(Bins::<u8>::even(3, 0.0..=f64::INFINITY).is_err() && Bins::between(&[1u8]).is_err());
    for edges in [[0.0, 2.0, 1.0, 0.0], [0.0, 2.0, f32::NAN, 3.0]] {
        assert!(matches!(Bins::between(&edges), Err(Error::InvalidData { what: "edges", position: 2, .. })));
    }
}
