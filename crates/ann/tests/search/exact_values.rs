//! Exact search on values that defeat a low-precision pass, or a careless selection.

use warpline_ann::{BuildParams, Metric, SearchParams, f16};

use crate::support::{Data, METRICS, Random, TYPES, Type, assert_exact, resources, search, sized};

fn row_count() -> usize {
    sized(3000, 200)
}

fn query_count() -> usize {
    sized(20, 3)
}

#[track_caller]
fn assert_exact_by_every_metric(rows: &Data, queries: &Data) {
    let res = resources();
    for metric in METRICS {
        assert_exact(&res, rows, queries, metric, sized(&[1, 10, 100][..], &[10]));
    }
}

/// Gaussian rows and queries, both changed alike.
#[track_caller]
fn assert_exact_after(change: impl FnMut(usize, usize, f32) -> f32) {
    let (rows, queries) = Random::new(1).gaussian(row_count(), 20).map(change).hold_out(query_count());
    assert_exact_by_every_metric(&rows, &queries);
}

#[test]
fn rows_that_differ_by_less_than_f16_resolves() {
    // With two clusters, no choice of centre brings the differences within a half's reach.
    for clusters in [1, 2] {
        let (rows, queries) = Random::new(2).clusters(clusters, 5e-5, sized(10_000, 300), 32).hold_out(query_count());
        assert_exact_by_every_metric(&rows, &queries);
    }
}

#[test]
fn rows_that_differ_in_the_last_bits_of_an_f32() {
    let mut random = Random::new(3);
    let rows = random.clusters(2, 0.0, row_count(), 32);
    let rows = rows.map(|_, _, value| f32::from_bits(value.to_bits() + random.below(8) as u32));
    let (rows, queries) = rows.hold_out(query_count());
    assert_exact_by_every_metric(&rows, &queries);
}

#[test]
fn a_batch_in_which_only_some_queries_need_full_precision() {
    let mut random = Random::new(4);
    let (tight, near_tight) = random.clusters(1, 1e-4, sized(600, 100), 16).hold_out(sized(70, 4));
    let rows = random.gaussian(row_count(), 16).followed_by(&tight);
    let count = near_tight.len();
    let queries = random.gaussian(count, 16).followed_by(&near_tight);
    assert_exact_by_every_metric(&rows, &queries.select((0..count).flat_map(|at| [at, count + at])));
}

#[test]
fn rows_far_from_the_origin() {
    assert_exact_after(|_, _, value| value + 1e3);
    assert_exact_after(|_, column, value| value + if column % 2 == 0 { 1e5 } else { -3e4 });
}

#[test]
fn queries_far_from_the_rows() {
    let (rows, queries) = Random::new(5).gaussian(row_count(), 20).hold_out(query_count());
    for factor in [1e2, 1e5] {
        assert_exact_by_every_metric(&rows, &queries.map(|_, _, value| value * factor));
    }
}

#[test]
fn values_beyond_the_range_of_f16() {
    assert_exact_after(|_, _, value| value * 1e6);
    assert_exact_after(|_, _, value| value * 1e17);
}

/// The other metrics refuse these.
#[test]
fn values_whose_squares_leave_the_range_of_f32_by_cosine() {
    for factor in [4e18, 1e30, 1e-22, 1e-30, 1e-41] {
        let data = Random::new(1).gaussian(row_count(), 20).map(|_, _, value| value * factor);
        let (rows, queries) = data.hold_out(query_count());
        assert_exact(&resources(), &rows, &queries, Metric::Cosine, sized(&[1, 10, 100][..], &[10]));
    }
}

#[test]
fn values_too_small_for_f16() {
    assert_exact_after(|_, _, value| value * 1e-9);
    assert_exact_after(|_, _, value| value * 1e-17);
}

#[test]
fn outlier_rows_hide_no_others_and_are_found_themselves() {
    let mut random = Random::new(6);
    for factor in [1e3, 1e6, 1e12] {
        let rows = random.gaussian(row_count(), 20);
        let rows = rows.map(|row, _, value| if row % 97 == 5 { value * factor } else { value });
        let queries = random.gaussian(query_count(), 20).followed_by(&rows.select([5, 102]));
        assert_exact_by_every_metric(&rows, &queries);
    }
}

/// On a GPU, such rows are their own codes.
#[test]
fn f16_rows_around_the_origin_with_outliers() {
    let mut random = Random::new(12);
    for (dim, outlier) in [(16, 1.0), (32, 1e4), (1040, 1e4)] {
        let rows = random.gaussian(sized(3000, 60), dim);
        let rows = rows.map(|row, _, value| if row % 29 == 5 { value * outlier } else { value }).stored_as(Type::F16);
        let beyond_f16 = rows.select([5, 34]).map(|_, _, value| value * 3.0).stored_as(Type::F32);
        let queries = random.gaussian(query_count(), dim).followed_by(&beyond_f16);
        for metric in [Metric::L2, Metric::Dot] {
            assert_exact(&resources(), &rows, &queries, metric, &[1, 10]);
        }
    }
}

#[test]
fn one_column_far_wider_than_the_rest() {
    assert_exact_after(|_, column, value| if column == 7 { value * 1e4 } else { value });
}

#[test]
fn lengths_that_span_many_orders_of_magnitude() {
    let mut random = Random::new(7);
    let rows = random.gaussian(row_count(), 20);
    let (rows, queries) = random.vary_lengths(rows, 4.0).hold_out(query_count());
    assert_exact_by_every_metric(&rows, &queries);
}

#[test]
fn every_element_type_at_its_extremes() {
    let (res, mut random) = (resources(), Random::new(8));
    for (element, metric) in TYPES.into_iter().flat_map(|element| METRICS.map(|metric| (element, metric))) {
        let extremes = match element {
            Type::F32 if metric == Metric::Cosine => [f32::MIN, f32::MAX, f32::from_bits(1)],
            Type::F32 | Type::BF16 => [-(2f32.powi(55)), 2f32.powi(55), 2f32.powi(-59)],
            Type::F16 => [f16::MIN, f16::MAX, f16::from_bits(1)].map(f32::from),
            Type::U8 => [0.0, 255.0, 1.0],
            Type::I8 => [-128.0, 127.0, -1.0],
        };
        for &dim in sized(&[1, 3, 127, 129, 1536, 4096, 16_384][..], &[3, 129]) {
            let uniform = Data::from_fn(3, dim, |row, _| extremes[row]);
            let rows = random.picks(&extremes, sized(80, 40), dim).followed_by(&uniform).stored_as(element);
            let queries = random.picks(&extremes, 1, dim).followed_by(&uniform).stored_as(element);
            assert_exact(&res, &rows, &queries, metric, sized(&[3, 83][..], &[3]));
        }
    }
}

#[test]
fn ties_among_different_rows_go_to_the_lower_id() {
    let (res, mut random) = (resources(), Random::new(9));
    for &element in sized(&TYPES[..], &[Type::U8]) {
        let bits = random.picks(&[0.0, 1.0], row_count(), 12).stored_as(element);
        let (rows, queries) = bits.hold_out(query_count());
        for metric in METRICS {
            assert_exact(&res, &rows, &queries, metric, sized(&[1, 10, 300][..], &[10]));
        }
    }
}

#[test]
fn parallel_rows_tie_by_cosine() {
    let rows = Data::from_fn(row_count(), 3, |row, column| ((row + 1) * [2, 3, 6][column]) as f32);
    let queries = Data::new([1.0, 0.0, 0.0, 2.0, 3.0, 6.0, 2.0, -1.0, 2.0], 3);
    assert_exact(&resources(), &rows, &queries, Metric::Cosine, &[1, 10]);
}

#[test]
fn copies_come_in_the_order_of_their_ids() {
    let mut random = Random::new(10);
    for distinct in [1, 5] {
        let source = random.gaussian(distinct, 20);
        let rows = random.copies(&source, row_count());
        assert_exact_by_every_metric(&rows, &random.gaussian(3, 20).followed_by(&source));
    }
}

/// From one end, every row beats all those before it, which is the most work for a running selection.
#[test]
fn rows_sorted_by_distance_either_way() {
    let count = sized(20_000, 700);
    let rows = Data::from_fn(count, 2, |row, column| [row as f32, count as f32][column]);
    let queries = rows.select([0, count / 2, count - 1]).followed_by(&Data::new([-1.0, 0.0, 1.0, 0.0], 2));
    assert_exact_by_every_metric(&rows, &queries);
}

#[test]
fn zero_rows_among_others() {
    // Positive rows and negative queries, so that zero rows are the nearest by every metric.
    let (rows, queries) = Random::new(11).gaussian(row_count(), 8).hold_out(query_count());
    for period in [2, 50] {
        let rows = rows.map(|row, _, value| if row % period == 1 { 0.0 * value } else { value.abs() });
        assert_exact_by_every_metric(&rows, &queries.map(|_, _, value| -value.abs()).followed_by(&queries));
    }
}

#[test]
fn only_zero_rows() {
    let queries = Random::new(12).gaussian(2, 5).followed_by(&Data::new([0.0; 5], 5));
    assert_exact_by_every_metric(&Data::from_fn(row_count(), 5, |_, _| 0.0), &queries);
}

#[test]
fn zero_queries() {
    let rows = Random::new(13).gaussian(row_count(), 5).map(|row, _, value| if row % 7 == 3 { 0.0 } else { value });
    assert_exact_by_every_metric(&rows, &Data::from_fn(2, 5, |row, _| [0.0, -0.0][row]));
}

#[test]
fn products_that_cancel_in_f32_still_rank_every_row() {
    let count = sized(6000, 900);
    let rows = Data::from_fn(count, 3, |row, column| if column == 1 { row as f32 / count as f32 } else { 1e8 });
    let (res, query) = (resources(), Data::new([1.0, 1.0, -1.0], 3));
    let index = rows.index(&res, &BuildParams::new(Metric::Dot).exact_only()).unwrap();
    let found = search(&res, &index, &query, &SearchParams::new(2).exact());
    assert_eq!(found.ids, [count as u64 - 1, count as u64 - 2]);
}
