//! The diagonal, norms and scaling.

use warpline_sparse::{
    Buffer, Index, Norm, Real, diagonal, diagonal_into, row_norms, row_norms_into, scale_columns,
    scale_columns_in_place, scale_rows, scale_rows_in_place,
};

use crate::common::{Host, resources, sized};
use crate::convert::untidy;
use crate::{assert_refused, empty_shapes, with_empty_runs};

#[test]
fn diagonals_of_tall_and_wide_matrices() {
    fn check<T: Real, I: Index>(host: &Host<T>) {
        let res = resources();
        let expected: Vec<_> = host.dense().iter().enumerate().filter_map(|(i, row)| row.get(i).copied()).collect();
        let found = diagonal(&res, &host.upload::<I>(&res)).unwrap().to_vec(&res).unwrap();
        assert_eq!(found.into_iter().map(T::to_f64).collect::<Vec<_>>(), expected);
    }
    check::<f32, u64>(&Host::random(40, 25, 30, 1));
    check::<f64, u32>(&Host::random(25, 40, 50, 2));
    empty_shapes().iter().for_each(check::<f32, u32>);
}

#[test]
fn norms_count_merged_entries() {
    fn check<T: Real, I: Index>(host: &Host<T>, tolerance: f64) {
        let res = resources();
        let matrix = host.upload::<I>(&res);
        for norm in [Norm::L1, Norm::L2, Norm::Max] {
            let found = row_norms(&res, &matrix, norm).unwrap().to_vec(&res).unwrap();
            assert_eq!(found.len(), host.rows.len());
            for (row, found) in host.canonical().rows.iter().zip(found) {
                let sizes = row.iter().map(|entry| entry.1.to_f64().abs());
                let expected = match norm {
                    Norm::L1 => sizes.sum(),
                    Norm::L2 => sizes.map(|size| size * size).sum::<f64>().sqrt(),
                    _ => sizes.fold(0.0, f64::max),
                };
                assert!((found.to_f64() - expected).abs() <= tolerance * expected, "{norm:?}: {found}, not {expected}");
            }
        }
    }
    check::<f32, u32>(&Host::skewed(300, 50_000, sized(40_000, 1500), 1), 1e-5);
    check::<f64, u64>(&untidy(50, 40, 2), 1e-14);
    empty_shapes().iter().for_each(|empty| check::<f32, u32>(empty, 0.0));
}

#[test]
fn nan_and_infinity_reach_every_norm() {
    let res = resources();
    let matrix =
        Host::new(&[&[(0, 1f32), (1, f32::NAN), (2, 2.0)], &[(0, f32::NEG_INFINITY)], &[]], 3).upload::<u32>(&res);
    for norm in [Norm::L1, Norm::L2, Norm::Max] {
        let found = row_norms(&res, &matrix, norm).unwrap().to_vec(&res).unwrap();
        assert!(found[0].is_nan() && found[1] == f32::INFINITY && found[2].to_bits() == 0, "{norm:?}: {found:?}");
    }
}

#[test]
fn scaling_rows_and_columns() {
    fn check<T: Real, I: Index>(host: &Host<T>) {
        let res = resources();
        let factor = |index: usize| T::from_f64(0.1 * index as f64 - 0.7);
        let scaled = |host: &Host<T>, pick: fn(usize, usize) -> usize| {
            let mut values = host.triples().map(|(row, column, value)| value * factor(pick(row, column)));
            host.map(|_| values.next().unwrap())
        };
        let factors = |len| Buffer::from_host(&res, &(0..len).map(factor).collect::<Vec<_>>()).unwrap();
        let (for_rows, for_columns) = (factors(host.rows.len()), factors(host.column_count));
        let (mut matrix, merged) = (host.upload::<I>(&res), host.canonical());
        scaled(&merged, |row, _| row).assert_is(&res, &scale_rows(&res, &matrix, for_rows.view()).unwrap());
        scaled(&merged, |_, column| column).assert_is(&res, &scale_columns(&res, &matrix, for_columns.view()).unwrap());

        scale_rows_in_place(&res, &mut matrix, for_rows.view()).unwrap();
        scale_columns_in_place(&res, &mut matrix, for_columns.view()).unwrap();
        scaled(&scaled(host, |row, _| row), |_, column| column).assert_is(&res, &matrix);
    }
    check::<f32, u32>(&Host::skewed(400, 900, sized(20_000, 700), 1));
    check::<f64, u64>(&with_empty_runs(200, 40, 9, 2));
    empty_shapes().iter().for_each(check::<f32, u32>);
}

#[test]
fn arrays_of_other_lengths_are_refused() {
    let res = resources();
    let (mut matrix, mut four) = (untidy::<f32>(3, 5, 1).upload::<u32>(&res), Buffer::filled(&res, 4, 1.0).unwrap());
    assert_refused(scale_rows(&res, &matrix, four.view()), &["factors has 4", "3 rows"]);
    assert_refused(scale_columns_in_place(&res, &mut matrix, four.view()), &["factors has 4", "5 columns"]);
    assert_refused(diagonal_into(&res, &matrix, four.view_mut()), &["out has 4", "3 cells"]);
    assert_refused(row_norms_into(&res, &matrix, four.view_mut(), Norm::L1), &["out has 4", "3 rows"]);
}
