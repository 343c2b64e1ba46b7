//! Numbers that f32 would change too much are refused.

use bytemuck::cast_slice;
use warpline_io::Values;

use crate::{assert_refused, npy, vectors};

/// 100 rows of a value and a zero, as `.npy` and as text.
fn files(value: impl Fn(f64) -> f64) -> [(&'static str, Vec<u8>); 2] {
    let values = Vec::from_iter((0..100).flat_map(|row| [value(row.into()), 0.0]));
    let text = String::from_iter(values.chunks(2).map(|row| format!("{},{}\n", row[0], row[1])));
    [("a.npy", npy("<f8", "(100, 2)", cast_slice(&values))), ("a.csv", text.into())]
}

#[test]
fn whole_numbers_that_f32_would_change_are_refused_with_their_row() {
    let stamps = Vec::from_iter((0..100i64).flat_map(|row| [1_700_000_000 + row, 0]));
    assert_refused(vectors("a.npy", npy("<i8", "(100, 2)", cast_slice(&stamps))), &["row 1", "round 1700000001"]);
    assert_refused(vectors("a.npy", npy("<u8", "(1, 1)", &((1u64 << 60) + 1).to_le_bytes())), &["f32 would round"]);
    for (name, file) in files(|row| 1.7e9 + 100_001.0 * row) {
        assert_refused(vectors(name, file), &["row 1", "round 1700100001", "subtract"]);
    }
}

#[test]
fn rows_whose_differences_f32_would_blur_are_refused() {
    for (offset, step) in [(1e6, 1e-3), (0.1, 1e-12), (0.0, 1e-60)] {
        for (name, file) in files(|row| offset + step * row) {
            assert_refused(vectors(name, file), &["the rows differ by", "subtract"]);
        }
    }
}

#[test]
fn ordinary_rounding_is_accepted() {
    let cases: [fn(f64) -> f64; 6] = [
        |row| row.sin(),
        |row| 1e12 * row.sin(),
        |_| 0.1,
        |row| 1.7e9 + 128.0 * row,
        |row| 10f64.powf(-row),
        |row| (1.234_567_9e8 * (1.0 + row as f32)).to_string().parse().unwrap(),
    ];
    for value in cases {
        let expected = Values::F32((0..100).flat_map(|row| [value(row.into()) as f32, 0.0]).collect());
        for (name, file) in files(value) {
            assert_eq!(vectors(name, file).unwrap().into_values(), expected);
        }
    }
}
