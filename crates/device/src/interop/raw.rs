//! Raw `CUstream` handles and device pointers, for any library.

use std::ffi::c_void;

use super::foreign::adopt;
use crate::memory::GPU_ALIGN;
use crate::{Buffer, Device, Plain, Resources, Result, View, ViewMut};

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

/// The `CUstream` on which `res` queues its work, for as long as `res` lives. Also makes its context current.
pub fn raw_stream(res: &Resources) -> Result<*mut c_void> {
    res.stream().with_raw(|raw| raw)
}

/// The address of a view, which work on [`raw_stream`] may read if it is queued before the buffer is next changed.
pub fn address<T: Plain>(res: &Resources, view: View<'_, T>) -> Result<u64> {
    Ok(view.read(res.gpu()?)?.address)
}

/// The address of a view, which work on [`raw_stream`] may write if it is queued before the buffer is next used.
pub fn address_mut<T: Plain>(res: &Resources, view: ViewMut<'_, T>) -> Result<u64> {
    Ok(view.write(res.gpu()?)?.address)
}

/// A buffer of the `len` elements at `address`, which must be a multiple of 256.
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
/// The address must start `len` written elements on the GPU of `res`, which stay valid until `owner` is dropped and which
/// nothing else uses until then. Their every earlier use must come before the next work on [`raw_stream`].
pub unsafe fn buffer_from_raw<T: Plain>(
    res: &Resources,
    address: u64,
    len: usize,
    owner: impl Send + 'static,
) -> Result<Buffer<T>> {
    // SAFETY: The caller vouches for the memory. A wait fails only if the GPU is lost, and then nothing uses it.
    unsafe {
        adopt(res.gpu()?, address, len, GPU_ALIGN, move |stream| {
            let _ = stream.synchronize();
            drop(owner);
        })
    }
}
