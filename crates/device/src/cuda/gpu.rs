//! The CUDA back end, as an algorithm sees it.

use std::{fmt, sync::Arc};

use cudarc::driver::sys;

use super::{Context, Stream};
use crate::{AnyKernel, Grid, Kernel, KernelParams, Result, lock};

/// What a CUDA algorithm runs on: one stream of one GPU.
pub struct Gpu {
    stream: Arc<Stream>,
}

impl Gpu {
    /// Reuses a stream if one is spare, with its pinned memory and its part of the pool. That also bounds the readers
    /// that a long-lived buffer collects by the number of `Resources` alive at once.
    pub(crate) fn new(context: &'static Context) -> Result<Self> {
        context.healthy()?;
        let spare = lock(&context.spare_streams).pop();
        Ok(Self { stream: spare.map_or_else(|| Stream::new(context).map(Arc::new), Ok)? })
    }

    pub(crate) fn stream(&self) -> &Arc<Stream> {
        &self.stream
    }

    /// The number of streaming multiprocessors.
    pub fn multiprocessors(&self) -> usize {
        self.stream.context.properties.multiprocessors
    }

    /// The most shared memory that one block can have, static and dynamic together.
    pub fn max_shared_bytes(&self) -> usize {
        self.stream.context.properties.shared_bytes_per_block
    }

    /// The shared memory of one multiprocessor, of which the driver keeps 1 KiB for each resident block.
    pub fn shared_bytes_per_multiprocessor(&self) -> usize {
        self.stream.context.properties.shared_bytes_per_multiprocessor
    }

    /// Queues one variant of a kernel, compiling it on first use. A grid of no blocks does nothing.
    ///
    /// # Safety
    /// The pointers in `params` must have come from `read` and `write` with this `Gpu`. With these parameters and this
    /// grid, the kernel must stay within their buffers and its shared memory, and have no data race.
    pub unsafe fn launch<P: KernelParams>(
        &self,
        kernel: &'static Kernel<P::Static>,
        variant: usize,
        grid: Grid,
        mut params: P,
    ) -> Result<()> {
        let context = self.stream.context;
        if grid.is_empty() {
            return context.healthy();
        }
        let function = context.function(kernel, variant)?;
        let (blocks, threads, shared) = grid.checked(kernel.name(), function.max_shared_bytes)?;
        let mut arguments = [(&raw mut params).cast()];
        let (stream, arguments, extra) = (self.stream.raw(), arguments.as_mut_ptr(), std::ptr::null_mut());
        // SAFETY: The kernel's one argument is declared from `P`, and the driver copies it before returning. The caller
        // vouches for what the kernel does.
        context.call("cuLaunchKernel", || unsafe {
            sys::cuLaunchKernel(function.raw.0, blocks, 1, 1, threads, 1, 1, shared, stream, arguments, extra)
        })
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        lock(&self.stream.context.spare_streams).push(self.stream.clone());
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gpu({}, stream {})", self.stream.context.choice(), self.stream.id)
    }
}
