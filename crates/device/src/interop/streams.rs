//! cudarc's streams.

use std::sync::{Arc, Mutex};

use cudarc::driver::{CudaContext, CudaStream, DriverError};

use crate::cuda::{ContextGuard, GpuStream};
use crate::{Device, Error, Resources, Result, lock};

/// Resources that queue their work on cudarc's stream. Buffers made on it may outlive it.
///
/// The stream must be of the GPU's primary context, as those from [`CudaContext::new`] are.
pub fn resources_on(device: &Device, stream: Arc<CudaStream>) -> Result<Resources> {
    let mut res = Resources::new(device)?;
    let gpu = res.gpu_mut()?;
    let _current = enter(gpu.stream, &stream)?;
    // SAFETY: The `Gpu` holds the stream's owner until it gives the stream back.
    unsafe { gpu.borrow(stream.cu_stream(), Some(stream)) }?;
    Ok(res)
}

/// The stream on which `res` queues its work, for cudarc to queue more.
pub fn cudarc_stream(res: &Resources) -> Result<Arc<CudaStream>> {
    let gpu = res.gpu()?;
    let (context, raw) = (gpu.stream.context, gpu.stream.with_raw(|raw| raw)?);
    if let Some(stream) = &gpu.lender {
        return Ok(stream.clone());
    }
    let _current = context.enter()?;
    let theirs = shared_context(context.properties.ordinal);
    let theirs = theirs.map_err(|error| context.failure("CudaContext::new", error.0))?;
    // SAFETY: Our own stream is never destroyed, and the caller of `resources_on_raw` vouched for any other.
    Ok(unsafe { theirs.wrap_borrowed_stream(raw) })
}

/// One cudarc context for each GPU. cudarc orders a slice's uses across streams only if they are of one context that has
/// a stream of its own, so such a stream is kept.
fn shared_context(ordinal: usize) -> std::result::Result<Arc<CudaContext>, DriverError> {
    static KEPT: Mutex<Vec<Arc<CudaStream>>> = Mutex::new(Vec::new());
    let mut kept = lock(&KEPT);
    if let Some(stream) = kept.iter().find(|stream| stream.context().ordinal() == ordinal) {
        return Ok(stream.context().clone());
    }
    let context = CudaContext::new(ordinal)?;
    kept.push(context.new_stream()?);
    Ok(context)
}

/// Fails unless `ours` and `stream` can use the same memory. cudarc makes its context current and leaves it so, which
/// the guard undoes.
pub(super) fn enter(ours: &GpuStream, stream: &CudaStream) -> Result<ContextGuard> {
    let (expected, ordinal) = (ours.context.choice(), stream.context().ordinal());
    if ordinal != ours.context.properties.ordinal {
        return Err(Error::WrongDevice { expected: expected.to_string(), found: format!("cuda:{ordinal}") });
    }
    ours.context.check_is(stream.context().cu_ctx())?;
    // SAFETY: The stream is live while it is borrowed.
    unsafe { ours.check_foreign(stream.cu_stream()) }?;
    ours.context.enter()
}
