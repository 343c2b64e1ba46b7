//! The pool across streams, and streams that come and go.

use std::sync::Arc;

use cudarc::driver::CudaContext;
use libtest_mimic::Trial;
use warpline_device::memory::{DeviceMemory, Pool};
use warpline_device::{Buffer, Device, DeviceChoice, Error, Resources, interop};

use crate::{assert_all, stall};

const LEN: usize = 1 << 18;

pub fn trials() -> Vec<Trial> {
    on_a_gpu![
        a_block_taken_from_a_stalled_stream_keeps_its_new_data,
        a_destroyed_stream_leaves_nothing_stale,
        two_devices_do_not_mix,
    ]
}

/// The pool has room for just one buffer of `LEN` words, so every such buffer has the same memory.
fn with_one_block(gpu: &Device) -> Device {
    gpu.with_memory(Pool::new(DeviceMemory).with_ceiling(4 * LEN))
}

pub fn cudarc_context(gpu: &Device) -> Arc<CudaContext> {
    let DeviceChoice::Cuda(ordinal) = gpu.choice() else { panic!("{gpu:?} is not a GPU") };
    CudaContext::new(ordinal).unwrap()
}

fn a_block_taken_from_a_stalled_stream_keeps_its_new_data(gpu: &Device) {
    let device = with_one_block(gpu);
    let [a, b, c] = [(); 3].map(|()| Resources::new(&device).unwrap());
    let mut first = Buffer::filled(&a, LEN, 0u32).unwrap();
    let _ballast = stall(&a);
    first.view_mut().fill(&a, 1).unwrap();
    drop(first);
    drop(Buffer::<u8>::with_capacity(&b, 256).unwrap());
    let last = Buffer::filled(&c, LEN, 2u32).unwrap();
    c.synchronize().and_then(|()| a.synchronize()).unwrap();
    assert_all(&c, &last, 2);
}

/// The driver is apt to give each new stream the handle of the one destroyed just before.
fn a_destroyed_stream_leaves_nothing_stale(gpu: &Device) {
    let (device, context) = (with_one_block(gpu), cudarc_context(gpu));
    let reader = Resources::new(gpu).unwrap();
    let (mut copies, mut ballast) = (Vec::new(), Vec::new());
    for round in 0..6 {
        let stream = context.new_stream().unwrap();
        let (res, watch) = (interop::resources_on(&device, stream.clone()).unwrap(), Arc::downgrade(&stream));
        let mut buffer = Buffer::filled(&res, LEN, 99).unwrap();
        ballast.push(stall(&res));
        buffer.view_mut().fill(&res, round).unwrap();
        drop((stream, res));
        assert!(watch.upgrade().is_none(), "something still holds the stream");
        copies.push(buffer.view().to_buffer(&reader).unwrap());
    }
    (0..).zip(&copies).for_each(|(round, copy)| assert_all(&reader, copy, round));
}

/// The CPU is always among the others.
fn two_devices_do_not_mix(gpu: &Device) {
    let res = Resources::new(gpu).unwrap();
    let mut buffer = Buffer::from_host(&res, &[1u32, 2]).unwrap();
    let choices = Device::gpus().unwrap().into_iter().map(|info| info.choice()).chain([DeviceChoice::Cpu]);
    for choice in choices.filter(|&choice| choice != gpu.choice()) {
        let other = Resources::new(&Device::open(choice).unwrap()).unwrap();
        let wrong = buffer.view_mut().fill(&other, 0).unwrap_err();
        let Error::WrongDevice { expected, found, .. } = &wrong else { panic!("{wrong}") };
        assert_eq!([expected, found], [&choice.to_string(), &gpu.choice().to_string()]);
        assert_eq!(buffer.resize(&other, 1, 0), Err(wrong.clone()));
        assert_eq!(buffer.view().to_buffer(&other).unwrap_err(), wrong);
        let copy = buffer.view().to_device(&res, &other).unwrap();
        assert_eq!(copy.view().to_device(&other, &res).unwrap().to_vec(&res).unwrap(), [1, 2]);
        assert!(other.record().unwrap().duration_since(&res.record().unwrap()).is_err());
    }
}
