//! The bounded queue between callers and a searcher's threads.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use crossbeam_utils::CachePadded;

use super::batches::{Batch, Batches};
use super::pending::{LINGER, Request, linger};
use crate::common::lock;
use crate::{Index, SearchParams};

const INBOXES: usize = 16;

static NEXT_INBOX: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static OWN_INBOX: usize = NEXT_INBOX.fetch_add(1, SeqCst) % INBOXES;
}

/// Callers leave their queries, already in batches, in inboxes that few threads share, so that they seldom wait for a
/// lock. Waking a caller that slept on one would cost more than the search.
///
/// Whoever holds both kinds of lock takes `state` first.
pub(super) struct Queue {
    capacity: usize,
    inboxes: [CachePadded<Mutex<Batches>>; INBOXES],
    state: CachePadded<Mutex<State>>,
    arrived: Condvar,
    /// The number of requests. It rises under an inbox's lock, and falls under that of `state`.
    len: CachePadded<AtomicUsize>,
    /// Whether a thread is watching `len`, so that none need be woken. It looks once more before it sleeps.
    watched: CachePadded<AtomicBool>,
    closed: AtomicBool,
}

#[derive(Default)]
struct State {
    collected: Batches,
    /// The queries that wait for room, by ticket. While there are any the queue stays full, so no newcomer passes them.
    in_line: BTreeMap<u64, (Arc<Index>, SearchParams, Request)>,
    next_ticket: u64,
    /// The threads that sleep, less those that have been called.
    sleepers: usize,
}

impl State {
    /// Returns the number of the request's ticket.
    fn join_line(&mut self, index: &Arc<Index>, params: &SearchParams, request: Request) -> u64 {
        self.next_ticket += 1;
        self.in_line.insert(self.next_ticket, (index.clone(), params.clone(), request));
        self.next_ticket
    }
}

/// A place in the line for room. Dropping it leaves the line, which therefore never outgrows the live futures.
pub(super) struct Ticket {
    queue: Arc<Queue>,
    number: u64,
}

impl Drop for Ticket {
    fn drop(&mut self) {
        // The request may wake a task as it goes, which must not happen under the lock.
        let _left = lock(&self.queue.state).in_line.remove(&self.number);
    }
}

impl Queue {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            capacity,
            inboxes: Default::default(),
            state: Default::default(),
            arrived: Condvar::new(),
            len: Default::default(),
            watched: Default::default(),
            closed: AtomicBool::new(false),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.len.load(SeqCst)
    }

    /// Queues the request, or puts it in line if the queue is full. A closed queue drops it.
    pub(super) fn offer(
        self: &Arc<Self>,
        index: &Arc<Index>,
        params: &SearchParams,
        request: Request,
    ) -> Option<Ticket> {
        let admitted = self.admit(index, params, request).or_else(|request| {
            // No room may be made between a refusal and the joining of the line, so it is tried again under that lock.
            let mut state = lock(&self.state);
            self.admit(index, params, request).map_err(|request| state.join_line(index, params, request))
        });
        // For later requests, a thread is already on its way.
        if admitted == Ok(true) && !self.watched.load(SeqCst) {
            self.call_a_sleeper(lock(&self.state));
        }
        admitted.err().map(|number| Ticket { queue: self.clone(), number })
    }

    /// Returns whether the request is now the only one, or gives it back if the queue is full.
    fn admit(&self, index: &Arc<Index>, params: &SearchParams, request: Request) -> Result<bool, Request> {
        let mut inbox = lock(&self.inboxes[OWN_INBOX.with(|&inbox| inbox)]);
        if self.closed.load(SeqCst) {
            return Ok(false);
        }
        let Ok(waiting) = self.len.fetch_update(SeqCst, SeqCst, |len| (len < self.capacity).then_some(len + 1)) else {
            return Err(request);
        };
        inbox.push(index, params, request);
        Ok(waiting == 0)
    }

    fn call_a_sleeper(&self, mut state: MutexGuard<State>) {
        if state.sleepers > 0 {
            state.sleepers -= 1;
            drop(state);
            self.arrived.notify_one();
        }
    }

    /// Waits for a batch, and takes the oldest. There is none once the queue is closed and empty.
    pub(super) fn take(&self) -> Option<Batch> {
        if self.len() == 0 && !self.watched.swap(true, SeqCst) {
            linger(LINGER, || self.len() > 0);
            self.watched.store(false, SeqCst);
        }
        let mut state = lock(&self.state);
        while self.len() == 0 && !self.closed.load(SeqCst) {
            state.sleepers += 1;
            state = self.arrived.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        self.inboxes.iter().for_each(|inbox| state.collected.append(&mut lock(inbox)));
        let batch = state.collected.pop_oldest()?;
        let mut freed = batch.requests.len();
        while freed > 0
            && let Some((_, (index, params, request))) = state.in_line.pop_first()
        {
            state.collected.push(&index, &params, request);
            freed -= 1;
        }
        if self.len.fetch_sub(freed, SeqCst) > freed && !self.watched.load(SeqCst) {
            self.call_a_sleeper(state);
        }
        Some(batch)
    }

    pub(super) fn close(&self) {
        let mut state = lock(&self.state);
        self.closed.store(true, SeqCst);
        let _cancelled = std::mem::take(&mut state.in_line);
        drop(state);
        self.arrived.notify_all();
    }
}
