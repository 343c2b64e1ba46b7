//! What every operation takes: a device and one stream.

use std::fmt;

use crate::device::Kind;
use crate::{CancelToken, Cpu, Device, Error, Gpu, Progress, Result};

/// A device and one stream of work on it. Cheap: make one for each thread.
///
/// Buffers may be used with any `Resources` of their device, and may outlive the one that made them.
pub struct Resources {
    device: Device,
    cpu: Cpu,
    gpu: Option<Gpu>,
    progress: Option<Box<dyn Fn(Progress) + Send + Sync>>,
    cancel: Option<CancelToken>,
}

/// The back end that an operation must use.
#[derive(Clone, Copy, Debug)]
pub enum Backend<'a> {
    /// Threads on the host.
    Cpu(&'a Cpu),
    /// A stream on a GPU.
    Cuda(&'a Gpu),
}

impl Resources {
    /// Resources on `device`, with a stream of their own.
    pub fn new(device: &Device) -> Result<Self> {
        let gpu = match &device.kind {
            Kind::Cpu(_) => None,
            Kind::Cuda(context, _) => Some(Gpu::new(context)?),
        };
        Ok(Self { device: device.clone(), cpu: Cpu::shared(), gpu, progress: None, cancel: None })
    }

    /// Has long operations call `callback` as they advance. It may be called from any thread.
    #[must_use]
    pub fn with_progress(self, callback: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Box::new(callback)), ..self }
    }

    /// Has long operations stop with [`Error::Cancelled`] once `token` is cancelled.
    #[must_use]
    pub fn with_cancel(self, token: CancelToken) -> Self {
        Self { cancel: Some(token), ..self }
    }

    /// Runs CPU work on a new pool of this many threads, in place of rayon's global one.
    pub fn with_threads(self, threads: usize) -> Result<Self> {
        Ok(Self { cpu: Cpu::with_threads(threads)?, ..self })
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Waits for all the work that has been queued on this stream.
    pub fn synchronize(&self) -> Result<()> {
        self.gpu.as_ref().map_or(Ok(()), |gpu| gpu.stream().synchronize())
    }

    /// Tells the progress callback, and then fails if the operation has been cancelled.
    #[doc(hidden)]
    pub fn report(&self, stage: &'static str, done: usize, total: usize) -> Result<()> {
        if let Some(callback) = &self.progress {
            callback(Progress::new(stage, done, total));
        }
        if self.cancel.as_ref().is_some_and(CancelToken::is_cancelled) { Err(Error::Cancelled) } else { Ok(()) }
    }

    #[doc(hidden)]
    pub fn backend(&self) -> Backend<'_> {
        self.gpu.as_ref().map_or(Backend::Cpu(&self.cpu), Backend::Cuda)
    }
}

impl fmt::Debug for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resources").field("device", &self.device).finish_non_exhaustive()
    }
}
