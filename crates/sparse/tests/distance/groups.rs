//! Groups, against labels that spread along the pairs until none changes.

use fastrand::Rng;
use warpline_sparse::{Error, Metric, Real, Resources, WithinParams, group_rows};

use crate::common::{Host, resources, sized};
use crate::support::{counts, distances, metrics, near_rows, sparse, suited};

fn groups<T: Real>(res: &Resources, matrix: &Host<T>, params: WithinParams) -> Vec<u32> {
    group_rows(res, &matrix.upload::<u32>(res), &params).unwrap().to_vec(res).unwrap()
}

fn components<T: Real>(pairs: &Host<T>) -> Vec<u32> {
    let mut labels = Vec::from_iter(0..pairs.rows.len() as u32);
    while let Some((a, b, _)) = pairs.triples().find(|&(a, b, _)| labels[a] != labels[b]) {
        let (low, high) = (labels[a].min(labels[b]), labels[a].max(labels[b]));
        labels.iter_mut().filter(|label| **label == high).for_each(|label| *label = low);
    }
    labels
}

#[test]
fn every_metric_gives_the_components_of_its_pairs_at_any_tile_size() {
    let (res, rows) = (resources(), sized(300, 9));
    for metric in metrics() {
        let matrix = suited(&Host::<f64>::with_lengths(vec![4; rows], sized(40, 5), 1).canonical(), metric);
        let mut all = distances::<_, u32>(&res, &matrix, &matrix, metric);
        all.sort_by(|a, b| if metric == Metric::Dot { b.total_cmp(a) } else { a.total_cmp(b) });
        // About as many pairs as rows, beside each row and itself, leave groups of many sizes.
        let (distance, params) = (all[2 * rows], WithinParams::new(metric, all[2 * rows]));
        let expected = components(&near_rows(&res, &matrix, &matrix, metric, distance));
        assert_eq!(groups(&res, &matrix, params), expected, "{metric}");
        assert_eq!(groups(&res, &matrix, params.tile_bytes(4 * 8 * rows)), expected, "{metric}");
    }
}

#[test]
fn long_chains_are_named_by_their_first_rows_in_any_order() {
    let (res, rows) = (resources(), sized(20_000, 90));
    let mut places = Vec::from_iter(0..rows);
    for shuffled in [false, true] {
        if shuffled {
            Rng::with_seed(2).shuffle(&mut places);
        }
        // Three chains with a column each, in which only neighbours are 1 apart.
        let matrix = places.iter().map(|place| vec![(place % 3, (1 + place / 3) as f32)]).collect();
        let firsts = [0, 1, 2].map(|chain| places.iter().position(|place| place % 3 == chain).unwrap() as u32);
        let found = groups(&res, &Host { rows: matrix, column_count: 3 }, WithinParams::new(Metric::Manhattan, 1.0));
        assert_eq!(found, Vec::from_iter(places.iter().map(|place| firsts[place % 3])));
    }
}

#[test]
fn kl_joins_a_pair_that_is_near_in_one_direction() {
    let matrix = sparse::<f32>(&[&[9.0, 1.0, 0.0], &[1.0, 0.0, 0.0], &[0.0, 0.0, 1.0], &[0.0, 1.0, 9.0]]);
    assert_eq!(groups(&resources(), &matrix, WithinParams::new(Metric::Kl, 0.2)), [0, 0, 2, 2]);
}

#[test]
fn copies_of_one_row_take_no_more_memory_than_rows_that_all_differ() {
    let (device, rows) = (resources().device().clone(), sized(10_000, 60));
    let peak = |column: fn(usize) -> usize| {
        let res = Resources::new(&device.with_memory_limit(2000 * rows)).unwrap();
        let matrix = Host { rows: (0..rows).map(|row| vec![(column(row), 1f32)]).collect(), column_count: rows };
        let found = groups(&res, &matrix, WithinParams::new(Metric::Jaccard, 0.0));
        assert_eq!(found, Vec::from_iter((0..rows).map(|row| column(row) as u32)));
        res.device().peak_bytes()
    };
    assert!(peak(|_| 0) <= peak(|row| row));
}

#[test]
fn copies_give_the_components_of_the_pairs_even_where_a_row_is_not_near_itself() {
    let res = resources();
    let kinds = counts::<f32>(sized(30, 6), 4).rows;
    let rows = (0..3 * kinds.len()).map(|row| kinds[row * row % kinds.len()].clone()).chain([vec![], vec![]]).collect();
    let matrix = Host { rows, column_count: 5 };
    for metric in metrics() {
        let matrix = suited(&matrix, metric);
        let mut all = distances::<_, u32>(&res, &matrix, &matrix, metric);
        all.sort_by(|a, b| if metric == Metric::Dot { b.total_cmp(a) } else { a.total_cmp(b) });
        all.dedup();
        for distance in all.into_iter().take(sized(6, 2)).map(f64::from) {
            let expected = components(&near_rows(&res, &matrix, &matrix, metric, distance));
            let params = WithinParams::new(metric, distance).skip_self().tile_bytes(12 * matrix.rows.len());
            assert_eq!(groups(&res, &matrix, params), expected, "{metric} within {distance}");
        }
    }
    // Only their product with the last row reaches 2.
    let matrix = sparse::<f32>(&[&[1.0], &[1.0], &[1.0], &[-1.0], &[-1.0], &[2.0]]);
    assert_eq!(groups(&res, &matrix, WithinParams::new(Metric::Dot, 2.0)), [0, 0, 0, 3, 4, 0]);
}

#[test]
fn a_bad_row_is_named_by_its_own_number_among_copies() {
    let res = resources();
    let matrix = sparse::<f32>(&[&[1.0], &[1.0], &[1.0], &[f64::NAN]]).upload::<u32>(&res);
    let error = group_rows(&res, &matrix, &WithinParams::new(Metric::Cosine, 0.1)).unwrap_err();
    assert_eq!(error, Error::not_finite("matrix", 3));
}

#[test]
fn rows_that_are_all_near_but_not_copies_make_one_group() {
    let rows = sized(10_000, 70);
    let matrix = Host { rows: (1..=rows).map(|row| vec![(0, row as f32)]).collect(), column_count: 1 };
    assert_eq!(groups(&resources(), &matrix, WithinParams::new(Metric::Jaccard, 0.0)), vec![0; rows]);
}

#[test]
fn no_rows_and_one_row_work() {
    let (res, params) = (resources(), WithinParams::new(Metric::Cosine, 0.5));
    assert_eq!([0, 1].map(|rows| groups(&res, &counts::<f32>(rows, 3), params)), [vec![], vec![0]]);
}
