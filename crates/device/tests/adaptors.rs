//! What each adaptor adds, and the helper that fails allocations, on the device in `WARPLINE_DEVICE`.

use std::sync::{Arc, Mutex};

use warpline_device::memory::{Block, Counted, HostMemory, Limited, MemoryResource, Poisoned, Pool, Stream, Tracked};
use warpline_device::testing::fail_each_allocation;
use warpline_device::{Buffer, Device, Error, Matrix, Resources, Result};

fn wrapped<R: MemoryResource + 'static>(wrap: impl FnOnce(Arc<dyn MemoryResource>) -> R) -> (Arc<R>, Resources) {
    let device = Device::from_env().unwrap();
    let memory = Arc::new(wrap(device.memory()));
    (memory.clone(), Resources::new(&device.with_memory(memory)).unwrap())
}

fn allocate(res: &Resources, bytes: usize) -> Result<Buffer<u8>> {
    Buffer::with_capacity(res, bytes)
}

#[test]
fn counts_and_limits_are_exact_over_many_streams() {
    const LIMIT: usize = 30_000;
    let (memory, res) = wrapped(|inner| Counted::new(Limited::new(inner, LIMIT)));
    let streams = [(); 5].map(|()| Resources::new(res.device()).unwrap());
    let (mut random, mut live) = (fastrand::Rng::with_seed(1), Vec::<Buffer<u8>>::new());
    let (mut used, mut peak, mut total) = (0, 0, 0);
    for round in 0..3000 {
        let wanted = random.usize(..=round.min(1500) * 3);
        if !live.is_empty() && random.u8(..5) < 2 {
            used -= live.swap_remove(random.usize(..live.len())).capacity();
        } else if let outcome = allocate(&streams[random.usize(..5)], wanted)
            && used + wanted <= LIMIT
        {
            live.push(outcome.unwrap());
            (used, total) = (used + wanted, total + wanted as u64);
        } else {
            let Err(Error::OutOfMemory { wanted: asked, used: held, limit, .. }) = allocate(&res, wanted) else {
                panic!("{wanted} bytes were not refused with {used} in use")
            };
            assert_eq!((asked, held, limit), (wanted, used, Some(LIMIT)));
        }
        peak = peak.max(used);
        assert_eq!((memory.used_bytes(), memory.peak_bytes(), memory.total_bytes()), (used, peak, total), "{round}");
    }
}

#[test]
fn refusals_never_fail_a_request_that_fits() {
    let (memory, res) = wrapped(|inner| Limited::new(inner, 1024));
    let _held = allocate(&res, 256).unwrap();
    let repeat = |bytes, fits| {
        let res = Resources::new(res.device()).unwrap();
        (0..2000).for_each(|_| assert_eq!(allocate(&res, bytes).is_ok(), fits, "{bytes} bytes"));
    };
    std::thread::scope(|scope| {
        for (bytes, fits) in [(769, false), (256, true), (256, true), (256, true), (1 << 60, false)] {
            scope.spawn(move || repeat(bytes, fits));
        }
    });
    assert_eq!(memory.used_bytes(), 256);
}

#[test]
fn a_limit_stays_when_the_resource_changes() {
    let device = Device::from_env().unwrap();
    let res = Resources::new(&device.with_memory_limit(10).with_memory(device.memory())).unwrap();
    let error = allocate(&res, 11).unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { wanted: 11, used: 0, limit: Some(10), .. }), "{error}");
}

#[test]
fn a_pool_keeps_to_its_ceiling_and_gives_everything_back() {
    const MIB: usize = 1 << 20;
    let device = Device::from_env().unwrap();
    let pool = Arc::new(Pool::new(device.memory()).with_ceiling(MIB));
    let [a, b] = [(); 2].map(|()| Resources::new(&device.with_memory(pool.clone())).unwrap());
    for _ in 0..3 {
        let quarter = allocate(&a, MIB / 4).unwrap();
        let error = allocate(&b, MIB).unwrap_err();
        assert!(matches!(error, Error::OutOfMemory { wanted: MIB, used: MIB, limit: Some(MIB), .. }), "{error}");
        drop((allocate(&b, 3 * MIB / 4).unwrap(), quarter));
        allocate(&b, MIB).unwrap();
    }
    assert_eq!((pool.held_bytes(), device.peak_bytes()), (MIB, MIB));
    drop((a, b, pool));
    assert_eq!(device.used_bytes(), 0);
}

#[test]
fn tracking_names_the_line_of_each_live_buffer() {
    let (memory, res) = wrapped(|inner| Tracked::new(inner).with_backtraces());
    let first_line = line!() + 1;
    let matrix = Matrix::from_host(&res, &[1u8, 2], 1).unwrap();
    let mut grown = Buffer::filled(&res, 1, 0u32).unwrap();
    let copy = matrix.row(0).to_buffer(&res).unwrap();
    grown.resize(&res, 5, 0).unwrap();
    let live = memory.live();
    let found: Vec<_> = live.iter().map(|block| (block.bytes(), block.origin().line() - first_line)).collect();
    assert_eq!(found, [(2, 0), (1, 2), (20, 3)]);
    assert!(live[0].to_string().starts_with(&format!("2 bytes allocated at {}:{first_line}:", file!())));
    assert!(live[0].backtrace().is_some());
    drop((matrix, grown, copy));
    assert!(memory.live().is_empty());
}

#[test]
fn poison_fills_new_and_freed_blocks() {
    let (pool, pooled) = wrapped(Pool::new);
    let poisoned = Resources::new(&pooled.device().with_memory(Poisoned::new(pool))).unwrap();
    // SAFETY: The resource writes every byte of a new block.
    let fresh = unsafe { Buffer::<u8>::unwritten(&poisoned, 300) }.unwrap();
    assert_eq!(fresh.to_vec(&poisoned).unwrap(), [0xCD; 300]);
    drop(fresh);
    assert_eq!(Buffer::filled(&poisoned, 300, 0u8).unwrap().to_vec(&poisoned).unwrap(), [0; 300]);
    // The pool gives the same memory again, to the same stream.
    let block = pooled.device().memory().allocate(300, poisoned.stream()).unwrap();
    poisoned.synchronize().unwrap();
    let freed = match pooled.gpu() {
        // SAFETY: The block is live and has been written, and the stream that wrote it has finished.
        Ok(_) => unsafe { warpline_device::interop::buffer_from_raw(&pooled, block.address(), 300, ()) },
        // SAFETY: As above.
        Err(_) => Buffer::from_host(&pooled, unsafe { std::slice::from_raw_parts(block.address() as *const u8, 300) }),
    };
    assert_eq!(freed.unwrap().to_vec(&pooled).unwrap(), [0xDD; 300]);
    // SAFETY: The block is from this resource and this stream, and its reader has finished.
    unsafe { pooled.device().memory().deallocate(block, poisoned.stream()) };
}

#[test]
fn poison_catches_an_overrun_on_the_cpu() {
    let memory = Arc::new(Poisoned::new(Device::cpu().memory()));
    let stream = Resources::new(&Device::cpu()).unwrap().stream();
    let (block, line) = (memory.allocate(10, stream).unwrap(), line!());
    // SAFETY: The byte is in the guard, which is part of the inner allocation. The block is then freed once.
    unsafe {
        *((block.address() + 11) as *mut u8) = 0;
        memory.deallocate(block, stream);
    }
    let message = memory.check().unwrap_err().to_string();
    assert!(
        message.starts_with(&format!("byte 11 of the 10-byte buffer allocated at {}:{line}:", file!())),
        "{message}"
    );
}

fn fail_each<R>(operation: impl FnMut(&Resources, &mut Buffer<u8>) -> Result<R>) -> (R, usize) {
    let device = Device::from_env().unwrap();
    let mut input = Buffer::filled(&Resources::new(&device).unwrap(), 4, 1u8).unwrap();
    fail_each_allocation(&device, &mut input, |res, input| input.to_vec(res), operation)
}

#[test]
fn every_allocation_is_failed_in_turn() {
    let mut runs = 0;
    let outcome = fail_each(|res, input| {
        runs += 1;
        input.view().to_buffer(res)?.view().to_buffer(res)?.slice(1..).to_buffer(res)?.to_vec(res)
    });
    assert_eq!((outcome, runs), ((vec![1; 3], 3), 4));
}

#[test]
#[should_panic(expected = "allocation 2 failed, and 5 bytes were not freed")]
fn a_leak_on_failure_is_caught() {
    let mut kept = Vec::new();
    fail_each(|res, _| {
        kept.push(allocate(res, 5)?);
        allocate(res, 6)
    });
}

#[test]
#[should_panic(expected = "allocation 1 failed, and the inputs changed")]
fn an_input_changed_on_failure_is_caught() {
    fail_each(|res, input| input.view_mut().fill(res, 2).and_then(|()| allocate(res, 1)));
}

#[test]
#[should_panic(expected = "allocation 1 failed, but the operation reported: the operation was cancelled")]
fn a_wrong_error_is_caught() {
    fail_each(|res, _| allocate(res, 1).map_err(|_| Error::Cancelled));
}

#[test]
fn a_block_that_a_resource_hands_out_again_is_filled_again() {
    struct KeepsOne(Mutex<Option<Block>>);
    // SAFETY: The test has one live block at a time, always of the same size.
    unsafe impl MemoryResource for KeepsOne {
        fn allocate(&self, bytes: usize, stream: Stream) -> Result<Block> {
            Ok(*self.0.lock().unwrap().get_or_insert_with(|| HostMemory.allocate(bytes, stream).unwrap()))
        }

        unsafe fn deallocate(&self, block: Block, _: Stream) {
            assert_eq!(Some(block), *self.0.lock().unwrap());
        }
    }
    let res = Resources::new(&Device::cpu().with_memory(KeepsOne(Mutex::default()))).unwrap();
    for value in [7u32, 0] {
        assert_eq!(Buffer::filled(&res, 4, value).unwrap().to_vec(&res).unwrap(), [value; 4]);
    }
}

#[test]
fn a_request_that_an_inner_limit_refuses_fails_no_other() {
    let parent = Device::cpu().with_memory_limit(1024);
    let child = parent.with_memory_limit(2048);
    assert_eq!(child.memory_limit(), Some(1024));
    let [outer, greedy, modest] = [&parent, &child, &child].map(|device| Resources::new(device).unwrap());
    drop(allocate(&greedy, 1024).unwrap());
    let _held = allocate(&outer, 512).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || (0..20_000).for_each(|_| assert!(allocate(&greedy, 768).is_err())));
        (0..20_000).for_each(|_| drop(allocate(&modest, 400).unwrap()));
    });
}
