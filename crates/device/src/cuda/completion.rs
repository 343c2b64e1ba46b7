//! A completion thread for each stream, which waits for events and wakes the futures of `Resources::finished`.
//!
//! The driver's own callbacks will not do: after a fault they are never called, and the future would hang.

use std::sync::Mutex;
use std::sync::mpsc::{self, Sender};

use super::{GpuEvent, GpuStream};
use crate::event::Promise;
use crate::{Error, Result, lock};

/// The way to the thread, once it has been started.
#[derive(Default)]
pub(super) struct CompletionThread(Mutex<Option<Sender<(GpuEvent, Promise)>>>);

impl GpuStream {
    /// Has `promise` set once the work queued so far has finished or failed.
    pub fn notify(&self, promise: Promise) -> Result<()> {
        self.context.healthy()?;
        // Held while recording, so that the thread gets events in the order in which they will be reached.
        let mut sender = lock(&self.completion.0);
        let sender = match &mut *sender {
            Some(sender) => sender,
            none => none.insert(start(self.index)?),
        };
        let event = GpuEvent::for_sleeping(self.context)?;
        self.record(&event)?;
        sender.send((event, promise)).map_err(thread_failure)
    }
}

fn start(index: usize) -> Result<Sender<(GpuEvent, Promise)>> {
    let (sender, receiver) = mpsc::channel::<(GpuEvent, Promise)>();
    let watch = move || receiver.iter().for_each(|(event, promise)| promise.set(event.synchronize()));
    std::thread::Builder::new().name(format!("warpline-wait-{index}")).spawn(watch).map_err(thread_failure)?;
    Ok(sender)
}

fn thread_failure(error: impl ToString) -> Error {
    Error::Driver { call: "the thread that waits for the stream", message: error.to_string() }
}
