//! Little memory, and running out of it.

use warpline_device::testing::fail_each_allocation;
use warpline_sparse::{
    Buffer, Csr, Device, Error, Matrix, MultiplyPlan, Resources, dot, multiply, multiply_dense_into,
};

use crate::common::{Host, resources, sized};
use crate::oracle::{numbers, product, with_columns};

fn limited(bytes: usize) -> Resources {
    Resources::new(&Device::from_env().unwrap().with_memory_limit(bytes)).unwrap()
}

#[test]
fn terms_that_exceed_memory_are_taken_in_slices() {
    // Both long rows are sorted in the numeric phase, and the longer in the symbolic phase too.
    let (inner, used, run) = (135_000, sized(135_000, 1500), 24);
    let a = with_columns::<f32, _>([0..inner, 3..7, 100..20_000], inner);
    let b = with_columns((0..inner).map(|row| (row % 61..200).step_by(5).take(if row < used { run } else { 0 })), 200);
    // The operands are not counted. The limit holds the scratch memory for A's entries, with a byte or so for each term.
    let (res, little) = (resources(), limited(sized(6_000_000, 2_600_000)));
    let (a_device, b_device) = (a.upload::<u32>(&res), b.upload(&res));
    let plan = MultiplyPlan::new(&little, a_device.pattern(), b_device.pattern()).unwrap();
    product(&a, &b).assert_is(&res, &plan.run(&limited(sized(2_000_000, 400_000)), &a_device, &b_device).unwrap());
}

/// A column and a row, whose product is dense.
fn outer_factors(res: &Resources, rows: usize, columns: usize) -> (Csr<f32>, Csr<f32>) {
    (
        with_columns((0..rows).map(|_| [0]), 1).upload(res),
        with_columns(std::iter::once(0..columns), columns).upload(res),
    )
}

#[test]
fn a_result_that_exceeds_memory_is_a_typed_error() {
    let (column, row) = outer_factors(&resources(), 100, 500);
    let res = limited(100_000);
    let error = multiply(&res, &column, &row).unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { wanted: 200_000, limit: Some(100_000), .. }), "{error}");
    assert_eq!(res.device().used_bytes(), 0);
}

#[test]
#[ignore = "needs a GPU"]
fn a_result_that_exceeds_its_index_type_is_a_typed_error() {
    let (res, side) = (resources(), sized(1 << 16, 30));
    let (column, row) = outer_factors(&res, side, side);
    let found = multiply(&res, &column, &row).map(|product| product.entries()).map_err(|error| error.to_string());
    let refusal = "the entry count of the product is 4294967296, but 32-bit indices allow 4294967295; use u64 indices";
    assert_eq!(found, sized(Err(refusal.to_owned()), Ok(side * side)));
}

#[test]
fn a_sparse_product_survives_running_out_at_each_allocation() {
    let (device, res) = (Device::from_env().unwrap(), resources());
    let (a, b) = (Host::<f32>::random(3, 4, 4, 1).canonical(), Host::random(4, 1 << 40, 3, 2).canonical());
    let read = |res: &Resources, (a, b): &(Csr<f32, u64>, Csr<f32, u64>)| {
        Ok([a.values().to_vec(res)?, b.values().to_vec(res)?])
    };
    let mut inputs = (a.upload(&res), b.upload(&res));
    let (found, _) = fail_each_allocation(&device, &mut inputs, read, |res, (a, b)| multiply(res, a, b));
    product(&a, &b).assert_is(&res, &found);
}

#[test]
fn a_plan_with_sorted_rows_survives_running_out_at_each_allocation() {
    let (device, res, len) = (Device::from_env().unwrap(), resources(), 5000);
    let a = with_columns::<f32, _>(std::iter::once(0..len), len);
    let b = with_columns((0..len).map(|row| (row % 100 == 0).then_some(row)), len);
    let (left, right) = (a.upload::<u32>(&res), b.upload(&res));
    let plan = MultiplyPlan::new(&res, left.pattern(), right.pattern()).unwrap();
    let mut out = Csr::new(plan.pattern().clone(), Buffer::filled(&res, 50, 7.0).unwrap()).unwrap();
    let read = |res: &Resources, out: &Csr<f32>| out.values().to_vec(res);
    fail_each_allocation(&device, &mut out, read, |res, out| plan.run_into(res, &left, &right, out));
    product(&a, &b).assert_is(&res, &out);
}

#[test]
fn dense_products_and_dot_survive_running_out_at_each_allocation() {
    let (device, res) = (Device::from_env().unwrap(), resources());
    let a = Host::<f32>::with_lengths([2, 200, 0], 300, 1).upload::<u32>(&res);
    let read = |res: &Resources, y: &Buffer<f32>| y.to_vec(res);
    for dim in [1, 4] {
        let x = Matrix::from_host(&res, &numbers(300 * dim, 1), dim).unwrap();
        let mut y = Buffer::filled(&res, 3 * dim, 1.0).unwrap();
        fail_each_allocation(&device, &mut y, read, |res, y| multiply_dense_into(res, 2.0, &a, &x, 3.0, y.view_mut()));
    }
    let mut ones = Buffer::filled(&res, 5000, 1.0).unwrap();
    let (sum, _) = fail_each_allocation(&device, &mut ones, read, |res, ones| dot(res, ones.view(), ones.view()));
    assert_eq!(sum.to_vec(&res).unwrap(), [5000.0]);
}
