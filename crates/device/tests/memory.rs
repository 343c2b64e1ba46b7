//! Counting and limiting memory, on the device in `WARPLINE_DEVICE`.

use std::sync::Barrier;

use warpline_device::{Backend, Buffer, Device, Error, Resources, Result};

fn allocate(device: &Device, bytes: usize) -> Result<Buffer<u8>> {
    Buffer::with_capacity(&Resources::new(device)?, bytes)
}

#[test]
fn live_and_peak_bytes_are_counted() {
    let device = Device::from_env().unwrap();
    let [large, small, empty, also_empty] = [1000, 24, 0, 0].map(|bytes| allocate(&device, bytes).unwrap());
    drop((large, empty));
    assert_eq!((device.used_bytes(), device.peak_bytes()), (24, 1024));
    drop((small, also_empty));
    assert_eq!((device.used_bytes(), device.peak_bytes()), (0, 1024));
}

#[test]
fn a_limit_is_exact_and_a_refusal_changes_nothing() {
    let whole = Device::from_env().unwrap();
    let device = whole.with_memory_limit(1024);
    let held = allocate(&device, 1000).unwrap();
    let error = allocate(&device, 25).unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { wanted: 25, used: 1000, limit: Some(1024), .. }), "{error}");
    assert!(error.to_string().starts_with("cannot allocate 25 bytes: 1000 of the memory limit of 1024 are in use"));
    assert_eq!((device.used_bytes(), device.peak_bytes(), whole.used_bytes()), (1000, 1000, 1000));
    allocate(&device, 24).unwrap();
    drop(held);
    allocate(&device, 1024).unwrap();
    allocate(&whole, 2048).unwrap();
}

#[test]
fn one_of_two_racing_requests_fits() {
    let device = Device::from_env().unwrap().with_memory_limit(1024);
    let start = Barrier::new(2);
    let race = || {
        start.wait();
        allocate(&device, 768)
    };
    for _ in 0..50 {
        let results = std::thread::scope(|scope| [scope.spawn(race), scope.spawn(race)].map(|t| t.join().unwrap()));
        assert_eq!((results.iter().flatten().count(), device.used_bytes()), (1, 768));
    }
}

#[test]
fn impossible_sizes_are_errors() {
    let res = Resources::new(&Device::from_env().unwrap()).unwrap();
    let held = Buffer::filled(&res, 10, 1u8).unwrap();
    for wanted in [1 << 60, isize::MAX as usize, usize::MAX] {
        let error = allocate(res.device(), wanted).unwrap_err();
        assert!(
            matches!(error, Error::OutOfMemory { wanted: asked, used: 10, limit: None, .. } if asked == wanted),
            "{error}"
        );
    }
    let overflow = Buffer::<u64>::with_capacity(&res, usize::MAX / 4);
    assert!(matches!(overflow, Err(Error::InvalidArgument { name: "length", .. })));
    assert_eq!((held.to_vec(&res).unwrap(), res.device().peak_bytes()), (vec![1; 10], 10));
}

#[test]
fn cpu_scratch_is_aligned_and_zeroed() {
    let res = Resources::new(&Device::cpu()).unwrap();
    let Backend::Cpu(cpu) = res.backend() else { panic!("the CPU has the CPU back end") };
    for len in [0, 1, 100, 100, 5 << 20, 5 << 20] {
        // SAFETY: The CPU's memory is initialised.
        let mut buffer = unsafe { Buffer::<u8>::unwritten(&res, len) }.unwrap();
        let bytes = buffer.host_mut(cpu).unwrap();
        assert!(bytes.as_ptr().addr().is_multiple_of(64) && bytes.iter().all(|&byte| byte == 0), "len={len}");
        bytes.fill(0xff);
    }
}
