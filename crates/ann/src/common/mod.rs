//! What every other module uses: scratch memory, sampling, bit sets, SIMD detection and the tuning tables.

pub(crate) mod sample;
pub(crate) mod sets;
pub(crate) mod simd;
pub(crate) mod slices;
pub(crate) mod tuning;
pub(crate) mod workers;

use std::sync::{Mutex, MutexGuard, PoisonError};

// SAFETY: Every operation of this crate writes a scratch buffer before it reads or returns it.
warpline_device::declare_scratch!(unsafe);

/// The threads of a warp.
pub(crate) const WARP: usize = 32;

/// Locks a mutex even if a thread panicked while holding it. No state here is ever left half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
