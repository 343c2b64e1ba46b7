//! cudarc's slices and views.
//!
//! cudarc orders a slice's uses on the slice's own stream when asked for its pointer. So each hand-over only has to
//! order that one stream against ours.

use std::sync::Arc;

use cudarc::driver::{CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut};

use super::foreign::adopt;
use super::raw::matrix_from_raw;
use super::streams::enter;
use crate::cuda::GpuStream;
use crate::{Buffer, Gpu, Matrix, Plain, Resources, Result, View, ViewMut};

/// cudarc's own slices and views. Its pointer traits are safe to implement, so another type's length proves nothing.
pub trait OfCudarc {}

impl<T> OfCudarc for CudaSlice<T> {}
impl<T> OfCudarc for CudaView<'_, T> {}
impl<T> OfCudarc for CudaViewMut<'_, T> {}

/// Takes over cudarc's slice. Dropping the buffer drops the slice. It counts towards no memory limit.
pub fn buffer_from_cudarc<T: Plain>(res: &Resources, mut slice: CudaSlice<T>) -> Result<Buffer<T>> {
    let (gpu, stream, len) = (res.gpu()?, slice.stream().clone(), slice.len());
    let _current = enter(gpu.stream, &stream)?;
    let (address, _) = slice.device_ptr_mut(&stream);
    // SAFETY: The slice stays whole and unused inside the buffer, and its stream follows its every earlier use.
    unsafe { adopt_from(gpu, stream, address, len, slice) }
}

/// Shares cudarc's slice as rows of `dim` values, to read. It counts towards no memory limit.
///
/// The slice's reference is dropped once the matrix and its clones are, and their uses have finished. Nothing waits.
pub fn matrix_from_cudarc<T: Plain>(res: &Resources, slice: Arc<CudaSlice<T>>, dim: usize) -> Result<Matrix<T>> {
    let (gpu, stream) = (res.gpu()?, slice.stream().clone());
    let _current = enter(gpu.stream, &stream)?;
    let (address, _) = slice.device_ptr(&stream);
    // SAFETY: The stream is live and has been checked, and follows the slice's last write. Nothing can write or free a
    // slice while it is shared.
    unsafe {
        gpu.stream.wait_for_foreign(stream.cu_stream())?;
        matrix_from_raw(res, address, slice.len(), dim, slice)
    }
}

/// Calls `work` with a view of cudarc's slice or view.
pub fn with_view<T: Plain, R>(
    res: &Resources,
    slice: &(impl DevicePtr<T> + OfCudarc),
    work: impl FnOnce(View<'_, T>) -> R,
) -> Result<R> {
    let (gpu, stream) = (res.gpu()?, slice.stream());
    let _current = enter(gpu.stream, stream)?;
    let (address, _records_the_read) = slice.device_ptr(stream);
    // SAFETY: The buffer is only read, and is dropped within the borrow. The slice's stream follows its last write.
    let buffer = unsafe { adopt_from(gpu, stream.clone(), address, slice.len(), ()) }?;
    Ok(work(buffer.view()))
}

/// Calls `work` with a view through which cudarc's slice or view can be written.
pub fn with_view_mut<T: Plain, R>(
    res: &Resources,
    slice: &mut (impl DevicePtrMut<T> + OfCudarc),
    work: impl FnOnce(ViewMut<'_, T>) -> R,
) -> Result<R> {
    let (gpu, stream, len) = (res.gpu()?, slice.stream().clone(), slice.len());
    let _current = enter(gpu.stream, &stream)?;
    let (address, _records_the_write) = slice.device_ptr_mut(&stream);
    // SAFETY: The buffer is dropped within the exclusive borrow. The slice's stream follows its every earlier use.
    let mut buffer = unsafe { adopt_from(gpu, stream.clone(), address, len, ()) }?;
    Ok(work(buffer.view_mut()))
}

/// Calls `work` with `view` as cudarc's type, on `stream`.
///
/// ```no_run
/// # use warpline_device::{Buffer, Device, Resources, interop};
/// # let res = Resources::new(&Device::auto()?)?;
/// let (ours, stream) = (Buffer::from_host(&res, &[1u32, 2, 3])?, interop::cudarc_stream(&res)?);
/// let theirs = interop::with_cudarc_view(&res, ours.slice(1..), &stream, |view| stream.clone_dtod(&view))??;
/// assert_eq!(interop::with_view(&res, &theirs, |view| view.to_vec(&res))??, [2, 3]);
/// assert_eq!(interop::buffer_from_cudarc(&res, theirs)?.to_vec(&res)?, [2, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn with_cudarc_view<T: Plain, R>(
    res: &Resources,
    view: View<'_, T>,
    stream: &Arc<CudaStream>,
    work: impl FnOnce(CudaView<'_, T>) -> R,
) -> Result<R> {
    let gpu = res.gpu()?;
    // SAFETY: The view is ordered on our stream, and is borrowed for longer than the loan, which only reads it.
    unsafe { lend(gpu.stream, view.read(gpu)?.address, view.len(), stream, |slice| work(slice.as_view())) }
}

/// Calls `work` with `view` as cudarc's type, on `stream`, to be written.
pub fn with_cudarc_view_mut<T: Plain, R>(
    res: &Resources,
    view: ViewMut<'_, T>,
    stream: &Arc<CudaStream>,
    work: impl FnOnce(CudaViewMut<'_, T>) -> R,
) -> Result<R> {
    let (gpu, len) = (res.gpu()?, view.len());
    // SAFETY: The view is ordered on our stream for writing, and is borrowed exclusively for longer than the loan.
    unsafe { lend(gpu.stream, view.write(gpu)?.address, len, stream, |slice| work(slice.as_view_mut())) }
}

/// A buffer whose uses come after the work now on `stream`, and before what is queued there once it is dropped.
///
/// # Safety
/// As for [`adopt`], but the elements are ordered on `stream`, which has been checked, and valid until `owner` is dropped.
unsafe fn adopt_from<T: Plain>(
    gpu: &Gpu,
    stream: Arc<CudaStream>,
    address: u64,
    len: usize,
    owner: impl Send + 'static,
) -> Result<Buffer<T>> {
    // SAFETY: The stream is held until its last use, and the caller vouches for the rest.
    unsafe {
        gpu.stream.wait_for_foreign(stream.cu_stream())?;
        adopt(gpu, address, len, move |ours| {
            if let Err(error) = ours.make_foreign_wait(stream.cu_stream()) {
                ours.context.fail(error);
            }
            drop(owner);
        })
    }
}

/// # Safety
/// `address` must start `len` elements that `ours` may use as `work` does. `work` must not take or replace the slice.
unsafe fn lend<T, R>(
    ours: &GpuStream,
    address: u64,
    len: usize,
    stream: &Arc<CudaStream>,
    work: impl FnOnce(&mut CudaSlice<T>) -> R,
) -> Result<R> {
    let _current = enter(ours, stream)?;
    // SAFETY: The stream is live and has been checked.
    unsafe { ours.make_foreign_wait(stream.cu_stream()) }?;
    let mut loan = Loan { ours, stream, slice: None };
    // SAFETY: The caller vouches for the elements. The loan leaks the slice, so cudarc never frees the pointer.
    let slice = loan.slice.insert(unsafe { stream.upgrade_device_ptr(address, len) });
    // Marks this point as the slice's last write, for cudarc's other streams to wait for.
    drop(slice.device_ptr_mut(stream));
    Ok(work(slice))
}

/// Takes memory back from cudarc, even if the borrower panics.
struct Loan<'a, T> {
    ours: &'a GpuStream,
    stream: &'a CudaStream,
    slice: Option<CudaSlice<T>>,
}

impl<T> Drop for Loan<'_, T> {
    fn drop(&mut self) {
        // Leaking makes the slice's stream wait for its uses on any other.
        self.slice.take().map(CudaSlice::leak);
        // SAFETY: The stream is borrowed, and has been checked.
        if let Err(error) = unsafe { self.ours.wait_for_foreign(self.stream.cu_stream()) } {
            self.ours.context.fail(error);
        }
    }
}
