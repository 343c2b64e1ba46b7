//! Help with testing operations.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::memory::{Block, MemoryResource, Stream};
use crate::{Device, Error, Resources, Result};

/// `small` if `WARPLINE_TEST_SIZE` is `small`, as it is under a kernel checker, and otherwise `full`.
#[doc(hidden)]
pub fn sized<T>(full: T, small: T) -> T {
    match std::env::var("WARPLINE_TEST_SIZE").unwrap_or_default().as_str() {
        "" | "full" => full,
        "small" => small,
        other => panic!("WARPLINE_TEST_SIZE must be small or full, not {other:?}"),
    }
}

/// Runs `operation` with memory running out at its first allocation, then its second, and so on, until a run makes too
/// few to fail. Memory stays out for the rest of that run, so an operation that retries with less must still give up.
///
/// Returns that last run's result, and the number of allocations that it made. `snapshot` reads whatever of the inputs a
/// failed run must leave as it was.
///
/// ```
/// use warpline_device::{Buffer, Device, Resources, testing::fail_each_allocation};
///
/// let device = Device::auto()?;
/// let res = Resources::new(&device)?;
/// let mut numbers = Buffer::from_host(&res, &[1u32, 2])?;
/// let ((), allocations) = fail_each_allocation(
///     &device,
///     &mut numbers,
///     |res, numbers| numbers.to_vec(res),
///     |res, numbers| numbers.resize(res, 5, 0),
/// );
/// assert_eq!((numbers.to_vec(&res)?, allocations), (vec![1, 2, 0, 0, 0], 1));
/// # Ok::<(), warpline_device::Error>(())
/// ```
///
/// # Panics
/// Unless each failure comes back as [`Error::OutOfMemory`], with all of that run's memory freed and the snapshot
/// unchanged, and the last run succeeds.
#[track_caller]
pub fn fail_each_allocation<I, S: PartialEq, R>(
    device: &Device,
    inputs: &mut I,
    snapshot: impl Fn(&Resources, &I) -> Result<S>,
    operation: impl FnMut(&Resources, &mut I) -> Result<R>,
) -> (R, usize) {
    fail_spaced_allocations(device, 1, inputs, snapshot, operation)
}

/// As [`fail_each_allocation`], but only at every `step`-th allocation from the first, for an operation that makes many.
#[track_caller]
pub fn fail_spaced_allocations<I, S: PartialEq, R>(
    device: &Device,
    step: usize,
    inputs: &mut I,
    snapshot: impl Fn(&Resources, &I) -> Result<S>,
    mut operation: impl FnMut(&Resources, &mut I) -> Result<R>,
) -> (R, usize) {
    let reader = Resources::new(device).expect("the device is usable");
    let before = snapshot(&reader, inputs).expect("the inputs can be read");
    let mut failing = 1;
    loop {
        let memory = Arc::new(RunsOut { inner: device.memory(), failing, allocations: AtomicUsize::new(0) });
        let res = Resources::new(&device.with_memory(memory.clone())).expect("the device is usable");
        let outcome = operation(&res, inputs);
        let allocations = memory.allocations.load(Relaxed);
        match outcome {
            Ok(result) if allocations < failing => return (result, allocations),
            Err(error) if allocations < failing => panic!("the operation fails with no allocation failing: {error}"),
            Ok(_) => panic!("allocation {failing} failed, but the operation succeeded"),
            Err(Error::OutOfMemory { .. }) => {}
            Err(error) => panic!("allocation {failing} failed, but the operation reported: {error}"),
        }
        let leaked = res.device().used_bytes();
        assert!(leaked == 0, "allocation {failing} failed, and {leaked} bytes were not freed");
        let after = snapshot(&reader, inputs).expect("the inputs can be read after a failure");
        assert!(after == before, "allocation {failing} failed, and the inputs changed");
        failing += step.max(1);
    }
}

struct RunsOut {
    inner: Arc<dyn MemoryResource>,
    /// Counted from 1.
    failing: usize,
    allocations: AtomicUsize,
}

// SAFETY: Blocks pass to and from the inner resource unchanged.
unsafe impl MemoryResource for RunsOut {
    fn allocate(&self, bytes: usize, stream: Stream) -> Result<Block> {
        if self.allocations.fetch_add(1, Relaxed) + 1 >= self.failing {
            return Err(Error::exhausted(bytes));
        }
        self.inner.allocate(bytes, stream)
    }

    unsafe fn deallocate(&self, block: Block, stream: Stream) {
        // SAFETY: The block came from the inner resource, and the caller vouches for the rest.
        unsafe { self.inner.deallocate(block, stream) }
    }
}
