//! The two ends of one query's answer.

use std::fmt;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use warpline_device::{Error, Result};

use super::queue::{Queue, Request};
use crate::{Hit, lock};

/// A little longer than a GPU takes over a batch, which is about as long as a thread takes to sleep and wake.
pub(super) const LINGER: Duration = Duration::from_micros(200);

/// Watches for `has_come` for at most `time`, giving way to any other thread that can run.
pub(super) fn linger(time: Duration, has_come: impl Fn() -> bool) {
    let start = Instant::now();
    while !has_come() && start.elapsed() < time {
        thread::yield_now();
    }
}

type Answer = Result<Vec<Hit>>;

#[derive(Default)]
struct Slot {
    state: Mutex<(Option<Answer>, Option<Waker>)>,
    /// A hint, to be read without the lock.
    answered: AtomicBool,
}

/// Dropped without an answer, it sends [`Error::Cancelled`].
pub(super) struct Reply(Option<Arc<Slot>>);

impl Reply {
    pub(super) fn is_awaited(&self) -> bool {
        self.0.as_ref().is_some_and(|slot| Arc::strong_count(slot) > 1)
    }

    /// Returns the waker of the task that waits for it, which the caller must wake.
    #[must_use]
    pub(super) fn send(&mut self, answer: Answer) -> Option<Waker> {
        let slot = self.0.take()?;
        let (_, waker) = std::mem::replace(&mut *lock(&slot.state), (Some(answer), None));
        slot.answered.store(true, Relaxed);
        waker
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        self.send(Err(Error::Cancelled)).into_iter().for_each(Waker::wake);
    }
}

/// The future hits of a query given to [`Searcher::submit`](crate::Searcher::submit). Dropping it withdraws the query.
#[must_use = "dropping it withdraws the query"]
pub struct Pending {
    slot: Arc<Slot>,
    /// While the queue has had no room for it.
    unsent: Option<Box<(Arc<Queue>, Request)>>,
}

impl Pending {
    pub(super) fn new(queue: &Arc<Queue>, request: impl FnOnce(Reply) -> Request) -> Self {
        let slot = Arc::new(Slot::default());
        let unsent = queue.offer(request(Reply(Some(slot.clone()))), None);
        Self { slot, unsent: unsent.map(|request| Box::new((queue.clone(), request))) }
    }

    pub(super) fn failed(error: Error) -> Self {
        let slot = Slot { state: Mutex::new((Some(Err(error)), None)), answered: AtomicBool::new(true) };
        Self { slot: Arc::new(slot), unsent: None }
    }

    /// Blocks until the hits have come.
    pub fn wait(mut self) -> Result<Vec<Hit>> {
        if self.unsent.is_none() {
            linger(LINGER, || self.slot.answered.load(Relaxed));
        }
        if let Some(answer) = lock(&self.slot.state).0.take() {
            return answer;
        }
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        loop {
            match Pin::new(&mut self).poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(answer) => return answer,
                Poll::Pending => thread::park(),
            }
        }
    }
}

impl Future for Pending {
    type Output = Result<Vec<Hit>>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if let Some((queue, request)) = self.unsent.take().map(|unsent| *unsent) {
            self.unsent = queue.offer(request, Some(context.waker())).map(|request| Box::new((queue, request)));
        }
        let (answer, waker) = &mut *lock(&self.slot.state);
        match answer.take() {
            Some(answer) => Poll::Ready(answer),
            None => {
                *waker = Some(context.waker().clone());
                Poll::Pending
            }
        }
    }
}

impl fmt::Debug for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").field("answered", &self.slot.answered).finish_non_exhaustive()
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
