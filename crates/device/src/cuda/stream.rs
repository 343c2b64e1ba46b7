//! CUDA streams that last as long as the process, and are lent to one `Resources` at a time.
//!
//! A `GpuStream` is one unbroken order of work. It runs on its own `CUstream`, except while its holder has borrowed
//! another, and at each change the new handle waits for the old. So buffers and free lists can name it for ever, with no
//! reference count, and never see a handle that has been destroyed or reused.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};

use cudarc::driver::sys::{self, CUresult, CUstream, CUstream_flags};

use super::completion::CompletionThread;
use super::driver::Handle;
use super::transfer::StagingArea;
use super::{Context, GpuEvent};
use crate::{Error, Result};

/// The driver's name for whichever default stream belongs to the calling thread.
const PER_THREAD_STREAM: usize = 2;
/// The legacy default stream. Its work waits for that of every thread's default stream, and theirs for its.
const LEGACY_STREAM: CUstream = std::ptr::without_provenance_mut(1);

#[repr(align(128))]
pub(crate) struct GpuStream {
    pub context: &'static Context,
    /// Counted from 1 over all GPUs, since the CPU's stream is 0.
    pub index: usize,
    own: Handle<CUstream>,
    /// Read for the whole of each driver call, so that no call falls between two streams.
    current: RwLock<Handle<CUstream>>,
    pub(super) staging: Mutex<StagingArea>,
    pub(super) completion: CompletionThread,
}

impl GpuStream {
    pub(super) fn new(context: &'static Context) -> Result<&'static Self> {
        static NEXT_INDEX: AtomicUsize = AtomicUsize::new(1);
        let mut raw = std::ptr::null_mut();
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: The call writes one handle through a valid pointer.
        context.call("cuStreamCreate", || unsafe { sys::cuStreamCreate(&mut raw, flags) })?;
        let staging = StagingArea::new(context).inspect_err(|_| {
            // SAFETY: This is the handle's only use.
            let _ = context.call("cuStreamDestroy", || unsafe { sys::cuStreamDestroy_v2(raw) });
        })?;
        Ok(Box::leak(Box::new(Self {
            context,
            index: NEXT_INDEX.fetch_add(1, Relaxed),
            own: Handle(raw),
            current: RwLock::new(Handle(raw)),
            staging: Mutex::new(staging),
            completion: CompletionThread::default(),
        })))
    }

    /// The stream, which stays live and in use until the guard is dropped.
    pub(super) fn raw(&self) -> RwLockReadGuard<'_, Handle<CUstream>> {
        self.current.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes one driver call on the stream.
    pub(super) fn call(&self, name: &'static str, call: impl FnOnce(CUstream) -> CUresult) -> Result<()> {
        self.context.call(name, || call(self.raw().0))
    }

    pub fn with_raw<R>(&self, work: impl FnOnce(CUstream) -> R) -> Result<R> {
        self.context.enter().map(|_current| work(self.raw().0))
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: The stream is live.
        self.call("cuStreamSynchronize", |raw| unsafe { sys::cuStreamSynchronize(raw) })
    }

    pub fn has_finished(&self) -> Result<bool> {
        // SAFETY: The stream is live.
        let query = || unsafe { sys::cuStreamQuery(self.raw().0) };
        self.context.ask("cuStreamQuery", CUresult::CUDA_ERROR_NOT_READY, query)
    }

    /// Marks the end of the work queued so far.
    pub fn record(&self, event: &GpuEvent) -> Result<()> {
        // SAFETY: The stream is live.
        unsafe { event.record_on(self.raw().0) }
    }

    /// A new event at the end of the work queued so far.
    pub fn record_new(&self) -> Result<GpuEvent> {
        let event = GpuEvent::for_ordering(self.context)?;
        self.record(&event).map(|()| event)
    }

    /// Makes later work on this stream wait for `event`. The host does not wait.
    pub fn wait(&self, event: &GpuEvent) -> Result<()> {
        // SAFETY: The stream is live.
        unsafe { event.make_wait(self.context, self.raw().0) }
    }

    /// Makes later work on this stream wait for the work queued on `other` so far.
    pub fn wait_for(&self, other: &Self) -> Result<()> {
        if self.index == other.index { Ok(()) } else { self.wait(&other.record_new()?) }
    }

    /// Makes later work on this stream wait for the work queued on `foreign` so far.
    ///
    /// # Safety
    /// `foreign` must be live, and of this context.
    pub unsafe fn wait_for_foreign(&self, foreign: CUstream) -> Result<()> {
        // SAFETY: The caller vouches for one stream, and the guard for the other.
        unsafe { order(self.context, on_any_thread(foreign), self.raw().0) }
    }

    /// Makes later work on `foreign` wait for the work queued on this stream so far.
    ///
    /// # Safety
    /// `foreign` must be live, and of this context.
    pub unsafe fn make_foreign_wait(&self, foreign: CUstream) -> Result<()> {
        // SAFETY: The caller vouches for one stream, and the guard for the other.
        unsafe { order(self.context, self.raw().0, on_any_thread(foreign)) }
    }

    /// Makes later work on this thread's default stream wait for the work queued so far on every other thread's.
    pub(super) fn follow_default_streams(&self) -> Result<()> {
        // SAFETY: The default streams of the current context are always live.
        unsafe { order(self.context, LEGACY_STREAM, std::ptr::without_provenance_mut(PER_THREAD_STREAM)) }
    }

    /// Fails unless `foreign` is of this context.
    ///
    /// # Safety
    /// `foreign` must be live.
    pub unsafe fn check_foreign(&self, foreign: CUstream) -> Result<()> {
        let mut owner = std::ptr::null_mut();
        // SAFETY: The caller vouches for the stream, and the call writes one handle through a valid pointer.
        self.context.call("cuStreamGetCtx", || unsafe { sys::cuStreamGetCtx(foreign, &mut owner) })?;
        self.context.check_is(owner)
    }

    /// Continues on `foreign`.
    ///
    /// # Safety
    /// `foreign` must stay live until [`restore`](Self::restore).
    pub(super) unsafe fn borrow(&self, foreign: CUstream) -> Result<()> {
        if foreign.addr() == PER_THREAD_STREAM {
            let problem = "is the per-thread default stream, which buffers cannot follow across threads; \
                           use Resources::new, and each hand-over will order the two streams";
            return Err(Error::invalid("stream", problem));
        }
        // SAFETY: The caller vouches for `foreign`, and whoever set the current one vouched for that.
        unsafe {
            self.check_foreign(foreign)?;
            let mut current = self.current.write().unwrap_or_else(PoisonError::into_inner);
            order(self.context, current.0, foreign).map(|()| current.0 = foreign)
        }
    }

    /// Continues on the stream's own handle, or else stops all later work on the GPU.
    pub(super) fn restore(&self) {
        if self.raw().0 == self.own.0 {
            return;
        }
        let mut current = self.current.write().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: The borrowed stream is live until this returns, and our own always is.
        if let Err(error) = unsafe { order(self.context, current.0, self.own.0) } {
            self.context.fail(error);
        }
        *current = self.own;
    }
}

/// Memory on a per-thread default stream may have been used by another thread than this one.
fn on_any_thread(foreign: CUstream) -> CUstream {
    if foreign.addr() == PER_THREAD_STREAM { LEGACY_STREAM } else { foreign }
}

/// Makes later work on `then` wait for the work queued on `first` so far.
///
/// # Safety
/// Both streams must be live, and of this context.
unsafe fn order(context: &'static Context, first: CUstream, then: CUstream) -> Result<()> {
    let event = GpuEvent::for_ordering(context)?;
    // SAFETY: The caller vouches for both streams.
    unsafe { event.record_on(first).and_then(|()| event.make_wait(context, then)) }
}
