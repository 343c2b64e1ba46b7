//! Raw `CUstream` handles and device pointers, for any library.

use std::ffi::c_void;

use super::foreign::adopt;
use crate::{Buffer, Device, Matrix, Plain, Resources, Result, View, ViewMut};

/// Resources that queue their work on another library's `CUstream` or `cudaStream_t`. Null is the default stream.
///
/// The stream must be of the GPU's primary context. Buffers made on it may outlive it.
///
/// ```no_run
/// # use warpline_device::{Device, Resources, interop};
/// # let res = Resources::new(&Device::auto()?)?;
/// let stream = interop::raw_stream(&res)?;
/// // SAFETY: The stream is that of `res`, which is dropped later.
/// let borrower = unsafe { interop::resources_on_raw(res.device(), stream) }?;
/// assert_eq!(interop::raw_stream(&borrower)?, stream);
/// # Ok::<(), warpline_device::Error>(())
/// ```
///
/// # Safety
/// The stream must stay live until the `Resources` is dropped, and any [`cudarc_stream`](super::cudarc_stream) of it.
pub unsafe fn resources_on_raw(device: &Device, stream: *mut c_void) -> Result<Resources> {
    let mut res = Resources::new(device)?;
    // SAFETY: The caller keeps the stream live.
    unsafe { res.gpu_mut()?.borrow(stream.cast(), None) }?;
    Ok(res)
}

/// The `CUstream` on which `res` queues its work, for as long as `res` lives.
///
/// This is the one call that leaves its context current on the thread, ready for the caller's own calls to the driver.
/// `res.stream().with_raw(..)` does not.
pub fn raw_stream(res: &Resources) -> Result<*mut c_void> {
    std::mem::forget(res.stream().on_gpu("a driver's stream")?.context.enter()?);
    res.stream().with_raw(|raw| raw)
}

/// Makes later work of `res` wait for the work queued so far on another library's stream. The host does not wait.
///
/// Null and 1 are the default stream, and 2 stands for every thread's own.
///
/// # Safety
/// The stream must be live.
pub unsafe fn wait_for_raw(res: &Resources, stream: *mut c_void) -> Result<()> {
    let ours = res.gpu()?.stream;
    // SAFETY: The caller vouches that the stream is live, and the check that it is of this context.
    unsafe { ours.check_foreign(stream.cast()).and_then(|()| ours.wait_for_foreign(stream.cast())) }
}

/// The address of a view, which work on [`raw_stream`] may read if it is queued before the buffer is next changed.
pub fn address<T: Plain>(res: &Resources, view: View<'_, T>) -> Result<u64> {
    Ok(view.read(res.gpu()?)?.address)
}

/// The address of a view, which work on [`raw_stream`] may write if it is queued before the buffer is next used.
pub fn address_mut<T: Plain>(res: &Resources, view: ViewMut<'_, T>) -> Result<u64> {
    Ok(view.write(res.gpu()?)?.address)
}

/// A buffer of the `len` elements at `address`, which must be aligned for them.
///
/// Dropping the buffer waits for its uses to finish, and then drops `owner`.
///
/// ```no_run
/// # use warpline_device::{Buffer, Device, Resources, interop};
/// # let res = Resources::new(&Device::auto()?)?;
/// let mut owner = Buffer::from_host(&res, &[1u32, 2, 3])?;
/// let address = interop::address_mut(&res, owner.view_mut())?;
/// // SAFETY: The owner holds three written elements, and its every use was on this stream.
/// let buffer = unsafe { interop::buffer_from_raw::<u32>(&res, address, 3, owner) }?;
/// assert_eq!(buffer.to_vec(&res)?, [1, 2, 3]);
/// # Ok::<(), warpline_device::Error>(())
/// ```
///
/// # Safety
/// The address must start `len` written elements on the GPU of `res`, which stay valid until `owner` is dropped and
/// which nothing else uses until then. Their every earlier use must come before the next work on [`raw_stream`].
pub unsafe fn buffer_from_raw<T: Plain>(
    res: &Resources,
    address: u64,
    len: usize,
    owner: impl Send + 'static,
) -> Result<Buffer<T>> {
    // SAFETY: The caller vouches for the memory. A wait fails only if the GPU is lost, and then nothing uses it.
    unsafe {
        adopt(res.gpu()?, address, len, move |stream| {
            let _ = stream.synchronize();
            drop(owner);
        })
    }
}

/// Calls `work` with a view of the `len` elements at `address`. Nothing waits for what it queues.
///
/// # Safety
/// As for [`buffer_from_raw`], until the work that `work` queues on `res` has finished.
#[doc(hidden)]
pub unsafe fn with_raw_view_mut<T: Plain, R>(
    res: &Resources,
    address: u64,
    len: usize,
    work: impl FnOnce(ViewMut<'_, T>) -> R,
) -> Result<R> {
    // SAFETY: The caller vouches for the memory.
    Ok(work(unsafe { adopt(res.gpu()?, address, len, |_| ()) }?.view_mut()))
}

/// A matrix that shares the `len` elements at `address`, as rows of `dim` each. The address must be aligned for them.
///
/// Warpline never writes them, and others may go on reading them. Dropping the matrix does not wait: `owner` is dropped
/// once its last use has finished, perhaps on the thread that completes this stream's futures. So its drop must not need a
/// lock that is held while one of those is awaited.
///
/// ```no_run
/// # use warpline_device::{Buffer, Device, Resources, interop};
/// # let res = Resources::new(&Device::auto()?)?;
/// let owner = Buffer::from_host(&res, &[1u32, 2, 3, 4, 5])?;
/// let address = interop::address(&res, owner.slice(1..))?;
/// // SAFETY: The owner holds four written elements there, and its last write was on this stream.
/// let matrix = unsafe { interop::matrix_from_raw::<u32>(&res, address, 4, 2, owner) }?;
/// assert_eq!(matrix.row(1).to_vec(&res)?, [4, 5]);
/// # Ok::<(), warpline_device::Error>(())
/// ```
///
/// # Safety
/// The address must start `len` written elements on the GPU of `res`, which stay valid and unchanged until `owner` is
/// dropped. Their last write must come before the next work of `res`, as [`wait_for_raw`] arranges.
pub unsafe fn matrix_from_raw<T: Plain>(
    res: &Resources,
    address: u64,
    len: usize,
    dim: usize,
    owner: impl Send + 'static,
) -> Result<Matrix<T>> {
    // SAFETY: The caller vouches for the memory, and a read-only matrix never gives its buffer out.
    let values = unsafe { adopt(res.gpu()?, address, len, move |stream| stream.drop_when_finished(owner)) }?;
    Matrix::read_only(values, dim)
}
