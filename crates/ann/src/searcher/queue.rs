//! The bounded queue between callers and a searcher's threads.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::Waker;

use super::pending::{LINGER, Request, linger};
use crate::{Index, SearchParams, lock};

/// An H100 runs this many queries at once.
const MOST_BATCH: usize = 264;
/// A query joins a batch only among this many of the newest.
const OPEN_BATCHES: usize = 64;

/// Queries that share an index and parameters.
pub(super) struct Batch {
    pub index: Arc<Index>,
    pub params: SearchParams,
    pub requests: Vec<Request>,
}

/// Callers sort their queries into batches as they come. A thread that did it as it took them would hold the lock for so
/// long that the callers slept, and waking them would cost more than the search.
pub(super) struct Queue {
    capacity: usize,
    state: Mutex<State>,
    arrived: Condvar,
    /// The number of requests. It is written under the lock, and may be read without.
    len: AtomicUsize,
    /// Whether a thread is watching `len`, so that none need be woken. It looks under the lock before it sleeps.
    watched: AtomicBool,
}

#[derive(Default)]
struct State {
    batches: VecDeque<Batch>,
    /// The futures that found the queue full.
    turned_away: Vec<Waker>,
    /// The threads that sleep, less those that have been called.
    sleepers: usize,
    closed: bool,
}

impl Queue {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            capacity,
            state: Mutex::default(),
            arrived: Condvar::new(),
            len: AtomicUsize::new(0),
            watched: AtomicBool::new(false),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    /// Gives the request back if the queue is full, and then wakes `waker` when there is room. A closed queue drops it.
    pub(super) fn offer(
        &self,
        index: &Arc<Index>,
        params: &SearchParams,
        request: Request,
        waker: Option<&Waker>,
    ) -> Option<Request> {
        let mut state = lock(&self.state);
        if state.closed {
            return None;
        }
        let waiting = self.len();
        if waiting >= self.capacity {
            state.turned_away.extend(waker.cloned());
            return Some(request);
        }
        let is_like = |batch: &&mut Batch| Arc::ptr_eq(&batch.index, index) && batch.params == *params;
        let newest_like = state.batches.iter_mut().rev().take(OPEN_BATCHES).find(is_like);
        match newest_like.filter(|batch| batch.requests.len() < MOST_BATCH) {
            Some(batch) => batch.requests.push(request),
            None => {
                state.batches.push_back(Batch { index: index.clone(), params: params.clone(), requests: vec![request] })
            }
        }
        self.len.store(waiting + 1, Relaxed);
        // For later requests, a thread is already on its way.
        let calls = waiting == 0 && self.should_call(&mut state);
        drop(state);
        if calls {
            self.arrived.notify_one();
        }
        None
    }

    fn should_call(&self, state: &mut State) -> bool {
        let calls = state.sleepers > 0 && !self.watched.load(Relaxed);
        state.sleepers -= usize::from(calls);
        calls
    }

    /// Waits for a batch, and takes the oldest. There is none once the queue is closed and empty.
    pub(super) fn take(&self) -> Option<Batch> {
        let watches = self.len() == 0 && !self.watched.swap(true, Relaxed);
        if watches {
            linger(LINGER, || self.len() > 0);
        }
        let mut state = lock(&self.state);
        if watches {
            self.watched.store(false, Relaxed);
        }
        while state.batches.is_empty() && !state.closed {
            state.sleepers += 1;
            state = self.arrived.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        let batch = state.batches.pop_front()?;
        let left = self.len() - batch.requests.len();
        self.len.store(left, Relaxed);
        let calls = left > 0 && self.should_call(&mut state);
        // Waking them only at half, there is room for many each time that all are woken.
        let turned_away = if left <= self.capacity / 2 { std::mem::take(&mut state.turned_away) } else { Vec::new() };
        drop(state);
        if calls {
            self.arrived.notify_one();
        }
        turned_away.into_iter().for_each(Waker::wake);
        Some(batch)
    }

    pub(super) fn close(&self) {
        let mut state = lock(&self.state);
        state.closed = true;
        let turned_away = std::mem::take(&mut state.turned_away);
        drop(state);
        self.arrived.notify_all();
        turned_away.into_iter().for_each(Waker::wake);
    }
}
