//! A sparse matrix times a vector or a dense matrix.

use proptest::prelude::*;
use warpline_sparse::{
    Buffer, Csr, Index, Matrix, Real, Resources, multiply_dense, multiply_dense_into, multiply_vector,
    multiply_vector_into,
};

use crate::common::{Host, quick, resources, sized};
use crate::oracle::{bits, numbers, with_columns};

/// Checks `y = alpha * a * x + beta * y` against f64 arithmetic, with `y` a view that starts at `shift`.
#[track_caller]
fn check<T: Real, I: Index>(a: &Host<T>, dim: usize, shift: usize, (alpha, beta): (f64, f64)) {
    let (res, a) = (resources(), a.canonical());
    let (x, old) = (numbers::<T>(a.column_count * dim, 1), numbers::<T>(shift + a.rows.len() * dim + 1, 2));
    let (matrix, mut y) = (a.upload::<I>(&res), Buffer::from_host(&res, &old).unwrap());
    let (part, [a_factor, y_factor]) = (y.slice_mut(shift..old.len() - 1), [alpha, beta].map(T::from_f64));
    if dim == 1 {
        let x = Buffer::from_host(&res, &[&old[..shift], &x].concat()).unwrap();
        multiply_vector_into(&res, a_factor, &matrix, x.slice(shift..), y_factor, part).unwrap();
    } else {
        multiply_dense_into(&res, a_factor, &matrix, &Matrix::from_host(&res, &x, dim).unwrap(), y_factor, part)
            .unwrap();
    }

    let found = y.to_vec(&res).unwrap();
    assert_eq!((&found[..shift], found.last()), (&old[..shift], old.last()), "outside the view");
    let tolerance = if size_of::<T>() == 4 { 1e-6 } else { 1e-14 };
    for (cell, (found, old)) in found.iter().zip(&old[..old.len() - 1]).skip(shift).enumerate() {
        let row = a.rows[cell / dim].iter();
        let terms = row.map(|&(column, value)| alpha * value.to_f64() * x[column * dim + cell % dim].to_f64());
        let (sum, size) =
            terms.chain([beta * old.to_f64()]).fold((0.0, 0.0), |(sum, size), t| (sum + t, size + t.abs()));
        assert!((found.to_f64() - sum).abs() <= tolerance * size, "cell {cell} of {dim} columns is {found}, not {sum}");
    }
}

fn rows_of<T: Real>(lengths: impl IntoIterator<Item = usize>, column_count: usize) -> Host<T> {
    with_columns(lengths.into_iter().map(|len| column_count - len..column_count), column_count)
}

#[test]
fn every_type_gives_the_sums_of_long_short_and_empty_rows() {
    fn of_type<T: Real, I: Index>() {
        for dim in [1, 3, 4] {
            check::<T, I>(&Host::skewed(300, 2500, 3000, 1), dim, 0, (1.5, -0.5));
        }
    }
    of_type::<f32, u32>();
    of_type::<f32, u64>();
    of_type::<f64, u32>();
    of_type::<f64, u64>();
}

#[test]
fn rows_may_end_anywhere_near_the_edge_of_a_chunk_or_piece() {
    for len in [31, 32, 33, 63, 64, 65, 127, 128, 255, 256, 257, 1022, 1023, 1024, 1025, 2047, 2048] {
        for dim in [1, 4] {
            check::<f32, u32>(&rows_of([len, len, 0, 1, len], 2048), dim, 0, (1.0, 1.0));
        }
    }
}

#[test]
fn any_number_of_columns_works_at_any_alignment() {
    let a = Host::<f32>::skewed(40, 400, 500, 2);
    for dim in [1, 2, 5, 8, 16, 31, 32, 33, 47, 132] {
        (0..2).for_each(|shift| check::<f32, u32>(&a, dim, shift, (-2.0, 0.25)));
    }
}

#[test]
fn one_very_long_row_among_many_empty_ones() {
    let (long, empty) = (sized(300_000, 40_000), sized(100_000, 3000));
    let a = rows_of((0..2 * empty).map(|row| if row == empty { long } else { 0 }), long);
    for dim in [1, 2] {
        check::<f32, u32>(&a, dim, 0, (1.0, 2.0));
    }
}

#[test]
fn matrices_with_no_rows_columns_or_entries() {
    for (rows, column_count) in [(0, 0), (0, 3), (3, 0), (3, 3)] {
        for dim in [1, 4] {
            check::<f64, u32>(&rows_of(vec![0; rows], column_count), dim, 0, (1.0, 3.0));
        }
    }
}

#[test]
fn a_beta_of_zero_ignores_nan_in_y() {
    let res = resources();
    let a = Host::<f32>::skewed(100, 3000, 3000, 3).canonical().upload::<u32>(&res);
    for dim in [1, 3, 4] {
        let x = Matrix::from_host(&res, &numbers(3000 * dim, 1), dim).unwrap();
        let mut y = Buffer::filled(&res, 100 * dim, f32::NAN).unwrap();
        multiply_dense_into(&res, 2.0, &a, &x, 0.0, y.view_mut()).unwrap();
        let plain = multiply_dense(&res, &a, &x).unwrap().to_vec(&res).unwrap();
        assert_eq!(y.to_vec(&res).unwrap(), plain.iter().map(|sum| 2.0 * sum).collect::<Vec<_>>());
    }
}

#[test]
fn nan_and_infinity_reach_only_the_rows_that_use_them() {
    let res = resources();
    let a =
        Host::new(&[&[(1, 1.0), (2, 1.0)], &[(0, 1.0)], &[(2, 3.0)], &[(3, 0.0)], &[], &[(3, 1.0)], &[(1, 2.0)]], 4);
    let x = Buffer::from_host(&res, &[f32::NAN, 1.0, 2.0, f32::INFINITY]).unwrap();
    let y = multiply_vector(&res, &a.upload::<u32>(&res), x.view()).unwrap().to_vec(&res).unwrap();
    let expected = [3.0, f32::NAN, 6.0, f32::NAN, 0.0, f32::INFINITY, 2.0];
    let bits = |value: &f32| (!value.is_nan()).then_some(value.to_bits());
    assert!(y.iter().map(bits).eq(expected.iter().map(bits)), "{y:?}");
}

fn bits_of_product(res: &Resources, a: &Csr<f32>, dim: usize) -> Vec<u64> {
    let x = Matrix::from_host(res, &numbers(a.column_count() * dim, 1), dim).unwrap();
    bits(&multiply_dense(res, a, &x).unwrap().to_vec(res).unwrap())
}

#[test]
fn unsorted_duplicates_and_stored_zeros_give_the_bits_of_the_merged_matrix() {
    let res = resources();
    let a = Host::<f32>::random(60, 20, 30, 4).map(|value| if value < -0.5 { 0.0 } else { value });
    for dim in [1, 4] {
        let [raw, merged] = [&a, &a.canonical()].map(|a| bits_of_product(&res, &a.upload(&res), dim));
        assert_eq!(raw, merged);
    }
}

#[test]
fn every_run_and_thread_count_gives_the_same_bits() {
    let long = sized(200_000, 5000);
    let a = rows_of((0..300).map(|row| if row == 7 { long } else { row % 90 }), long);
    for dim in [1, 4] {
        let [one, three] = [1, 3].map(|threads| {
            let res = resources().with_threads(threads).unwrap();
            bits_of_product(&res, &a.upload(&res), dim)
        });
        assert_eq!(one, three);
        println!("fingerprint: {:x}", one.iter().fold(0u64, |digest, bits| digest.rotate_left(7) ^ bits));
    }
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn random_products_agree_with_plain_sums(rows in 0..200usize, longest in 0..100usize, dim in 1..10usize, seed: u64) {
        let a = Host::<f64>::random(rows, 300, longest, seed);
        check::<f64, u32>(&a, 1, 1, (0.5, 2.0));
        check::<f64, u32>(&a, dim, 0, (0.5, 0.0));
    }
}
