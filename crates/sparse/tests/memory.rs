//! Running out of memory.

use warpline_device::testing::fail_each_allocation;
use warpline_sparse::{Buffer, Csr, Device, Pattern, Resources, transpose_entries as transpose};

#[test]
fn building_and_transposing_survive_running_out_at_each_allocation() {
    let device = Device::from_env().unwrap();
    let res = Resources::new(&device).unwrap();
    let (mut matrix, _) = fail_each_allocation(
        &device,
        &mut (),
        |_, ()| Ok(()),
        |res, ()| {
            let pattern =
                Pattern::new(res, Buffer::from_host(res, &[0, 2, 3])?, Buffer::from_host(res, &[2, 0, 1])?, 3)?;
            Csr::new(pattern, Buffer::from_host(res, &[1.0f32, 2.0, 3.0])?)
        },
    );
    let read = |res: &Resources, matrix: &Csr<f32>| matrix.values().to_vec(res);
    let (transposed, _) = fail_each_allocation(&device, &mut matrix, read, |res, matrix| transpose(res, matrix));
    assert_eq!(read(&res, &transposed).unwrap(), [2.0, 3.0, 1.0]);
}
