//! The nearest rows, against a stable sort of all the distances.

use warpline_sparse::{Buffer, Error, Metric, NearestParams, Real, Resources, drop_self, nearest_rows};

use crate::common::{Host, resources, sized};
use crate::support::{counts, distances, suited};

fn check<T: Real>(res: &Resources, queries: &Host<T>, matrix: &Host<T>, metric: Metric, k: usize, skip_self: bool) {
    let (queries, matrix) = (suited(queries, metric), suited(matrix, metric));
    let (all, rows) = (distances::<T, u32>(res, &queries, &matrix, metric), matrix.rows.len());
    let (hits, mut expected) = (k.min(rows.saturating_sub(skip_self.into())), Vec::new());
    for query in 0..queries.rows.len() {
        let mut line: Vec<_> = (0..rows).map(|row| (row as u32, all[query * rows + row])).collect();
        line.retain(|hit| !(skip_self && hit.0 as usize == query));
        line.sort_by(|a, b| if metric == Metric::Dot { b.1.partial_cmp(&a.1) } else { a.1.partial_cmp(&b.1) }.unwrap());
        expected.extend_from_slice(&line[..hits]);
    }
    let (queries, matrix) = (queries.upload::<u32>(res), matrix.upload(res));
    let params = NearestParams::new(metric, k);
    let params = if skip_self { params.skip_self() } else { params };
    for params in [params, params.tile_bytes(4 * rows * size_of::<T>())] {
        let nearest = nearest_rows(res, &queries, &matrix, &params).unwrap();
        let (ids, distances) = (nearest.ids().to_vec(res).unwrap(), nearest.distances().to_vec(res).unwrap());
        assert_eq!((nearest.k(), ids.into_iter().zip(distances).collect()), (hits, expected.clone()), "{params:?}");
    }
    let line = |query: usize| expected[query * hits..][..hits].iter().map(|hit| (hit.0 as usize, hit.1)).collect();
    let graph = Host { rows: (0..queries.rows()).map(line).collect(), column_count: rows };
    let nearest = || nearest_rows(res, &queries, &matrix, &params).unwrap();
    graph.assert_is(res, &nearest().into_csr::<u32>(res).unwrap());
    graph.assert_is(res, &nearest().into_csr::<u64>(res).unwrap());
}

#[test]
fn ties_go_to_the_lower_row_and_dot_comes_largest_first_at_any_tile_size() {
    let res = resources();
    for metric in [Metric::Dot, Metric::Cosine, Metric::Kl] {
        check::<f32>(&res, &counts(6, 1), &counts(sized(5000, 150), 2), metric, 7, false);
        check::<f64>(&res, &counts(6, 3), &counts(20, 4), metric, 3, false);
    }
}

#[test]
fn a_row_never_finds_itself_but_finds_its_copies() {
    let (res, matrix) = (resources(), counts::<f32>(sized(300, 41), 5));
    for (metric, k) in [(Metric::Manhattan, 1), (Metric::Dot, 3), (Metric::Cosine, 35), (Metric::Kl, 1000)] {
        check(&res, &matrix, &matrix, metric, k, true);
    }
    let copies = Host::<f64> { rows: vec![vec![(1, 2.0)]; 6], column_count: 2 };
    check(&res, &copies, &copies, Metric::Euclidean, 2, true);
}

#[test]
fn a_query_is_dropped_from_64_bit_ids_and_a_missing_hit_stays_missing() {
    let res = resources();
    let ids = Buffer::from_host(&res, &[7u64, 1, u64::MAX, 3, 2, 1]).unwrap();
    let distances = Buffer::from_host(&res, &[0f32, 1.0, 2.0, 3.0, 4.0, 5.0]).unwrap();
    let (mut ids_out, mut out) = (Buffer::filled(&res, 4, 0).unwrap(), Buffer::filled(&res, 4, 0.0).unwrap());
    drop_self(&res, 7, 2, ids.view(), distances.view(), ids_out.view_mut(), out.view_mut()).unwrap();
    assert_eq!(ids_out.to_vec(&res).unwrap(), [1, u32::MAX, 3, 2]);
    assert_eq!(out.to_vec(&res).unwrap(), [1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn any_k_works_with_few_rows_or_none() {
    let res = resources();
    for (queries, rows, k) in [(0, 3, 2), (3, 0, 2), (1, 1, 1), (3, 3, 0), (5, 3, usize::MAX)] {
        for skip_self in [false, true] {
            check::<f32>(&res, &counts(queries, 6), &counts(rows, 7), Metric::Euclidean, k, skip_self);
        }
    }
}

#[test]
fn all_the_distances_are_never_held_and_a_tile_fits_the_memory_limit() {
    let (rows, params) = (sized(2000, 200), NearestParams::new(Metric::Cosine, 1));
    let res = Resources::new(&resources().device().with_memory_limit(2 * rows * rows)).unwrap();
    let matrix = Host { rows: (0..rows).map(|row| vec![(row / 2, 1f32)]).collect(), column_count: rows };
    let matrix = matrix.upload::<u32>(&res);
    let nearest = nearest_rows(&res, &matrix, &matrix, &params.skip_self()).unwrap();
    assert_eq!(nearest.ids().to_vec(&res).unwrap(), Vec::from_iter((0..rows as u32).map(|row| row ^ 1)));
}

#[test]
fn a_search_can_be_cancelled_between_tiles() {
    let token = warpline_device::CancelToken::new();
    let (res, matrix) = (resources().with_cancel(token.clone()), counts::<f32>(4, 8));
    let (matrix, params) = (matrix.upload::<u32>(&res), NearestParams::new(Metric::Cosine, 1).tile_bytes(0));
    let res = res.with_progress(move |progress| {
        assert_eq!((progress.done(), progress.total()), (1, 4));
        token.cancel();
    });
    assert_eq!(nearest_rows(&res, &matrix, &matrix, &params).unwrap_err(), Error::Cancelled);
}
