//! Faults in host code: missing waits, and memory that is given up too early.

use std::ptr::null_mut;

use warpline_device::{Backend, Buffer, Device, Grid, Out, Resources, Source, kernel_params};

use crate::cuda::{self, CUresult, DEFAULT, Kernel, call, download, record, status, stream, unwritten, upload};

const SHAPE: [u32; 3] = [1, 32, 0];

fn pinned(bytes: usize) -> *mut u32 {
    let mut start = null_mut();
    call!(cuMemHostAlloc(&mut start, bytes, 0));
    start.cast()
}

fn store(word: *mut u32, value: u32) {
    // SAFETY: The word is live pinned memory, and the emulator reads it only during driver calls.
    unsafe { word.write(value) }
}

planted! {
    no_wait_between_streams: "stream-race", |bug| {
        let [produce, consume] = ["produce", "consume"].map(|name| Kernel::load(name, false));
        let (data, out, first, second) = (upload(&[0; 32]), unwritten(32), stream(), stream());
        produce.launch(first, SHAPE, &[data]);
        if !bug {
            call!(cuStreamWaitEvent(second, record(first), 0));
        }
        consume.launch(second, SHAPE, &[data, out]);
        call!(cuStreamSynchronize(second));
        assert!(bug || download(out, 32).into_iter().eq(0..32));
    };

    event_recorded_too_early: "stream-race", |bug| {
        let (produce, data, first, second) = (Kernel::load("produce", false), unwritten(32), stream(), stream());
        let early = record(first);
        produce.launch(first, SHAPE, &[data]);
        call!(cuStreamWaitEvent(second, if bug { early } else { record(first) }, 0));
        call!(cuMemsetD32Async(data, 0, 32, second));
        call!(cuCtxSynchronize());
    };

    streams_overlap_by_a_word: "stream-race", |bug| {
        let (produce, data) = (Kernel::load("produce", false), unwritten(65));
        produce.launch(stream(), SHAPE, &[data + 4]);
        produce.launch(stream(), SHAPE, &[data + if bug { 128 } else { 132 }]);
        call!(cuCtxSynchronize());
    };

    new_stream_with_an_old_handle: "stream-race", |bug| {
        let (produce, data, old) = (Kernel::load("produce", false), unwritten(32), stream());
        produce.launch(old, SHAPE, &[data]);
        while !bug && status!(cuStreamQuery(old)) == CUresult::CUDA_ERROR_NOT_READY {}
        call!(cuStreamDestroy_v2(old));
        assert_eq!(stream(), old);
        produce.launch(old, SHAPE, &[data]);
        call!(cuCtxSynchronize());
    };

    freed_under_another_stream: "stream-race", |bug| {
        let (produce, owner, user, mut data) = (Kernel::load("produce", false), stream(), stream(), 0);
        call!(cuMemAllocAsync(&mut data, 128, owner));
        call!(cuStreamWaitEvent(user, record(owner), 0));
        produce.launch(user, SHAPE, &[data]);
        if !bug {
            call!(cuStreamWaitEvent(owner, record(user), 0));
        }
        call!(cuMemFreeAsync(data, owner));
        call!(cuCtxSynchronize());
    };

    freed_before_the_launch_runs: "use-after-free", |bug| {
        let (produce, data, stream) = (Kernel::load("produce", false), unwritten(32), stream());
        produce.launch(stream, SHAPE, &[data]);
        if !bug {
            call!(cuStreamSynchronize(stream));
        }
        call!(cuMemFree_v2(data));
        unwritten(32);
        call!(cuCtxSynchronize());
    };

    freed_twice: "use-after-free", |bug| {
        cuda::start();
        let [first, second] = [32, 32].map(unwritten);
        call!(cuMemFree_v2(first));
        call!(cuMemFree_v2(if bug { first } else { second }));
    };

    fill_past_a_buffer: "out-of-bounds", |bug| {
        cuda::start();
        call!(cuMemsetD8Async(unwritten(3), 0, 12 + usize::from(bug), DEFAULT));
    };

    download_of_a_copy_of_nothing: "unwritten", |bug| {
        cuda::start();
        let [partial, copy] = [32, 32].map(unwritten);
        call!(cuMemsetD8Async(partial, 0, 128 - usize::from(bug), DEFAULT));
        call!(cuMemcpyDtoD_v2(copy, partial, 128));
        assert_eq!(download(copy, 32), [0; 32]);
    };

    staging_reused_too_early: "host-buffer", |bug| {
        cuda::start();
        let (staging, data, stream) = (pinned(4), unwritten(2), stream());
        for word in 0..2 {
            store(staging, word);
            call!(cuMemcpyHtoDAsync_v2(data + u64::from(word) * 4, staging.cast(), 4, stream));
            if !bug {
                call!(cuEventSynchronize(record(stream)));
            }
        }
        assert_eq!(download(data, 2), [0, 1]);
    };

    host_buffer_dropped_too_early: "host-buffer", |bug| {
        cuda::start();
        let (target, stream) = (pinned(4), stream());
        call!(cuMemcpyDtoHAsync_v2(target.cast(), upload(&[7]), 4, stream));
        if !bug {
            call!(cuStreamSynchronize(stream));
        }
        call!(cuMemFreeHost(target.cast()));
    };

    packed_arguments_too_short: "parameters", |bug| {
        let consume = Kernel::load("consume", false);
        let (arguments, bytes) = ([upload(&[0]), unwritten(1)], if bug { 12usize } else { 16 });
        let mut extra = [1, arguments.as_ptr() as usize, 2, &raw const bytes as usize, 0];
        call!(cuLaunchKernel(consume.raw(), 1, 1, 1, 1, 1, 1, 0, DEFAULT, null_mut(), extra.as_mut_ptr().cast()));
    };

    kernel_declares_its_own_struct: "parameters", |bug| {
        let res = Resources::new(&Device::cuda(0).unwrap()).unwrap();
        let Backend::Cuda(gpu) = res.backend() else { unreachable!() };
        // SAFETY: The kernel writes the one element.
        let mut out = unsafe { Buffer::unwritten(&res, 1) }.unwrap();
        let params = SetParams { value: 7, offset: 0, out: out.write(gpu).unwrap() };
        // SAFETY: The one thread writes the one element, unless the emulator stops it first.
        unsafe { gpu.launch(&SET, usize::from(bug), Grid::new(1, 1), params) }.unwrap();
        assert_eq!(out.to_vec(&res).unwrap(), [7]);
    };
}

kernel_params! {
    struct SetParams<'a> {
        value: u32,
        offset: u32,
        out: Out<'a, u32>,
    }
}

static SET_SOURCE: Source = Source {
    path: "set.cu",
    text: r#"
struct Swapped { u32 offset, value; u32* out; };
extern "C" __global__ void set(const PARAMS p) { p.out[p.offset] = p.value; }"#,
    includes: &[],
};

static SET: warpline_device::Kernel<SetParams<'static>> = warpline_device::Kernel::new(&SET_SOURCE, "set")
    .with_variants(&[&[("PARAMS", "SetParams")], &[("PARAMS", "Swapped")]]);
