//! A fatal fault ends the GPU's use for the whole process, so this test has a process to itself.

use warpline_device::{Grid, Kernel, Out, kernel_params};
use warpline_sparse::{Buffer, Csr, Device, Error, Metric, PreparedDistances, Resources};

kernel_params! {
    struct TrapParams<'a> {
        out: Out<'a, f64>,
    }
}

#[test]
#[ignore = "needs a GPU"]
fn after_a_fault_amid_f64_distances_every_call_reports_it_and_everything_drops() {
    let device = Device::from_env().unwrap();
    let res = Resources::new(&device).unwrap();
    let matrix = Csr::from_host(&res, &[0u32, 1, 3], &[7, 7, 9999], &[1f64, 3.0, 4.0], 10_000).unwrap();
    let prepared = PreparedDistances::new(&res, &matrix, &matrix, Metric::Manhattan).unwrap();
    let mut out = Buffer::filled(&res, 4, -1.0).unwrap();
    prepared.compute_into(&res, 0..2, out.view_mut()).unwrap();
    assert_eq!(out.to_vec(&res).unwrap(), [0.0, 6.0, 6.0, 0.0]);

    let kernel = Kernel::from_source("crash", r#"extern "C" __global__ void crash(const TrapParams p) { __trap(); }"#);
    let gpu = res.gpu().unwrap();
    // SAFETY: The kernel touches no memory.
    unsafe { gpu.launch(kernel, 0, Grid::new(1, 1), TrapParams { out: out.write(gpu).unwrap() }) }.unwrap();
    // The distances may be queued before the fault is known.
    let fault = prepared.compute_into(&res, 0..2, out.view_mut()).and_then(|()| res.synchronize()).unwrap_err();
    assert!(matches!(fault, Error::Fault { .. }), "{fault}");
    assert_eq!(prepared.compute_into(&res, 0..2, out.view_mut()).unwrap_err(), fault);
    assert_eq!(PreparedDistances::new(&res, &matrix, &matrix, Metric::Manhattan).unwrap_err(), fault);

    drop(prepared);
    drop((matrix, out, res));
    assert_eq!(device.used_bytes(), 0);
}
