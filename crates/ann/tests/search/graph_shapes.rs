//! The graph at every degree, beam and code size that the kernels treat differently.

use warpline_ann::{BuildParams, Index, Metric, SearchParams, f16};

use crate::support::{Data, METRICS, Oracle, Random, TYPES, Type, assert_codes, resources, search, sized};

/// A beam as wide as the index must return every row, from wherever the beam search starts.
#[track_caller]
fn assert_every_row_is_reached(rows: &Data, metric: Metric, degree: usize) {
    let (res, count) = (resources(), rows.len());
    let index = rows.index(&res, &BuildParams::new(metric).degree(degree)).unwrap();
    let queries = rows.select([0, count / 2, count - 1]);
    let found = search(&res, &index, &queries, &SearchParams::new(count).beam(count));
    Oracle::new(rows, &queries, metric, count).assert_nearest(&found);
}

#[test]
fn no_row_of_separated_clusters_is_unreachable() {
    let rows = Random::new(1).clusters(sized(20, 3), 1e-3, sized(2000, 150), 8);
    for &degree in sized(&[2, 32][..], &[4]) {
        assert_every_row_is_reached(&rows, Metric::L2, degree);
    }
}

#[test]
fn no_outlier_copy_or_zero_row_is_unreachable() {
    let mut random = Random::new(2);
    let factor = |row: usize| [1e6, 0.0, 1e-6].get(row % 40).copied().unwrap_or(1.0);
    let source = random.gaussian(sized(1000, 100), 8).map(|row, _, value| value * factor(row));
    let rows = random.copies(&source, source.len() * 3 / 2);
    for metric in METRICS {
        assert_every_row_is_reached(&rows, metric, 8);
    }
}

#[test]
fn the_widest_beam_returns_as_many_rows() {
    assert_every_row_is_reached(&Random::new(3).gaussian(sized(4096, 130), 4), Metric::L2, 16);
}

#[test]
fn row_counts_around_the_degree_and_a_tile() {
    let mut random = Random::new(4);
    for &count in sized(&[3, 31, 32, 33, 34, 63, 64, 65, 127, 128, 129, 257, 513, 1025][..], &[3, 33, 65]) {
        assert_every_row_is_reached(&random.gaussian(count, 5), METRICS[count % 3], 32);
    }
}

/// Even the small size is several lists on a GPU.
#[test]
fn a_graph_of_several_lists_is_searched_across_them() {
    let (rows, dim) = (sized(20_000, 1600), 3);
    let index = assert_narrow_beam_suffices(&Random::new(13).gaussian(rows, dim), Metric::L2);
    let mut file = Vec::new();
    index.write(&resources(), &mut file).unwrap();
    assert!(safetensors::SafeTensors::deserialize(&file).unwrap().tensor("0.centres").unwrap().shape()[0] > 1);
}

#[test]
fn every_element_type_at_its_extremes_gets_true_distances() {
    let mut random = Random::new(5);
    let extremes = [[-1e17, 1e17], [f16::MIN, f16::MAX].map(f32::from), [0.0, 255.0], [-128.0, 127.0]];
    for (turn, (element, extremes)) in TYPES.into_iter().zip(extremes).enumerate() {
        for &dim in sized(&[1, 3, 129, 4096][..], &[9]) {
            let rows = random.picks(&extremes, sized(50, 20), dim).stored_as(element);
            for &metric in sized(&METRICS[..], &METRICS[turn % 3..][..1]) {
                assert_every_row_is_reached(&rows, metric, 8);
            }
        }
    }
}

#[test]
fn degrees_from_least_to_greatest() {
    let res = resources();
    let (rows, queries) = Random::new(6).gaussian(sized(2200, 170), 8).hold_out(sized(200, 20));
    let oracle = Oracle::new(&rows, &queries, Metric::L2, 10);
    for &degree in sized(&[2, 3, 31, 33, 64, 127, 128][..], &[2, 33, 64, 128]) {
        let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(degree)).unwrap();
        // So few edges make little more than a ring, which only a wide beam gets around.
        let beam = if degree < 8 { rows.len() } else { 40 };
        let recall = oracle.recall(&search(&res, &index, &queries, &SearchParams::new(10).beam(beam)));
        assert!(recall >= 0.98, "degree {degree}: {recall}");
    }
}

#[test]
fn beams_from_least_to_greatest() {
    let res = resources();
    let (rows, queries) = Random::new(7).gaussian(sized(5050, 210), 8).hold_out(sized(50, 10));
    let index = rows.index(&res, &BuildParams::new(Metric::L2)).unwrap();
    let oracle = Oracle::new(&rows, &queries, Metric::L2, 33);
    for &beam in sized(&[1, 2, 31, 32, 33, 63, 64, 65, 255, 257, 1000, 4095, 4096][..], &[1, 31, 33, 4096]) {
        for k in [1, beam.min(33)] {
            let found = search(&res, &index, &queries, &SearchParams::new(k).beam(beam));
            assert_eq!(crate::support::beam_of(found.method), Some(beam));
            let floor = match beam {
                ..31 => 0.4,
                31..255 => 0.9,
                _ => 1.0,
            };
            let recall = oracle.recall(&found);
            assert!(recall >= floor, "k={k}, beam {beam}: {recall}");
        }
    }
}

/// Noise on a plane through `dim` dimensions, which is easy to search if every column is read rightly.
fn plane(random: &mut Random, points: &Data, dim: usize) -> Data {
    let axes = random.gaussian(dim, 2);
    let along = |row: usize, column: usize, axis: usize| points.row(row)[axis] * axes.row(column)[axis];
    Data::from_fn(points.len(), dim, |row, column| along(row, column, 0) + along(row, column, 1))
}

/// A narrow beam holds the true hits only if the beam search's own distances are right.
#[track_caller]
fn assert_narrow_beam_suffices(data: &Data, metric: Metric) -> Index {
    let (res, (rows, queries)) = (resources(), data.hold_out(sized(40, 10)));
    let index = rows.index(&res, &BuildParams::new(metric).degree(16)).unwrap();
    let found = search(&res, &index, &queries, &SearchParams::new(5).beam(sized(40, 20)));
    let recall = Oracle::new(&rows, &queries, metric, 5).recall(&found);
    assert!(recall >= 0.9, "{rows:?}, {index:?}: {recall}");
    index
}

#[test]
fn byte_code_sizes_at_the_edges_of_a_chunk() {
    let mut random = Random::new(8);
    let full = [1, 3, 31, 32, 33, 64, 65, 127, 128, 129, 255, 257, 383, 384, 385, 1536, 4096];
    for &dim in sized(&full[..], &[1, 128, 129, 385]) {
        let points = random.gaussian(sized(300, 80), 2);
        let data = plane(&mut random, &points, dim).map(|_, _, value| 20.0 * value);
        assert_codes(&assert_narrow_beam_suffices(&data.stored_as(Type::I8), Metric::L2), "u8");
    }
}

#[test]
fn half_and_single_code_sizes_at_the_edges_of_a_chunk() {
    let mut random = Random::new(9);
    let halves =
        sized(&[63, 64, 65, 127, 128, 129, 191, 192, 193][..], &[65, 129]).iter().map(|&dim| (dim, 1e-2, "f16"));
    let singles = sized(&[31, 32, 33, 63, 64, 65, 95, 96, 97][..], &[97]).iter().map(|&dim| (dim, 2e-5, "f32"));
    for (dim, spread, precision) in halves.chain(singles) {
        let data = random.clusters(2, spread, sized(400, 140), dim);
        assert_codes(&assert_narrow_beam_suffices(&data, Metric::L2), precision);
    }
}

#[test]
fn the_last_column_counts_up_to_the_greatest_dimension() {
    let mut random = Random::new(10);
    for &dim in sized(&[17, 129, 385, 16_384][..], &[129]) {
        let data =
            Data::from_fn(sized(140, 80), dim, |_, column| if column == dim - 1 { random.normal() } else { 1.0 });
        assert_narrow_beam_suffices(&data, Metric::L2);
        assert_narrow_beam_suffices(&data, Metric::Dot);
    }
}

#[test]
fn queries_of_another_element_type_are_compared_by_value() {
    let (res, mut random) = (resources(), Random::new(11));
    let mut noise = |count| random.gaussian(count, 8).map(|_, _, value| 64.0 + 16.0 * value);
    for &stored in sized(&TYPES[..], &[Type::U8]) {
        let rows = noise(sized(1000, 150)).stored_as(stored);
        let index = rows.index(&res, &BuildParams::new(Metric::L2)).unwrap();
        for asked in TYPES {
            let queries = noise(sized(100, 10)).stored_as(asked);
            let found = search(&res, &index, &queries, &SearchParams::new(10).beam(64));
            let recall = Oracle::new(&rows, &queries, Metric::L2, 10).recall(&found);
            assert!(recall >= 0.97, "{stored:?} rows, {asked:?} queries: {recall}");
        }
    }
}

#[test]
fn zero_and_distant_queries_get_valid_hits() {
    let (res, mut random) = (resources(), Random::new(12));
    let rows = random.gaussian(sized(1000, 100), 8);
    let queries = random.gaussian(4, 8).map(|row, _, value| value * [0.0, 1e-17, 1e6, 1e18][row]);
    for metric in METRICS {
        let index = rows.index(&res, &BuildParams::new(metric)).unwrap();
        let found = search(&res, &index, &queries, &SearchParams::new(10).beam(64));
        let recall = Oracle::new(&rows, &queries, metric, 10).recall(&found);
        assert!(recall >= 0.75, "{metric}: {recall}");
    }
}

#[test]
fn four_bit_codes_at_the_edges_of_a_batch_of_words() {
    let (res, mut random) = (resources(), Random::new(21));
    for &dim in sized(&[97, 128, 129, 160, 256, 257, 288, 384, 416, 512, 544, 1000][..], &[128, 160, 288, 289, 544]) {
        // Each column carries its own part of the distance, so a misplaced nibble costs recall.
        let (rows, queries) = random.gaussian(sized(420, 130), dim).hold_out(sized(20, 10));
        let index = rows.index(&res, &BuildParams::new(Metric::L2)).unwrap();
        assert_eq!(index.stats().segments[0].codes, Some("u4"));
        let found = search(&res, &index, &queries, &SearchParams::new(10).beam(rows.len()));
        assert!(Oracle::new(&rows, &queries, Metric::L2, 10).recall(&found) >= 0.98, "{index:?}");
    }
}
