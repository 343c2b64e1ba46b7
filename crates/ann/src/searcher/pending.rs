//! The two ends of one query: a request for a searcher's threads, and a future for the caller.

use std::borrow::Cow;
use std::fmt;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

use warpline_device::{Error, Result};

use super::queue::{Queue, Ticket};
use crate::common::lock;
use crate::{Hit, Index, SearchParams, Tag};

/// A little longer than a GPU takes over a batch, which is about as long as a thread takes to sleep and wake.
pub(super) const LINGER: Duration = Duration::from_micros(200);

/// Watches for `has_come` for at most `time`, giving way to any other thread that can run.
pub(super) fn linger(time: Duration, has_come: impl Fn() -> bool) {
    let start = Instant::now();
    while !has_come() && start.elapsed() < time {
        thread::yield_now();
    }
}

/// Room for up to this many hits is made beforehand.
const MOST_RESERVED_HITS: usize = 128;

/// The caller's thread allocates all of this and usually frees it, since memory freed by another takes a shared lock.
#[derive(Default)]
struct Slot {
    query: Box<[f32]>,
    tag: Option<Tag>,
    state: Mutex<Answer>,
    /// A hint, to be read without the lock.
    answered: AtomicBool,
}

#[derive(Default)]
struct Answer {
    outcome: Option<Result<()>>,
    hits: Vec<Hit>,
    waker: Option<Waker>,
}

impl Answer {
    fn take(&mut self) -> Option<Result<Vec<Hit>>> {
        Some(self.outcome.take()?.map(|()| std::mem::take(&mut self.hits)))
    }
}

/// Dropped without an answer, it sends [`Error::Cancelled`].
pub(super) struct Request(Option<Arc<Slot>>);

impl Request {
    /// Empty once it has been answered.
    pub(super) fn query(&self) -> &[f32] {
        self.0.as_ref().map_or(&[], |slot| &slot.query)
    }

    pub(super) fn tag(&self) -> Option<&Tag> {
        self.0.as_ref()?.tag.as_ref()
    }

    pub(super) fn is_awaited(&self) -> bool {
        self.0.as_ref().is_some_and(|slot| Arc::strong_count(slot) > 1)
    }

    /// Returns the waker of the task that waits for it, which the caller must wake.
    #[must_use]
    pub(super) fn answer(&mut self, hits: Result<&[Hit]>) -> Option<Waker> {
        let slot = self.0.take()?;
        let mut answer = lock(&slot.state);
        answer.outcome = Some(hits.map(|hits| answer.hits.extend_from_slice(hits)));
        let waker = answer.waker.take();
        drop(answer);
        slot.answered.store(true, Relaxed);
        waker
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        self.answer(Err(Error::Cancelled)).into_iter().for_each(Waker::wake);
    }
}

/// The future hits of a query given to [`Searcher::submit`](crate::Searcher::submit). Dropping it withdraws the query.
#[must_use = "dropping it withdraws the query"]
pub struct Pending {
    slot: Arc<Slot>,
    /// Present if the queue was full.
    ticket: Option<Ticket>,
}

impl Pending {
    pub(super) fn new(queue: &Arc<Queue>, index: &Arc<Index>, query: &[f32], params: &SearchParams) -> Self {
        let answer = Answer { hits: Vec::with_capacity(params.k.min(MOST_RESERVED_HITS)), ..Answer::default() };
        let tag = params.allowed(0).tag.cloned();
        // Queries with different tags share a batch.
        let params = if params.shared().is_some() && tag.is_none() {
            Cow::Borrowed(params)
        } else {
            Cow::Owned(params.of_first_untagged())
        };
        let slot = Arc::new(Slot { query: query.into(), tag, state: Mutex::new(answer), ..Slot::default() });
        Self { ticket: queue.offer(index, &params, Request(Some(slot.clone()))), slot }
    }

    pub(super) fn failed(error: Error) -> Self {
        let answer = Answer { outcome: Some(Err(error)), ..Answer::default() };
        let slot = Slot { state: Mutex::new(answer), answered: AtomicBool::new(true), ..Slot::default() };
        Self { slot: Arc::new(slot), ticket: None }
    }

    /// Blocks until the hits have come.
    pub fn wait(self) -> Result<Vec<Hit>> {
        if self.ticket.is_none() {
            linger(LINGER, || self.slot.answered.load(Relaxed));
        }
        if let Some(answer) = lock(&self.slot.state).take() {
            return answer;
        }
        pollster::block_on(self)
    }
}

impl Future for Pending {
    type Output = Result<Vec<Hit>>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        warpline_device::check_not_forked()?;
        let mut answer = lock(&self.slot.state);
        answer.take().map(Poll::Ready).unwrap_or_else(|| {
            answer.waker = Some(context.waker().clone());
            Poll::Pending
        })
    }
}

impl fmt::Debug for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").field("answered", &self.slot.answered).finish_non_exhaustive()
    }
}
