//! The transpose against lists of lists.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use warpline_sparse::{Buffer, Csr, Device, Pattern, Plain, Resources, transpose_entries as transpose};

fn resources() -> Resources {
    Resources::new(&Device::from_env().unwrap()).unwrap()
}

fn quick() -> Config {
    Config { cases: 24, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn flattened<T: Copy>(rows: &[Vec<(u32, T)>]) -> (Vec<u32>, Vec<u32>, Vec<T>) {
    let mut offsets = vec![0];
    for row in rows {
        offsets.push(offsets[offsets.len() - 1] + row.len() as u32);
    }
    let (columns, values) = rows.iter().flatten().copied().unzip();
    (offsets, columns, values)
}

fn matrix<T: Plain>(res: &Resources, rows: &[Vec<(u32, T)>], column_count: usize) -> Csr<T> {
    let (offsets, columns, values) = flattened(rows);
    let [offsets, columns] = [offsets, columns].map(|indices| Buffer::from_host(res, &indices).unwrap());
    let pattern = Pattern::new(res, offsets, columns, column_count).unwrap();
    Csr::new(pattern, Buffer::from_host(res, &values).unwrap()).unwrap()
}

fn check<T: Plain + PartialEq>(rows: &[Vec<(u32, T)>], column_count: usize) {
    let mut expected = vec![Vec::new(); column_count];
    for (row, entries) in rows.iter().enumerate() {
        for &(column, value) in entries {
            expected[column as usize].push((row as u32, value));
        }
    }
    let res = resources();
    let found = transpose(&res, &matrix(&res, rows, column_count)).unwrap();
    let (offsets, columns, values) = flattened(&expected);
    let case = format!("{} x {column_count}", rows.len());
    assert_eq!((found.pattern().rows(), found.pattern().column_count()), (column_count, rows.len()));
    assert!(found.pattern().offsets().to_vec(&res).unwrap() == offsets, "offsets, {case}");
    assert!(found.pattern().columns().to_vec(&res).unwrap() == columns, "columns, {case}");
    assert!(found.values().to_vec(&res).unwrap() == values, "values, {case}");
}

/// Rows of random length, with about a quarter of all entries in the last column.
fn skewed(rows: usize, longest: usize, column_count: u32, seed: u64) -> Vec<Vec<(u32, u64)>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let entry = |rng: &mut fastrand::Rng| (rng.u32(..=column_count / 3 * 4).min(column_count - 1), rng.u64(..));
    (0..rows).map(|_| (0..rng.usize(..=longest)).map(|_| entry(&mut rng)).collect()).collect()
}

#[test]
fn empty_shapes() {
    check::<f32>(&[], 0);
    check::<f32>(&[], 3);
    check::<f64>(&[vec![], vec![]], 0);
    check::<f64>(&[vec![], vec![]], 5);
}

#[test]
fn duplicates_keep_their_order() {
    check(&[vec![], vec![(2, 1f32), (0, 2.0), (2, 3.0)], vec![], vec![(2, 4.0)], vec![]], 4);
    check(&[vec![(0, 1u32), (0, 2)], vec![(0, 3)]], 1);
}

#[test]
fn widths_at_digit_edges() {
    for column_count in [255, 256, 257, 65_537] {
        check(&skewed(300, 30, column_count, 1), column_count as usize);
    }
}

#[test]
fn long_rows_in_and_out() {
    check(&skewed(5000, 32, 1000, 2), 1000);
    check(&skewed(3, 50_000, 200, 3), 200);
}

#[test]
fn other_value_widths_are_refused() {
    let res = resources();
    let message = transpose(&res, &matrix(&res, &[vec![(0, 1u8)]], 1)).unwrap_err().to_string();
    assert!(message.contains("4 or 8"), "{message}");
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn any_shape(rows in 0..200usize, longest in 0..40usize, column_count in 1..600u32, seed: u64) {
        check(&skewed(rows, longest, column_count, seed), column_count as usize);
    }
}
