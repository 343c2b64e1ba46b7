//! One suite for every resource and adaptor.

use std::sync::Arc;

use libtest_mimic::Trial;
use warpline_device::memory::*;
use warpline_device::{Buffer, Device, Error, Resources};

use crate::assert_all;
use crate::support::needs_a_gpu;

type Make = fn(&Device) -> Arc<dyn MemoryResource>;
type Test = fn(&Device);

const ON_BOTH: [(&str, Make); 6] = [
    ("default", Device::memory),
    ("pool", |device| Arc::new(Pool::new(device.memory()))),
    ("limited", |device| Arc::new(Limited::new(device.memory(), 1 << 30))),
    ("counted", |device| Arc::new(Counted::new(device.memory()))),
    ("tracked", |device| Arc::new(Tracked::new(device.memory()))),
    ("poisoned_pool", |device| Arc::new(Poisoned::new(Pool::new(device.memory())))),
];

const ON_A_GPU: [(&str, Make); 6] = [
    ("device", |_| Arc::new(DeviceMemory)),
    ("async", |_| Arc::new(AsyncMemory)),
    ("managed", |_| Arc::new(ManagedMemory)),
    ("pinned", |_| Arc::new(PinnedMemory)),
    ("async_pool", |_| Arc::new(Pool::new(AsyncMemory))),
    ("pinned_pool", |_| Arc::new(Pool::new(PinnedMemory))),
];

const SUITE: [(&str, Test); 4] = [
    ("blocks_are_aligned_and_apart", blocks_are_aligned_and_apart),
    ("buffers_keep_their_contents_across_threads", buffers_keep_their_contents_across_threads),
    ("a_block_is_not_reused_under_a_reader", a_block_is_not_reused_under_a_reader),
    ("impossible_sizes_are_refused", impossible_sizes_are_refused),
];

pub fn trials() -> Vec<Trial> {
    let mut trials = on_a_gpu![the_host_uses_pinned_and_managed_memory_in_place, memory_serves_only_its_own_device];
    for (test_name, test) in SUITE {
        for (name, make) in ON_BOTH.into_iter().chain([("host", (|_| Arc::new(HostMemory)) as Make)]) {
            trials.push(Trial::test(format!("cpu::{name}::{test_name}"), move || {
                let cpu = Device::cpu();
                test(&cpu.with_memory(make(&cpu)));
                Ok(())
            }));
        }
        for (name, make) in ON_BOTH.into_iter().chain(ON_A_GPU) {
            trials.push(needs_a_gpu(&format!("{name}::{test_name}"), move |gpu| test(&gpu.with_memory(make(gpu)))));
        }
    }
    trials
}

fn blocks_are_aligned_and_apart(device: &Device) {
    let res = Resources::new(device).unwrap();
    let (memory, stream) = (device.memory(), res.stream());
    let sizes = [0, 0, 1, 255, 256, 257, 4096, 1 << 20, 1];
    let mut blocks = sizes.map(|bytes| memory.allocate(bytes, stream).unwrap());
    assert_eq!((blocks.map(|block| block.bytes()), device.used_bytes()), (sizes, sizes.iter().sum()));
    blocks.sort_by_key(Block::address);
    assert!(blocks.iter().all(|block| block.address().is_multiple_of(if device.is_gpu() { 256 } else { 64 })));
    assert!(blocks.is_sorted_by(|low, high| low.address() + low.bytes() as u64 <= high.address()));
    // SAFETY: Each block is from this resource and this stream, and has not been used.
    blocks.into_iter().for_each(|block| unsafe { memory.deallocate(block, stream) });
    assert_eq!(device.used_bytes(), 0);
}

fn buffers_keep_their_contents_across_threads(device: &Device) {
    let churn = |seed: u32| {
        let (res, mut random) = (Resources::new(device).unwrap(), fastrand::Rng::with_seed(seed.into()));
        let mut live: [Option<(Buffer<u32>, u32)>; 6] = Default::default();
        for round in 0..40 {
            let (len, value) = (random.usize(..40_000) >> random.u32(..12), seed * round);
            let buffer = match round % 2 {
                0 => Buffer::filled(&res, len, value),
                _ => Buffer::from_host(&res, &vec![value; len]),
            };
            if let Some((old, value)) = live[random.usize(..6)].replace((buffer.unwrap(), value)) {
                assert_all(&res, &old, value);
            }
        }
        live
    };
    let left = std::thread::scope(|scope| [0, 1, 99].map(|seed| scope.spawn(move || churn(seed))).map(|t| t.join()));
    let res = Resources::new(device).unwrap();
    left.into_iter().flat_map(Result::unwrap).flatten().for_each(|(buffer, value)| assert_all(&res, &buffer, value));
    assert_eq!(device.used_bytes(), 0);
}

fn a_block_is_not_reused_under_a_reader(device: &Device) {
    let [owner, reader] = [(); 2].map(|()| Resources::new(device).unwrap());
    let buffer = Buffer::filled(&owner, 50_000, 1u32).unwrap();
    let mut copy = Buffer::filled(&reader, 50_000, 0u32).unwrap();
    let _ballast = crate::stall(&reader);
    copy.view_mut().copy_from(&reader, buffer.view()).unwrap();
    drop(buffer);
    let reused = Buffer::filled(&owner, 50_000, 2u32).unwrap();
    assert_all(&owner, &reused, 2);
    assert_all(&owner, &copy, 1);
}

fn impossible_sizes_are_refused(device: &Device) {
    let res = Resources::new(device).unwrap();
    let held = Buffer::filled(&res, 10, 1u32).unwrap();
    for bytes in [1 << 60, isize::MAX as usize, usize::MAX] {
        let error = Buffer::<u8>::with_capacity(&res, bytes).unwrap_err();
        assert!(matches!(error, Error::OutOfMemory { wanted, .. } if wanted == bytes), "{error}");
    }
    assert_eq!((device.used_bytes(), device.peak_bytes()), (40, 40));
    assert_all(&res, &held, 1);
}

fn the_host_uses_pinned_and_managed_memory_in_place(gpu: &Device) {
    let plain = Resources::new(gpu).unwrap();
    for device in
        [gpu.with_memory(PinnedMemory), gpu.with_memory(ManagedMemory), gpu.with_memory(Pool::new(PinnedMemory))]
    {
        let res = Resources::new(&device).unwrap();
        let mut buffer = Buffer::filled(&res, 4, 1u32).unwrap();
        let _ballast = crate::stall(&plain);
        buffer.slice_mut(2..).fill(&plain, 2).unwrap();
        assert_eq!(buffer.slice(1..).as_slice(&res).unwrap(), [1, 2, 2]);
        buffer.slice_mut(1..).into_slice(&res).unwrap()[2] = 3;
        assert_eq!(buffer.view().to_buffer(&plain).unwrap().to_vec(&plain).unwrap(), [1, 1, 2, 3]);
    }
    let on_the_gpu = Buffer::filled(&plain, 1, 0u8).unwrap();
    assert!(matches!(on_the_gpu.view().as_slice(&plain), Err(Error::WrongDevice { .. })));
}

fn memory_serves_only_its_own_device(gpu: &Device) {
    let allocate = |device: Device| Buffer::filled(&Resources::new(&device)?, 1, 0u8);
    let pool = Arc::new(Pool::new(DeviceMemory));
    allocate(gpu.with_memory(pool.clone())).unwrap();
    for device in
        [gpu.with_memory(HostMemory), Device::cpu().with_memory(DeviceMemory), Device::cpu().with_memory(pool)]
    {
        assert!(matches!(allocate(device), Err(Error::InvalidArgument { name: "device", .. })));
    }
}
