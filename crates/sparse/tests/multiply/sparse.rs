//! Products of two sparse matrices, which must have the oracle's very bits.

use std::sync::Arc;

use proptest::prelude::*;
use warpline_device::{CancelToken, memory::Poisoned};
use warpline_sparse::{Csr, Device, Error, MultiplyPlan, Resources, multiply};

use crate::common::{Host, dense_product, quick, resources, sized};
use crate::oracle::{assert_product, product, with_columns};

#[test]
fn unsorted_duplicates_and_stored_zeros_give_the_product_of_the_merged_matrices() {
    let (a, b) = (Host::<f32>::random(40, 30, 12, 1), Host::random(30, 50, 12, 2));
    let [a, b] = [a, b].map(|matrix| matrix.map(|value| if value < -0.5 { 0.0 } else { value }));
    assert_product::<f32, u32>(&a, &b);
    assert_product::<f32, u64>(&a, &b);
    let (a, b) = (Host::<f64>::random(40, 30, 12, 3), Host::random(30, 50, 12, 4));
    assert_product::<f64, u32>(&a, &b);
    assert_product::<f64, u64>(&a, &b);
}

#[test]
fn cells_that_cancel_stay_and_nan_stays_in_its_cell() {
    let a = Host::new(&[&[(0, 1.0), (1, -1.0)], &[(1, 0.0)], &[(0, -0.0)]], 2);
    let b = Host::new(&[&[(0, 2.0), (2, 1.0)], &[(0, 2.0), (1, f32::INFINITY)]], 3);
    let (res, low) = (resources(), f32::NEG_INFINITY);
    let expected = Host::new(&[&[(0, 0.0), (1, low), (2, 1.0)], &[(0, 0.0), (1, f32::NAN)], &[(0, 0.0), (2, 0.0)]], 3);
    expected.assert_is(&res, &multiply(&res, &a.upload::<u32>(&res), &b.upload(&res)).unwrap());
}

#[test]
fn matrices_with_no_rows_columns_or_terms() {
    let empty = |rows, column_count| Host::<f32> { rows: vec![Vec::new(); rows], column_count };
    for [rows, inner, columns] in [[0, 0, 0], [0, 2, 3], [2, 0, 3], [2, 3, 0], [2, 3, 1 << 30]] {
        assert_product::<f32, u32>(&empty(rows, inner), &empty(inner, columns));
    }
    assert_product::<f32, u32>(&Host::new(&[&[(0, 1.0)]], 2), &Host::new(&[&[], &[(0, 1.0)]], 1));
}

#[test]
fn rows_of_every_length_near_the_edges_of_tables_and_strips() {
    // Row i of the product has lengths[i] cells, and about half of them have two terms.
    let lengths = [1, 2, 8, 9, 32, 33, 64, 65, 128, 129, 256, 257, 511, 512, 513, 1023, 1024, 1025, 2048, 2049];
    let a = with_columns((0..lengths.len()).map(|row| [2 * row, 2 * row + 1]), 2 * lengths.len());
    for gap in [1, 37] {
        let runs = lengths.iter().flat_map(|&len| [(0..len * gap).step_by(2 * gap), (0..len * gap).step_by(gap)]);
        assert_product::<f32, u32>(&a, &with_columns(runs, 2049 * gap));
    }
}

#[test]
fn power_law_rows_and_columns() {
    let (side, mut rng) = (sized(3000, 1500), fastrand::Rng::with_seed(1));
    let mut row = |len| (0..len).map(|_| (rng.f64().powi(3) * side as f64) as usize).collect::<Vec<_>>();
    let b = with_columns::<f64, _>((1..=side).map(|rank| row(2 * side / rank)), side).canonical();
    let a = Host { rows: b.rows.iter().step_by(sized(1, 50)).cloned().collect(), ..b };
    assert_product::<f64, u32>(&a, &b);
}

#[test]
fn any_width_works() {
    // Several bitmaps, then columns that are renumbered, and then columns past 32 bits.
    let a = Host::<f32>::with_lengths([0, 1, 3, 40], 12, 1);
    let b = |column_count| Host::with_lengths([150; 12], column_count, 2);
    assert_product::<f32, u32>(&a, &b(1_500_000));
    assert_product::<f32, u32>(&a, &b(u32::MAX as usize));
    assert_product::<f32, u64>(&a, &b(usize::MAX));
}

#[test]
#[ignore = "needs a GPU"]
fn millions_of_columns_in_use() {
    let (width, len) = (sized(9_000_000, 9000), 300);
    let b = with_columns::<f32, _>((0..width / len).map(|row| (row..width).step_by(width / len)), width);
    assert_product::<f32, u32>(&Host::with_lengths([0, 1, 2, 3, 100, 1], width / len, 1), &b);
}

#[test]
fn a_very_long_row_times_a_permutation() {
    let len = sized(400_000, 6000);
    let a = with_columns::<f64, _>([0..3, 0..len, 0..0, 1..len], len);
    assert_product::<f64, u64>(&a, &with_columns((0..len).map(|row| [row * 7919 % len]), len));
}

#[test]
fn a_very_long_row_whose_terms_meet_in_a_few_cells() {
    // Most of its entries meet an empty row. Column 0 gets many terms, and the others every number up to 70.
    let (len, used) = (140_000, sized(140_000, 3000));
    let b_row = |row: usize| [0, 1 + row.isqrt().min(35), 40 + (2 * row).isqrt().min(70)];
    let b = with_columns::<f32, _>((0..len).map(|row| b_row(row).into_iter().filter(move |_| row < used)), 200);
    assert_product::<f32, u32>(&with_columns([0..len, 5..9], len), &b);
}

#[test]
fn many_empty_rows() {
    let rows = sized(500_000, 5000);
    let a = Host::<f32>::with_lengths((0..rows).map(|row| if row % 997 == 3 { 5 } else { 0 }), 20, 1);
    assert_product::<f32, u32>(&a, &Host::random(20, 30, 6, 2));
}

#[test]
fn a_plan_reruns_on_new_values_in_poisoned_memory() {
    let device = Device::from_env().unwrap();
    let memory = Arc::new(Poisoned::new(device.memory()));
    let res = Resources::new(&device.with_memory(memory.clone())).unwrap();
    let (mut a, mut b) = (Host::<f32>::skewed(20, 60, 90, 1), Host::skewed(60, 3000, 900, 2));
    let (mut left, mut right) = (a.upload::<u32>(&res), b.upload(&res));
    let plan = MultiplyPlan::new(&res, left.pattern(), right.pattern()).unwrap();
    let mut out = plan.run(&res, &left, &right).unwrap();
    for _ in 0..3 {
        (a, b) = (a.map(|value| value * value - 0.3), b.map(|value| 0.7 - value));
        left.values_mut().copy_from_host(&res, &a.values()).unwrap();
        right.values_mut().copy_from_host(&res, &b.values()).unwrap();
        plan.run_into(&res, &left, &right, &mut out).unwrap();
        product(&a, &b).assert_is(&res, &out);
    }
    assert!(out.pattern().same_as(plan.pattern()));
    memory.check().unwrap();
}

#[test]
fn every_thread_count_gives_the_same_bits() {
    let a = Host::<f32>::random(sized(1000, 30), sized(1000, 30), 30, 1).canonical();
    let expected = product(&a, &a);
    for threads in [1, 3] {
        let res = resources().with_threads(threads).unwrap();
        let a = a.upload::<u32>(&res);
        expected.assert_is(&res, &multiply(&res, &a, &a).unwrap());
        expected
            .assert_is(&res, &MultiplyPlan::new(&res, a.pattern(), a.pattern()).unwrap().run(&res, &a, &a).unwrap());
    }
}

/// Checks the product of two full matrices of small whole numbers, so that each cell has a formula. The columns of the
/// second lie `gap` apart.
fn assert_full_product([rows, inner, columns]: [u32; 3], gap: u32) {
    let res = resources();
    let full = |rows: u32, columns: u32, gap: u32, cell: &dyn Fn(u32, u32) -> u32| {
        let offsets: Vec<u32> = (0..=rows).map(|row| row * columns).collect();
        let indices = (0..columns).map(|column| column * gap).collect::<Vec<_>>().repeat(rows as usize);
        let values: Vec<f32> = (0..rows * columns).map(|at| cell(at / columns, at % columns) as f32).collect();
        Csr::from_host(&res, &offsets, &indices, &values, (columns * gap) as usize).unwrap()
    };
    let cell = |row, column| row % 7 * (column % 5);
    let found = multiply(&res, &full(rows, inner, 1, &cell), &full(inner, columns, gap, &cell)).unwrap();
    let factor: u32 = (0..inner).map(|k| cell(k, k)).sum();
    let expected = full(rows, columns, gap, &|row, column| factor * cell(row, column));
    Host::download(&res, &expected).assert_is(&res, &found);
}

#[test]
#[ignore = "needs a GPU"]
fn more_than_2_to_the_32_terms() {
    assert_full_product([sized(1700, 24); 3], 1);
}

#[test]
#[ignore = "needs a GPU"]
fn more_than_2_to_the_32_terms_sorted_in_slices() {
    // The rows have too many cells for a hash table, and lie too wide for bitmaps.
    assert_full_product(sized([900, 5000, 1000], [3, 20, 600]), 9000);
}

#[test]
fn many_rows_with_very_many_terms() {
    // A GPU would sort the terms of a few such rows, but not those of all.
    assert_full_product(sized([100, 1200, 1000], [3, 20, 600]), 1);
}

#[test]
fn a_product_can_be_cancelled() {
    let token = CancelToken::new();
    let res = resources().with_cancel(token.clone());
    let a = Host::<f32>::random(9, 9, 4, 1).upload::<u32>(&res);
    token.cancel();
    assert_eq!(multiply(&res, &a, &a).err(), Some(Error::Cancelled));
    assert_eq!(MultiplyPlan::new(&res, a.pattern(), a.pattern()).err(), Some(Error::Cancelled));
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn random_products_agree_with_dense_arithmetic(shape in [1..50usize, 1..50, 1..400], longest in 0..60usize, seed: u64) {
        let res = resources();
        let (a, b) = (Host::<f64>::random(shape[0], shape[1], longest, seed), Host::random(shape[1], shape[2], longest, !seed));
        let found = multiply(&res, &a.upload::<u32>(&res), &b.upload(&res)).unwrap();
        prop_assert_eq!(Host::download(&res, &found).dense(), dense_product(&a.dense(), &b.dense(), shape[2]));
    }
}
