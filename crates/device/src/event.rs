//! Events and futures: points in a stream's work, to wait for and to time.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use crate::cuda::GpuEvent;
use crate::memory::Stream;
use crate::{DeviceChoice, Error, Result, fork, lock};

/// A point in a stream's work, from [`Resources::record`](crate::Resources::record).
///
/// ```
/// # use warpline_device::{Buffer, Device, Error, Resources};
/// let res = Resources::new(&Device::auto()?)?;
/// let start = res.record()?;
/// let _ones = Buffer::filled(&res, 1 << 20, 1u8)?;
/// let end = res.record()?;
/// println!("the fill took {:?}", end.duration_since(&start)?);
/// assert!(end.is_reached()?);
/// # Ok::<(), Error>(())
/// ```
pub struct Event(Timestamp);

enum Timestamp {
    Cpu(Instant),
    Cuda(GpuEvent),
}

impl Event {
    pub(crate) fn record(stream: Stream) -> Result<Self> {
        let Some(stream) = stream.0 else { return Ok(Self(Timestamp::Cpu(Instant::now()))) };
        let event = GpuEvent::for_timing(stream.context)?;
        stream.record(&event).map(|()| Self(Timestamp::Cuda(event)))
    }

    /// Makes later work on `stream` wait for this point.
    pub(crate) fn make_wait(&self, stream: Stream) -> Result<()> {
        match (&self.0, stream.0) {
            (Timestamp::Cuda(event), Some(stream)) => stream.wait(event),
            (Timestamp::Cpu(_), Some(stream)) => stream.context.healthy(),
            (_, None) => self.synchronize(),
        }
    }

    /// Whether the work before this point has finished.
    pub fn is_reached(&self) -> Result<bool> {
        self.event().map_or(Ok(true), GpuEvent::is_reached)
    }

    /// Waits for the work before this point.
    pub fn synchronize(&self) -> Result<()> {
        self.event().map_or(Ok(()), GpuEvent::synchronize)
    }

    /// The time on the device from `earlier` to this point, or zero if that came later. Waits for both.
    pub fn duration_since(&self, earlier: &Self) -> Result<Duration> {
        match (&self.0, &earlier.0) {
            (Timestamp::Cpu(end), Timestamp::Cpu(start)) => Ok(end.duration_since(*start)),
            (Timestamp::Cuda(end), Timestamp::Cuda(start)) if self.device() == earlier.device() => {
                start.synchronize()?;
                end.synchronize()?;
                end.since(start)
            }
            _ => {
                let problem = format!("is on {}, but the later event is on {}", earlier.device(), self.device());
                Err(Error::invalid("earlier", problem))
            }
        }
    }

    fn event(&self) -> Option<&GpuEvent> {
        match &self.0 {
            Timestamp::Cpu(_) => None,
            Timestamp::Cuda(event) => Some(event),
        }
    }

    fn device(&self) -> DeviceChoice {
        self.event().map_or(DeviceChoice::Cpu, |event| event.context.choice())
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({})", self.device())
    }
}

/// The future from [`Resources::finished`](crate::Resources::finished). Dropping it leaves the work running.
#[derive(Debug)]
#[must_use = "a future waits only when it is awaited"]
pub struct Finished(Promise);

/// The side of a [`Finished`] that completes it.
#[derive(Clone, Debug, Default)]
struct Promise(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    outcome: Option<Result<()>>,
    waker: Option<Waker>,
}

impl Promise {
    fn set(self, outcome: Result<()>) {
        let before = std::mem::replace(&mut *lock(&self.0), State { outcome: Some(outcome), waker: None });
        if let Some(waker) = before.waker {
            waker.wake();
        }
    }
}

impl Finished {
    pub(crate) fn new(stream: Stream) -> Self {
        let promise = Promise::default();
        let later = promise.clone();
        match stream.0.map(|stream| stream.notify(|outcome| later.set(outcome))) {
            Some(Ok(())) => {}
            now => promise.clone().set(now.unwrap_or(Ok(()))),
        }
        Self(promise)
    }
}

impl Future for Finished {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        fork::check()?;
        let mut state = lock(&self.0.0);
        if let Some(outcome) = &state.outcome {
            return Poll::Ready(outcome.clone());
        }
        state.waker = Some(context.waker().clone());
        Poll::Pending
    }
}
