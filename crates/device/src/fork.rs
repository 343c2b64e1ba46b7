//! Detecting a forked child, which has neither its parent's CUDA context nor its threads.
//!
//! There, rayon would wait for ever for workers that do not exist, and a lock may be held by a thread that is gone.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Error, Result};

static IS_CHILD: AtomicBool = AtomicBool::new(false);

/// Marks the children of later forks. Call it before anything starts a thread or the driver.
pub(crate) fn watch() {
    #[cfg(unix)]
    {
        extern "C" fn mark() {
            IS_CHILD.store(true, Relaxed);
        }
        static WATCHING: std::sync::Once = std::sync::Once::new();
        // SAFETY: The handler only stores to an atomic, which is safe just after a fork.
        WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(mark)) });
    }
}

/// Fails with [`Error::Forked`] in the child of a process that had used Warpline.
#[inline]
pub fn check() -> Result<()> {
    if is_child() { Err(Error::Forked) } else { Ok(()) }
}

#[inline]
pub(crate) fn is_child() -> bool {
    IS_CHILD.load(Relaxed)
}
