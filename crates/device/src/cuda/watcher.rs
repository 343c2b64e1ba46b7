//! A thread for each lane that completes its futures.
//!
//! The driver's own callbacks will not do: after a fault they are never called, and the future would hang.

use std::sync::Mutex;
use std::sync::mpsc::{self, Sender};

use super::{Lane, Marker};
use crate::event::Promise;
use crate::{Error, Result, lock};

/// The way to the thread, once it has been started.
#[derive(Default)]
pub(super) struct Watcher(Mutex<Option<Sender<(Marker, Promise)>>>);

impl Lane {
    /// Has `promise` kept once the work queued so far has finished or failed.
    pub fn notify(&self, promise: Promise) -> Result<()> {
        // Held while recording, so that the thread gets markers in the order in which they will be reached.
        let mut sender = lock(&self.watcher.0);
        let sender = match &mut *sender {
            Some(sender) => sender,
            none => none.insert(start(self.index)?),
        };
        let marker = Marker::for_sleeping(self.context)?;
        self.record(&marker)?;
        sender.send((marker, promise)).map_err(thread_failure)
    }
}

fn start(index: usize) -> Result<Sender<(Marker, Promise)>> {
    let (sender, receiver) = mpsc::channel::<(Marker, Promise)>();
    let watch = move || receiver.iter().for_each(|(marker, promise)| promise.keep(marker.synchronize()));
    std::thread::Builder::new().name(format!("warpline-wait-{index}")).spawn(watch).map_err(thread_failure)?;
    Ok(sender)
}

fn thread_failure(error: impl ToString) -> Error {
    Error::Driver { call: "the thread that waits for the stream", message: error.to_string() }
}
