//! Running out of memory, and the calls that take none.

use warpline_device::testing::fail_each_allocation;
use warpline_sparse::{
    AddPlan, AssemblyPlan, Buffer, Coo, Csr, Matrix, Norm, Resources, Result, TransposePlan, add, diagonal, drop_zeros,
    row_norms, scale_columns, scale_rows_in_place, transpose,
};

use crate::common::{Host, resources};
use crate::coordinates;

fn unsorted() -> Host<f32> {
    Host::new(&[&[(2, 1.0), (0, 2.0), (2, 3.0)], &[], &[(1, 0.0), (2, -4.0)]], 3)
}

/// The values that `operation` gives in the end.
#[track_caller]
fn survived(mut operation: impl FnMut(&Resources, &mut Csr<f32>) -> Result<Buffer<f32>>) -> Vec<f32> {
    let res = resources();
    let read = |res: &Resources, matrix: &Csr<f32>| matrix.values().to_vec(res);
    let (values, _) = fail_each_allocation(res.device(), &mut unsorted().upload(&res), read, &mut operation);
    values.to_vec(&res).unwrap()
}

#[track_caller]
fn survived_matrix(mut operation: impl FnMut(&Resources, &Csr<f32>) -> Result<Csr<f32>>) -> Vec<f32> {
    survived(|res, matrix| Ok(operation(res, matrix)?.into_parts().1))
}

#[test]
fn building_and_converting_survive_running_out() {
    let merged = [2.0, 4.0, 0.0, -4.0];
    assert_eq!(survived_matrix(|res, _| Csr::from_host(res, &[0, 2], &[1, 0], &[1.0, 2.0], 2)), [1.0, 2.0]);
    let assemble = |res: &Resources| Coo::from_host(res, &[1, 0, 1], &[0, 0, 0], &[1.0, 2.0, 3.0], (2, 1))?.to_csr(res);
    assert_eq!(survived_matrix(|res, _| assemble(res)), [2.0, 4.0]);
    assert_eq!(survived(|res, matrix| matrix.to_coo(res)?.values().to_buffer(res)), merged);
    assert_eq!(survived(|res, matrix| Ok(matrix.to_index::<u64>(res)?.into_parts().1)), merged);
    assert_eq!(survived_matrix(|res, matrix| matrix.slice_rows(res, ..1)), [2.0, 4.0]);
    assert_eq!(survived(|res, matrix| matrix.to_dense(res)?.into_buffer(res))[..3], [2.0, 0.0, 4.0]);
    assert_eq!(survived_matrix(|res, _| Csr::from_dense(res, &Matrix::from_host(res, &[0.0, 5.0], 1)?)), [5.0]);
}

#[test]
fn operations_survive_running_out() {
    let res = resources();
    let factors = Buffer::from_host(&res, &[1.0, 2.0, 3.0]).unwrap();
    let other = Host::new(&[&[], &[(1, 7.0)], &[]], 3).upload(&res);
    assert_eq!(survived_matrix(|res, matrix| add(res, 1.0, matrix, 1.0, &other)), [2.0, 4.0, 7.0, 0.0, -4.0]);
    assert_eq!(survived_matrix(transpose), [2.0, 0.0, 4.0, -4.0]);
    assert_eq!(survived_matrix(|res, _| transpose(res, &other)), [7.0]);
    assert_eq!(survived_matrix(drop_zeros), [2.0, 4.0, -4.0]);
    assert_eq!(survived_matrix(|res, matrix| scale_columns(res, matrix, factors.view())), [2.0, 12.0, 0.0, -12.0]);
    assert_eq!(survived(|res, matrix| diagonal(res, matrix)), [2.0, 0.0, -4.0]);
    assert_eq!(survived(|res, matrix| row_norms(res, matrix, Norm::L1)), [6.0, 0.0, 4.0]);
    let in_place = survived(|own, matrix| {
        scale_rows_in_place(own, matrix, factors.view())?;
        matrix.values().to_buffer(&res)
    });
    assert_eq!(in_place, [1.0, 2.0, 3.0, 0.0, -12.0]);
}

#[test]
fn numeric_phases_allocate_nothing() {
    let res = resources();
    let no_memory = Resources::new(&res.device().with_memory_limit(0)).unwrap();
    for host in [unsorted(), unsorted().canonical()] {
        let (matrix, entries) = (host.upload::<u32>(&res), coordinates::<_, u32>(&res, &host));
        let plan = AddPlan::new(&res, matrix.pattern(), matrix.pattern()).unwrap();
        let mut out = plan.run(&res, 0.0, &matrix, 0.0, &matrix).unwrap();
        plan.run_into(&no_memory, 1.0, &matrix, 1.0, &matrix, &mut out).unwrap();
        host.canonical().map(|value| 2.0 * value).assert_is(&res, &out);

        let plan = TransposePlan::new(&res, matrix.pattern()).unwrap();
        plan.run_into(&no_memory, &matrix, &mut plan.run(&res, &matrix).unwrap()).unwrap();
        let plan = AssemblyPlan::new(&res, entries.pattern()).unwrap();
        plan.run_into(&no_memory, &entries, &mut plan.run(&res, &entries).unwrap()).unwrap();
    }
}
