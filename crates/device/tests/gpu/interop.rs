//! Sharing memory and streams with cudarc. Each side is stalled before it hands over, so that a missing wait shows.

use std::sync::Arc;

use cudarc::driver::{DevicePtr, result};
use libtest_mimic::Trial;
use warpline_device::{Buffer, Device, Error, Resources, interop};

use crate::stall;
use crate::streams::cudarc_context;

pub fn trials() -> Vec<Trial> {
    on_a_gpu![
        streams_are_shared_both_ways,
        a_cudarc_slice_is_lent_and_then_given,
        a_buffer_is_lent_to_cudarc,
        raw_addresses_are_shared_both_ways,
    ]
}

fn streams_are_shared_both_ways(gpu: &Device) {
    let context = cudarc_context(gpu);
    for stream in [context.default_stream(), context.new_stream().unwrap()] {
        let res = interop::resources_on(gpu, stream.clone()).unwrap();
        assert!(Arc::ptr_eq(&interop::cudarc_stream(&res).unwrap(), &stream));
        // SAFETY: The stream outlives the resources.
        let raw = unsafe { interop::resources_on_raw(gpu, stream.cu_stream().cast()) }.unwrap();
        assert_eq!(interop::raw_stream(&raw).unwrap(), stream.cu_stream().cast());
        assert_eq!(Buffer::filled(&res, 2, 5u8).unwrap().to_vec(&raw).unwrap(), [5, 5]);
    }
    let res = Resources::new(gpu).unwrap();
    assert_eq!(interop::cudarc_stream(&res).unwrap().cu_stream().cast(), interop::raw_stream(&res).unwrap());

    let refused = interop::resources_on(gpu, context.per_thread_stream());
    assert!(matches!(refused, Err(Error::InvalidArgument { name: "stream", .. })));
    let refused = interop::resources_on(&Device::cpu(), context.default_stream());
    assert!(matches!(refused, Err(Error::InvalidArgument { name: "device", .. })));
}

fn a_cudarc_slice_is_lent_and_then_given(gpu: &Device) {
    let (res, stream) = (Resources::new(gpu).unwrap(), cudarc_context(gpu).new_stream().unwrap());
    let theirs = interop::resources_on(gpu, stream.clone()).unwrap();
    let mut slice = stream.clone_htod(&[1u32, 2, 3, 4]).unwrap();

    let _ballast = stall(&theirs);
    stream.memset_zeros(&mut slice.slice_mut(..2)).unwrap();
    assert_eq!(interop::with_view(&res, &slice.slice(1..), |view| view.to_vec(&res)), Ok(Ok(vec![0, 3, 4])));

    let _ballast = stall(&res);
    interop::with_view_mut(&res, &mut slice.slice_mut(3..), |mut view| view.fill(&res, 9)).unwrap().unwrap();
    let seen = stream.clone_dtoh(&slice).unwrap();
    stream.synchronize().unwrap();
    assert_eq!(seen, [0, 0, 3, 9]);

    let address = slice.device_ptr(&stream).0;
    let mut buffer = interop::buffer_from_cudarc(&res, slice).unwrap();
    assert_eq!(interop::address(&res, buffer.view()), Ok(address));
    buffer.extend_from_host(&res, &[5]).unwrap();
    assert_eq!(buffer.to_vec(&res).unwrap(), [0, 0, 3, 9, 5]);
    stream.context().check_err().unwrap();
}

fn a_buffer_is_lent_to_cudarc(gpu: &Device) {
    let (res, stream) = (Resources::new(gpu).unwrap(), cudarc_context(gpu).new_stream().unwrap());
    let theirs = interop::resources_on(gpu, stream.clone()).unwrap();
    let mut buffer = Buffer::filled(&res, 4, 1u32).unwrap();

    let _ballast = stall(&res);
    buffer.slice_mut(2..).fill(&res, 2).unwrap();
    let seen = interop::with_cudarc_view(&res, buffer.slice(1..), &stream, |view| stream.clone_dtoh(&view));
    stream.synchronize().unwrap();
    assert_eq!(seen.unwrap().unwrap(), [1, 2, 2]);

    let _ballast = stall(&theirs);
    let zero =
        interop::with_cudarc_view_mut(&res, buffer.slice_mut(1..3), &stream, |mut to| stream.memset_zeros(&mut to));
    zero.unwrap().unwrap();
    assert_eq!(buffer.to_vec(&res).unwrap(), [1, 0, 0, 2]);
    stream.context().check_err().unwrap();
}

fn raw_addresses_are_shared_both_ways(gpu: &Device) {
    let res = Resources::new(gpu).unwrap();
    let mut owner = Buffer::filled(&res, 4, 1u8).unwrap();
    let address = interop::address_mut(&res, owner.view_mut()).unwrap();
    // SAFETY: The two bytes are within the buffer, which is ordered on this stream.
    unsafe { result::memset_d8_async(address + 1, 7, 2, interop::raw_stream(&res).unwrap().cast()) }.unwrap();

    // SAFETY: The address is refused before it is used.
    let misaligned = unsafe { interop::buffer_from_raw::<u8>(&res, address + 1, 3, ()) };
    assert!(matches!(misaligned, Err(Error::InvalidArgument { name: "address", .. })));
    // SAFETY: The owner keeps the four bytes, whose uses are all on this stream.
    let buffer = unsafe { interop::buffer_from_raw::<u8>(&res, address, 4, owner) }.unwrap();
    assert_eq!((buffer.to_vec(&res).unwrap(), gpu.used_bytes()), (vec![1, 7, 7, 1], 4));
    drop(buffer);
    assert_eq!(gpu.used_bytes(), 0);
}
