//! Sharing memory and streams with cudarc. Each side is stalled before it hands over, so that a missing wait shows.

use std::sync::{Arc, OnceLock, mpsc};
use std::thread::{self, ThreadId};
use std::time::Duration;

use cudarc::driver::{CudaContext, DevicePtr, result};
use libtest_mimic::Trial;
use warpline_device::{Buffer, Device, Error, Event, Resources, interop};

use crate::stall;
use crate::streams::cudarc_context;

pub fn trials() -> Vec<Trial> {
    on_a_gpu![
        streams_are_shared_both_ways,
        a_cudarc_slice_is_lent_and_then_given,
        a_buffer_is_lent_to_cudarc,
        raw_addresses_are_shared_both_ways,
        a_shared_matrix_is_never_written_and_outlives_its_uses,
        dropping_a_shared_matrix_does_not_wait,
        slices_on_the_per_thread_stream_are_shared,
        the_current_context_is_left_as_it_was_found,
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
    let misaligned = unsafe { interop::buffer_from_raw::<u16>(&res, address + 1, 1, ()) };
    assert!(matches!(misaligned, Err(Error::InvalidArgument { name: "address", .. })));
    // SAFETY: The owner keeps the four bytes, whose uses are all on this stream.
    let buffer = unsafe { interop::buffer_from_raw::<u8>(&res, address, 4, owner) }.unwrap();
    assert_eq!((buffer.to_vec(&res).unwrap(), gpu.used_bytes()), (vec![1, 7, 7, 1], 4));
    drop(buffer);
    assert_eq!(gpu.used_bytes(), 0);
}

fn a_shared_matrix_is_never_written_and_outlives_its_uses(gpu: &Device) {
    let (res, stream) = (Resources::new(gpu).unwrap(), cudarc_context(gpu).new_stream().unwrap());
    let theirs = interop::resources_on(gpu, stream.clone()).unwrap();
    let mut slice = stream.clone_htod(&[1u16, 2, 3, 4, 5]).unwrap();
    let _ballast = stall(&theirs);
    stream.memset_zeros(&mut slice.slice_mut(4..)).unwrap();
    let slice = Arc::new(slice);

    // SAFETY: The slice has four elements after its first, is kept by the owner, and was last written on that stream.
    let matrix = unsafe {
        interop::wait_for_raw(&res, stream.cu_stream().cast()).unwrap();
        interop::matrix_from_raw::<u16>(&res, slice.device_ptr(&stream).0 + 2, 4, 2, slice.clone()).unwrap()
    };
    let mut copy = matrix.into_buffer(&res).unwrap();
    copy.slice_mut(..1).fill(&res, 9).unwrap();
    assert_eq!(copy.to_vec(&res).unwrap(), [9, 3, 4, 0]);

    let whole = interop::matrix_from_cudarc(&res, slice.clone(), 5).unwrap();
    assert_eq!(interop::address(&res, whole.view()), Ok(slice.device_ptr(&stream).0));
    assert_eq!(whole.to_vec(&res).unwrap(), [1, 2, 3, 4, 0]);
    drop(whole);
    pollster::block_on(res.finished()).unwrap();
    assert_eq!(Arc::strong_count(&slice), 1);
}

fn dropping_a_shared_matrix_does_not_wait(gpu: &Device) {
    /// Says which thread dropped it, and whether the matrix's last use had finished by then.
    struct Owner(Arc<OnceLock<Event>>, mpsc::Sender<(ThreadId, bool)>);

    impl Drop for Owner {
        fn drop(&mut self) {
            self.1.send((thread::current().id(), self.0.get().unwrap().is_reached().unwrap())).unwrap();
        }
    }

    let res = Resources::new(gpu).unwrap();
    let values = Buffer::from_host(&res, &[1u32, 2]).unwrap();
    let address = interop::address(&res, values.view()).unwrap();
    // The stream may happen to be idle, and then the owner is dropped at once.
    let was_deferred = (0..50).any(|_| {
        let (used, (sender, dropped)) = (Arc::default(), mpsc::channel());
        // SAFETY: `values` is unchanged until the test ends, and was written on this stream.
        let matrix = unsafe { interop::matrix_from_raw::<u32>(&res, address, 2, 1, Owner(Arc::clone(&used), sender)) };
        let (matrix, _ballast) = (matrix.unwrap(), stall(&res));
        let copy = matrix.view().to_buffer(&res).unwrap();
        used.set(res.record().unwrap()).unwrap();
        drop(matrix);
        let (thread, had_finished) = dropped.recv_timeout(Duration::from_secs(60)).unwrap();
        assert!(had_finished && copy.to_vec(&res).unwrap() == [1, 2]);
        thread != thread::current().id()
    });
    assert!(was_deferred);
}

/// candle works on that stream.
fn slices_on_the_per_thread_stream_are_shared(gpu: &Device) {
    let (res, stream) = (Resources::new(gpu).unwrap(), cudarc_context(gpu).per_thread_stream());
    let mut slice = stream.clone_htod(&[1u32, 2, 3]).unwrap();
    let _ballast = stall(&res);
    interop::with_view_mut(&res, &mut slice, |mut view| view.slice_mut(2..).fill(&res, 9)).unwrap().unwrap();
    stream.memset_zeros(&mut slice.slice_mut(..1)).unwrap();
    assert_eq!(interop::matrix_from_cudarc(&res, Arc::new(slice), 1).unwrap().to_vec(&res).unwrap(), [0, 2, 9]);

    // Another thread's default stream is another stream under the same handle.
    let write = move || {
        let mut slice = stream.clone_htod(&[1u32, 2]).unwrap();
        let mut ballast = stream.alloc_zeros::<u8>(warpline_device::testing::sized(1 << 30, 1 << 10)).unwrap();
        (0..40).for_each(|_| stream.memset_zeros(&mut ballast).unwrap());
        stream.memset_zeros(&mut slice).unwrap();
        (Arc::new(slice), ballast)
    };
    let (written, read) = (mpsc::channel(), mpsc::channel::<()>());
    // The thread stays, since its end may wait for its stream.
    thread::spawn(move || (written.0.send(write()), read.1.recv()));
    let (slice, _ballast) = written.1.recv().unwrap();
    assert_eq!(interop::matrix_from_cudarc(&res, slice, 1).unwrap().to_vec(&res).unwrap(), [0, 0]);
}

fn the_current_context_is_left_as_it_was_found(gpu: &Device) {
    let primary = cudarc_context(gpu);
    let other = CudaContext::new_non_primary(primary.ordinal(), 0).unwrap();
    for found in [other.cu_ctx(), std::ptr::null_mut(), primary.cu_ctx()] {
        let stream = primary.new_stream().unwrap();
        let [mut lent, given, shared] = [(); 3].map(|()| stream.clone_htod(&[1u32, 2]).unwrap());
        // Creating a context pushed it, and setting none pops only one.
        while result::ctx::get_current().unwrap().is_some() {
            // SAFETY: Null is no context.
            unsafe { result::ctx::set_current(std::ptr::null_mut()) }.unwrap();
        }
        // SAFETY: The context is live, or null.
        unsafe { result::ctx::set_current(found) }.unwrap();
        let check = |after: &str| {
            assert_eq!(result::ctx::get_current().unwrap().unwrap_or(std::ptr::null_mut()), found, "after {after}");
        };

        let res = Resources::new(&Device::open(gpu.choice()).unwrap()).unwrap();
        let mut buffer = Buffer::from_host(&res, &vec![7u32; 1 << 20]).unwrap();
        // SAFETY: The position is within the buffer.
        unsafe { crate::kernels::poke(&res, "poke", "7", &mut buffer, 0) }.unwrap();
        crate::assert_all(&res, &buffer, 7);
        res.record().unwrap().duration_since(&res.record().unwrap()).unwrap();
        check("Warpline's own work");

        interop::cudarc_stream(&res).unwrap();
        interop::with_view_mut(&res, &mut lent, |mut view| view.fill(&res, 3)).unwrap().unwrap();
        assert_eq!(interop::with_view(&res, &lent, |view| view.to_vec(&res)), Ok(Ok(vec![3, 3])));
        interop::with_cudarc_view(&res, buffer.view(), &stream, |view| view.len()).unwrap();
        check("loans");

        drop(interop::buffer_from_cudarc(&res, given).unwrap());
        drop(interop::matrix_from_cudarc(&res, Arc::new(shared), 1).unwrap());
        drop((interop::resources_on(gpu, stream).unwrap(), buffer, res));
        check("drops");
        primary.bind_to_thread().unwrap();
    }
    primary.check_err().unwrap();
}
