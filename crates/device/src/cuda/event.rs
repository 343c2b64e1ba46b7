//! CUDA events, by which streams wait for one another and work is timed.

use std::time::Duration;

use cudarc::driver::sys::{self, CUevent, CUevent_flags, CUresult, CUstream};

use super::Context;
use super::driver::{Handle, library};
use crate::{Error, Result};

const UNTIMED: u32 = CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;

/// A point in a stream's work.
pub(crate) struct GpuEvent {
    pub context: &'static Context,
    raw: Handle<CUevent>,
}

impl GpuEvent {
    pub fn for_ordering(context: &'static Context) -> Result<Self> {
        Self::new(context, UNTIMED)
    }

    pub fn for_timing(context: &'static Context) -> Result<Self> {
        Self::new(context, CUevent_flags::CU_EVENT_DEFAULT as u32)
    }

    /// A thread that waits for this one sleeps, where it would otherwise spin.
    pub fn for_sleeping(context: &'static Context) -> Result<Self> {
        Self::new(context, UNTIMED | CUevent_flags::CU_EVENT_BLOCKING_SYNC as u32)
    }

    fn new(context: &'static Context, flags: u32) -> Result<Self> {
        let mut raw = std::ptr::null_mut();
        // SAFETY: The call writes one handle through a valid pointer.
        context.call("cuEventCreate", || unsafe { sys::cuEventCreate(&mut raw, flags) })?;
        Ok(Self { context, raw: Handle(raw) })
    }

    /// # Safety
    /// `stream` must be live.
    pub(super) unsafe fn record_on(&self, stream: CUstream) -> Result<()> {
        // SAFETY: The event is live, and the caller vouches for the stream.
        self.context.call("cuEventRecord", || unsafe { sys::cuEventRecord(self.raw.0, stream) })
    }

    /// Makes later work on `stream` wait for this point.
    ///
    /// # Safety
    /// `stream` must be live, and of `context`.
    pub(super) unsafe fn make_wait(&self, context: &Context, stream: CUstream) -> Result<()> {
        // SAFETY: The event is live, and the caller vouches for the stream.
        context.call("cuStreamWaitEvent", || unsafe { sys::cuStreamWaitEvent(stream, self.raw.0, 0) })
    }

    /// Returns at once if the event has never been recorded.
    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: The event is live.
        self.context.call("cuEventSynchronize", || unsafe { sys::cuEventSynchronize(self.raw.0) })
    }

    pub fn is_reached(&self) -> Result<bool> {
        // SAFETY: The event is live.
        self.context.ask("cuEventQuery", CUresult::CUDA_ERROR_NOT_READY, || unsafe { sys::cuEventQuery(self.raw.0) })
    }

    /// The time from `earlier`, or zero if that came later. Both must be for timing, and have been reached.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        const CALL: &str = "cuEventElapsedTime";
        type Elapsed = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;
        // Built for CUDA 13, cudarc offers only the second version of this function, which a 12.4 driver lacks.
        // SAFETY: This is the function's signature.
        let elapsed = unsafe { library()?.get::<Elapsed>(CALL.as_bytes()) };
        let elapsed = elapsed.map_err(|error| Error::Driver { call: CALL, message: error.to_string() })?;
        let mut milliseconds = 0.0;
        // SAFETY: Both events are live, and the call writes one float through a valid pointer.
        self.context.call(CALL, || unsafe { elapsed(&mut milliseconds, earlier.raw.0, self.raw.0) })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for GpuEvent {
    fn drop(&mut self) {
        // SAFETY: This is the handle's last use. The driver keeps the event for any wait that is still queued.
        let _ = self.context.call("cuEventDestroy", || unsafe { sys::cuEventDestroy_v2(self.raw.0) });
    }
}
