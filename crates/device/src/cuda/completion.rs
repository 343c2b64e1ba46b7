//! A completion thread for each stream, which waits for events and then wakes futures or releases borrowed memory.
//!
//! The driver's own callbacks will not do: after a fault they are never called, and the future would hang.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex};

use super::{GpuEvent, GpuStream};
use crate::{Error, Result, lock};

type Callback = Box<dyn FnOnce(Result<()>) + Send>;

/// The way to the thread, once it has been started.
#[derive(Default)]
pub(super) struct CompletionThread(Mutex<Option<Sender<(GpuEvent, Callback)>>>);

impl GpuStream {
    /// Has `callback` called once the work queued so far has finished or failed.
    pub fn notify(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        self.context.healthy()?;
        // Held while recording, so that the thread gets events in the order in which they will be reached.
        let mut sender = lock(&self.completion.0);
        let sender = match &mut *sender {
            Some(sender) => sender,
            none => none.insert(start(self.index)?),
        };
        let event = GpuEvent::for_sleeping(self.context)?;
        self.record(&event)?;
        sender.send((event, Box::new(callback))).map_err(thread_failure)
    }

    /// Drops `owner` once the work queued so far has finished or failed: now if it has, and else on the thread.
    pub fn drop_when_finished(&'static self, owner: impl Send + 'static) {
        // A query or a wait fails only if the GPU is lost, and then nothing uses the memory.
        if self.has_finished() != Ok(false) {
            return drop(owner);
        }
        let owner = Arc::new(Mutex::new(owner));
        let kept = owner.clone();
        let release = move |_| {
            let _current = self.context.enter_to_release();
            // An owner that frees on the per-thread default stream would otherwise overtake its own thread's work.
            let _ = self.follow_default_streams();
            drop(kept);
        };
        if self.notify(release).is_err() {
            let _ = self.synchronize();
        }
    }
}

fn start(index: usize) -> Result<Sender<(GpuEvent, Callback)>> {
    let (sender, receiver) = mpsc::channel::<(GpuEvent, Callback)>();
    let watch = move || {
        for (event, callback) in receiver {
            // A waker or a destructor that panics must not leave later futures hanging.
            let _ = catch_unwind(AssertUnwindSafe(|| callback(event.synchronize())));
        }
    };
    std::thread::Builder::new().name(format!("warpline-wait-{index}")).spawn(watch).map_err(thread_failure)?;
    Ok(sender)
}

fn thread_failure(error: impl ToString) -> Error {
    Error::Driver { call: "the thread that waits for the stream", message: error.to_string() }
}
