//! A reader's hold on its view of a segment in a folder, which keeps writers from erasing rows that are live in that view.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};

use same_file::Handle;

use crate::common::lock;

/// A shared lock on the file that says which of a segment's rows are live.
pub(crate) struct SharedLock {
    file: File,
    process: u32,
}

impl SharedLock {
    /// Fails with [`ErrorKind::WouldBlock`] if a writer is removing the file.
    pub(crate) fn take(file: File) -> io::Result<Self> {
        match file.try_lock_shared() {
            // Where there are no locks, no one can save either.
            Err(TryLockError::Error(cause)) if cause.kind() == ErrorKind::Unsupported => {}
            outcome => outcome?,
        }
        Ok(Self { file, process: std::process::id() })
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }
}

impl Drop for SharedLock {
    /// A forked child shares the lock, so closing the file is not enough, and the child must not unlock it.
    fn drop(&mut self) {
        if self.process == std::process::id() {
            let _ = self.file.unlock();
        }
    }
}

/// It goes with one set of live rows, and moves on to the file in which a save puts those.
pub(crate) struct Lease {
    /// The file from which the vectors are mapped.
    pub mapped: Arc<Handle>,
    held: Mutex<Arc<SharedLock>>,
}

impl Lease {
    pub(crate) fn new(mapped: Handle, held: SharedLock) -> Self {
        Self { mapped: mapped.into(), held: Mutex::new(held.into()) }
    }

    /// The same hold, for other live rows.
    pub(super) fn anew(&self) -> Self {
        Self { mapped: self.mapped.clone(), held: Mutex::new(lock(&self.held).clone()) }
    }

    pub(crate) fn move_to(&self, held: SharedLock) {
        *lock(&self.held) = held.into();
    }
}
