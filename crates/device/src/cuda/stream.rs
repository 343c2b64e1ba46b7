//! Streams, and the events that order them.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use cudarc::driver::sys::{self, CUevent_flags, CUresult, CUstream_flags};

use super::Context;
use super::driver::Handle;
use super::transfer::Staging;
use crate::Result;

pub(crate) struct Stream {
    pub context: &'static Context,
    /// Unlike the driver's handle, never used for another stream.
    pub(super) id: u64,
    raw: Handle<sys::CUstream>,
    pub(super) staging: Mutex<Staging>,
}

impl Stream {
    pub(super) fn new(context: &'static Context) -> Result<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let staging = Mutex::new(Staging::new(context)?);
        let mut raw = std::ptr::null_mut();
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: The call writes one handle through a valid pointer.
        context.call("cuStreamCreate", || unsafe { sys::cuStreamCreate(&mut raw, flags) })?;
        Ok(Self { context, id: NEXT_ID.fetch_add(1, Relaxed), raw: Handle(raw), staging })
    }

    pub(super) fn raw(&self) -> sys::CUstream {
        self.raw.0
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: The stream is live.
        self.context.call("cuStreamSynchronize", || unsafe { sys::cuStreamSynchronize(self.raw()) })
    }

    pub(super) fn has_finished(&self) -> Result<bool> {
        // SAFETY: The stream is live.
        self.context.ask("cuStreamQuery", CUresult::CUDA_ERROR_NOT_READY, || unsafe { sys::cuStreamQuery(self.raw()) })
    }

    /// Marks the end of the work queued so far.
    pub(super) fn record(&self) -> Result<Event> {
        let mut raw = std::ptr::null_mut();
        let flags = CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: The call writes one handle through a valid pointer.
        self.context.call("cuEventCreate", || unsafe { sys::cuEventCreate(&mut raw, flags) })?;
        let event = Event { context: self.context, raw: Handle(raw) };
        // SAFETY: The event and the stream are live, and of one context.
        self.context.call("cuEventRecord", || unsafe { sys::cuEventRecord(raw, self.raw()) })?;
        Ok(event)
    }

    /// Makes later work on this stream wait for `event`. The host does not wait.
    pub(super) fn wait(&self, event: &Event) -> Result<()> {
        // SAFETY: The event and the stream are live.
        self.context.call("cuStreamWaitEvent", || unsafe { sys::cuStreamWaitEvent(self.raw(), event.raw.0, 0) })
    }

    /// Makes later work on this stream wait for the work queued on `other` so far.
    pub(super) fn wait_for(&self, other: &Self) -> Result<()> {
        if self.id == other.id { Ok(()) } else { self.wait(&other.record()?) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // Queued copies may still use the staging memory. A failure leaves nothing to do but leak the stream.
        let _ = self.synchronize();
        // SAFETY: This is the handle's last use.
        let _ = self.context.call("cuStreamDestroy", || unsafe { sys::cuStreamDestroy_v2(self.raw()) });
    }
}

/// A point in a stream's work.
pub(super) struct Event {
    context: &'static Context,
    raw: Handle<sys::CUevent>,
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: This is the handle's last use. The driver keeps the event for any wait that is still queued.
        let _ = self.context.call("cuEventDestroy", || unsafe { sys::cuEventDestroy_v2(self.raw.0) });
    }
}
