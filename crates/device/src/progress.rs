//! Watching and cancelling long operations.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// How far one stage of an operation has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub(crate) stage: &'static str,
    pub(crate) done: u64,
    pub(crate) total: u64,
}

impl Progress {
    /// What the operation is doing, in a word or two.
    pub fn stage(&self) -> &'static str {
        self.stage
    }

    /// The steps of this stage that are done.
    pub fn done(&self) -> u64 {
        self.done
    }

    /// The steps in this stage.
    pub fn total(&self) -> u64 {
        self.total
    }
}

/// Stops operations from any thread. Clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// A token that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes operations that carry this token return [`Error::Cancelled`](crate::Error::Cancelled) at their next step.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}
