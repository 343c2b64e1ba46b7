//! Conversions, slices and dropping zeros.

use warpline_sparse::{Buffer, Coo, Csr, Index, Matrix, Real, add, drop_zeros, transpose};

use crate::add::expected_sum;
use crate::common::{Host, resources};
use crate::{assert_refused, coordinates, empty_shapes};

/// Unsorted, with stored zeros and with duplicates that cancel.
pub fn untidy<T: Real>(rows: usize, column_count: usize, seed: u64) -> Host<T> {
    Host::<T>::skewed(rows, column_count, 3 * column_count, seed).map(|x| T::from_f64((3.0 * x.to_f64()).trunc()))
}

fn without_zeros<T: Real>(host: &Host<T>) -> Host<T> {
    let mut host = host.canonical();
    host.rows.iter_mut().for_each(|row| row.retain(|entry| entry.1 != T::ZERO));
    host
}

#[test]
fn coordinates_in_column_order_act_as_the_merged_matrix() {
    let (res, host) = (resources(), untidy::<f32>(40, 30, 1));
    let matrix = coordinates::<_, u32>(&res, &host).to_csr(&res).unwrap();
    host.canonical().assert_is(&res, &matrix);
    host.transposed().assert_is(&res, &transpose(&res, &matrix).unwrap());
    expected_sum(2.0, &host, 3.0, &host).assert_is(&res, &add(&res, 2.0, &matrix, 3.0, &host.upload(&res)).unwrap());
    without_zeros(&host).assert_is(&res, &drop_zeros(&res, &matrix).unwrap());
}

#[test]
fn to_coordinates() {
    let res = resources();
    for host in empty_shapes().into_iter().chain([untidy::<f64>(700, 400, 2)]) {
        let entries = host.upload::<u32>(&res).to_coo(&res).unwrap();
        let [rows, columns] =
            [entries.pattern().row_indices(), entries.pattern().columns()].map(|v| v.to_vec(&res).unwrap());
        let values = entries.values().to_vec(&res).unwrap();
        assert!(
            (0..values.len())
                .map(|i| (rows[i] as usize, columns[i] as usize, values[i]))
                .eq(host.canonical().triples())
        );
        assert_eq!((entries.rows(), entries.column_count()), (host.rows.len(), host.column_count));
    }
}

#[test]
fn to_and_from_dense() {
    fn check<T: Real, I: Index>(host: &Host<T>) {
        let res = resources();
        let cells: Vec<T> = host.dense().concat().into_iter().map(T::from_f64).collect();
        let dense = host.upload::<I>(&res).to_dense(&res).unwrap();
        assert_eq!((dense.rows(), dense.dim()), (host.rows.len(), host.column_count));
        assert!(dense.to_vec(&res).unwrap() == cells);
        without_zeros(host).assert_is(&res, &Csr::<T, I>::from_dense(&res, &dense).unwrap());
        assert!(Coo::<T, I>::from_dense(&res, &dense).unwrap().to_dense(&res).unwrap().to_vec(&res).unwrap() == cells);
    }
    check::<f32, u64>(&untidy(70, 33, 3));
    check::<f64, u32>(&untidy(9, 300, 4));
    empty_shapes().iter().filter(|empty| empty.column_count > 0).for_each(check::<f32, u32>);
}

#[test]
fn to_dense_writes_only_its_view() {
    let res = resources();
    let matrix = Host::new(&[&[(1, 2f32)], &[(0, 3.0)]], 2).upload::<u32>(&res);
    let mut cells = Buffer::filled(&res, 6, 9.0).unwrap();
    matrix.to_dense_into(&res, cells.slice_mut(1..5)).unwrap();
    assert_eq!(cells.to_vec(&res).unwrap(), [9.0, 0.0, 2.0, 3.0, 0.0, 9.0]);
    assert_refused(matrix.to_dense_into(&res, cells.view_mut()), &["out has 6", "4 cells"]);
}

#[test]
fn shapes_with_no_dense_form_are_refused() {
    let res = resources();
    assert_refused(Host::<f32>::new(&[&[]], 0).upload::<u32>(&res).to_dense(&res), &["no columns"]);
    assert_refused(
        Host::<f32>::new(&[&[], &[]], 1 << 63).upload::<u64>(&res).to_dense(&res),
        &["2 x 9223372036854775808"],
    );
}

#[test]
fn only_zeros_are_dropped() {
    let res = resources();
    let cells = [0.0, -0.0, f32::NAN, f32::from_bits(1), f32::NEG_INFINITY];
    let host = Host { rows: vec![cells.into_iter().enumerate().collect()], column_count: 5 };
    assert_eq!(without_zeros(&host).rows[0].len(), 3);
    without_zeros(&host).assert_is(&res, &drop_zeros(&res, &host.upload::<u32>(&res)).unwrap());
    let dense = Matrix::from_host(&res, &cells, 5).unwrap();
    without_zeros(&host).assert_is(&res, &Csr::<f32>::from_dense(&res, &dense).unwrap());
    for host in empty_shapes().into_iter().chain([untidy::<f64>(900, 500, 5), untidy(9, 9, 6).map(|_| 0.0)]) {
        without_zeros(&host).assert_is(&res, &drop_zeros(&res, &host.upload::<u64>(&res)).unwrap());
    }
}

#[test]
fn between_index_types() {
    let (res, host) = (resources(), untidy::<f32>(60, 50, 7));
    let wide = host.upload::<u32>(&res).to_index::<u64>(&res).unwrap();
    host.canonical().assert_is(&res, &wide);
    host.canonical().assert_is(&res, &wide.to_index::<u32>(&res).unwrap());
    let too_wide = Host::new(&[&[(0, 1f32)]], 1 << 32).upload::<u64>(&res);
    assert_refused(too_wide.to_index::<u32>(&res), &["column count is 4294967296", "allow 4294967295"]);
}

#[test]
fn slices_of_rows() {
    let (res, host) = (resources(), untidy::<f32>(30, 20, 8));
    let matrix = host.upload::<u32>(&res);
    for rows in [0..30, 0..0, 30..30, 7..8, 3..21] {
        let expected = Host { rows: host.rows[rows.clone()].to_vec(), column_count: 20 };
        expected.canonical().assert_is(&res, &matrix.slice_rows(&res, rows).unwrap());
    }
    assert_eq!(matrix.slice_rows(&res, ..=4).unwrap().rows(), 5);
    assert_refused(matrix.slice_rows(&res, 3..31), &["3..31", "0..30"]);
    assert_refused(matrix.slice_rows(&res, 31..), &["31..30"]);
    assert_refused(matrix.slice_rows(&res, ..=usize::MAX), &["0..30"]);
}
