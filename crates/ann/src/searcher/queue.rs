//! The bounded queue between callers and a searcher's threads.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::Waker;

use crossbeam_utils::CachePadded;

use super::batches::{Batch, Batches};
use super::pending::{LINGER, Request, linger};
use crate::{Index, SearchParams, lock};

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
    /// The futures that found the queue full.
    turned_away: Vec<Waker>,
    /// The threads that sleep, less those that have been called.
    sleepers: usize,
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

    /// Gives the request back if the queue is full, and then wakes `waker` when there is room. A closed queue drops it.
    pub(super) fn offer(
        &self,
        index: &Arc<Index>,
        params: &SearchParams,
        request: Request,
        waker: Option<&Waker>,
    ) -> Option<Request> {
        // No room may be made between a refusal and the leaving of the waker.
        let state = waker.map(|waker| (lock(&self.state), waker));
        let mut inbox = lock(&self.inboxes[OWN_INBOX.with(|&inbox| inbox)]);
        if self.closed.load(SeqCst) {
            return None;
        }
        let Ok(waiting) = self.len.fetch_update(SeqCst, SeqCst, |len| (len < self.capacity).then_some(len + 1)) else {
            if let Some((mut state, waker)) = state {
                state.turned_away.push(waker.clone());
            }
            return Some(request);
        };
        inbox.push(index, params, request);
        drop((inbox, state));
        // For later requests, a thread is already on its way.
        if waiting == 0 && !self.watched.load(SeqCst) {
            self.call_a_sleeper(lock(&self.state));
        }
        None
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
        let left = self.len.fetch_sub(batch.requests.len(), SeqCst) - batch.requests.len();
        // Waking them only at half, there is room for many each time that all are woken.
        let turned_away = if left <= self.capacity / 2 { std::mem::take(&mut state.turned_away) } else { Vec::new() };
        match left > 0 && !self.watched.load(SeqCst) {
            true => self.call_a_sleeper(state),
            false => drop(state),
        }
        turned_away.into_iter().for_each(Waker::wake);
        Some(batch)
    }

    pub(super) fn close(&self) {
        let mut state = lock(&self.state);
        self.closed.store(true, SeqCst);
        let turned_away = std::mem::take(&mut state.turned_away);
        drop(state);
        self.arrived.notify_all();
        turned_away.into_iter().for_each(Waker::wake);
    }
}
