//! Vectors and distances that their types cannot hold.

use warpline_ann::{BuildParams, ElementType, Error, IndexBuilder, Metric, SearchParams, WithinParams};

use crate::model::floats;
use crate::sets::near_copies;
use crate::support::{Data, Random, assert_exact, resources, search, sized};

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_row_that_halves_would_blur_is_refused() {
    let (res, params) = (resources(), BuildParams::new(Metric::Cosine).exact_only().store(ElementType::F16));
    for tiny in [1e-8, 1e-6] {
        let rows = Data::new([1.0, 1.0, tiny, 0.0, 0.0, tiny], 2);
        assert_refused(rows.index(&res, &params), "position 1: the row has a value that f16 cannot hold");
    }
    // Zeros and subnormal halves are held exactly, and a tiny value beside a larger one does not matter.
    let rows = Data::new([0.0, 0.0, 2f32.powi(-24), 0.0, 1e-8, 1e-4], 2);
    let index = rows.index(&res, &params).unwrap();
    assert_refused(index.add(&res, &floats(&res, &Data::new([0.0, 1e-8], 2))), "f16 cannot hold");
}

#[test]
fn rows_that_halves_cannot_tell_apart_are_refused() {
    let (res, mut random) = (resources(), Random::new(2));
    let params = BuildParams::new(Metric::L2).exact_only().store(ElementType::F16);
    let counts = |rows| Data::from_fn(rows, 2, |row, column| [20_000.0 + row as f32, 0.0][column]);
    let with_an_outlier = |rows: Data| Data::new(vec![0.0; 64], 64).followed_by(&rows);
    let offset = with_an_outlier(random.gaussian(50, 64).map(|_, _, value| 1000.0 + value));
    let city = random.gaussian(200, 2).map(|_, column, value| [48.85, 2.35][column] + 0.05 * value);
    for rows in [counts(3), counts(100), counts(sized(40_000, 400)), offset, city] {
        assert_refused(rows.index(&res, &params), "differ too little for f16");
        let mut builder = IndexBuilder::new(&res, rows.len() + 7, rows.row(0).len(), &params).unwrap();
        (0..rows.len()).for_each(|row| builder.push(&res, rows.row(row)).unwrap());
        assert_refused(builder.finish(&res, None), "differ too little for f16");
    }
    let documents = random.gaussian(20, 64).map(|_, _, value| 3.0 + value);
    for rows in [documents.select([0]), documents.select([0; 9]), near_copies(&mut random, &documents, 10, 1e-3)] {
        rows.index(&res, &params).unwrap();
    }
}

#[test]
fn distances_that_would_overflow_or_underflow_are_refused_and_cosine_has_none() {
    let (res, rows) = (resources(), Random::new(1).gaussian(40, 8));
    let (tiny, huge) = (rows.map(|_, _, value| value * 1e-24), rows.map(|_, _, value| value * 1e20));
    for metric in [Metric::L2, Metric::Dot] {
        let (params, ask) = (BuildParams::new(metric).exact_only(), SearchParams::new(2));
        assert_refused(huge.index(&res, &params), "overflow f32; scale the vectors down");
        let index = rows.index(&res, &params).unwrap();
        assert_refused(index.add(&res, &floats(&res, &huge)), "overflow");
        assert_refused(index.search(&res, &floats(&res, &huge), &ask), "queries at position 0");
        assert_refused(index.search_one(&res, huge.row(0), &ask), "overflow");

        let index = tiny.index(&res, &params).unwrap();
        assert_refused(index.search(&res, &floats(&res, &tiny), &ask), "underflow f32; scale the vectors up");
        assert_refused(index.search_one(&res, tiny.row(0), &ask), "underflow");
        assert_refused(index.neighbors(&res, &ask), "underflow");
        assert_refused(index.groups(&res, &WithinParams::new(0.0)), "underflow");
        // A few rows that have dwindled to nothing leave ordinary queries as they were.
        assert_exact(&res, &rows.clone().followed_by(&tiny.slice(0..3)), &rows.slice(0..2), metric, &[43]);
    }
    let offset = tiny.map(|_, column, value| if column == 0 { 1.0 } else { value });
    let index = offset.index(&res, &BuildParams::new(Metric::L2).exact_only()).unwrap();
    assert_refused(index.neighbors(&res, &SearchParams::new(2)), "underflow");
    [tiny, huge].iter().for_each(|rows| assert_exact(&res, rows, &rows.slice(0..2), Metric::Cosine, &[5]));
}

#[test]
fn only_equal_rows_are_at_distance_zero() {
    let (res, rows) = (
        resources(),
        Data::from_fn(60, 2, |row, column| [(1 + row % 59 / 9) as f32, (row % 59) as f32 * 1e-30][column]),
    );
    let index = rows.index(&res, &BuildParams::new(Metric::L2).exact_only()).unwrap();
    let found = search(&res, &index, &rows.select([0]), &SearchParams::new(3));
    assert_eq!((&found.ids[..2], found.distances[1], found.distances[2] > 0.0), (&[0, 59][..], 0.0, true));
    let groups = index.groups(&res, &WithinParams::new(0.0)).unwrap();
    assert_eq!(groups.firsts(), Vec::from_iter((0..60).map(|row| row % 59)));
}
