//! The bounded queue between callers and a searcher's threads.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::Waker;

use super::pending::{LINGER, Reply, linger};
use crate::{Index, SearchParams, lock};

/// A batch is chosen from this many of the oldest queries. An H100 runs 132 at once.
const MOST_BATCH: usize = 264;

pub(super) struct Request {
    pub index: Arc<Index>,
    pub query: Box<[f32]>,
    pub params: SearchParams,
    pub reply: Reply,
}

pub(super) struct Queue {
    capacity: usize,
    state: Mutex<State>,
    arrived: Condvar,
    /// The number of requests, to be read without the lock.
    len: AtomicUsize,
    /// Whether a thread is watching `len`, so that none need be woken. It looks under the lock before it sleeps.
    watched: AtomicBool,
}

#[derive(Default)]
struct State {
    requests: VecDeque<Request>,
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
    pub(super) fn offer(&self, request: Request, waker: Option<&Waker>) -> Option<Request> {
        let mut state = lock(&self.state);
        if state.closed {
            return None;
        }
        if state.requests.len() >= self.capacity {
            state.turned_away.extend(waker.cloned());
            return Some(request);
        }
        state.requests.push_back(request);
        self.len.store(state.requests.len(), Relaxed);
        // For later requests, a thread is already on its way.
        let calls = state.requests.len() == 1 && self.should_call(&mut state);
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

    /// Waits for a request, and moves it and those like it to `batch`. Returns false once the queue is closed and empty.
    pub(super) fn take(&self, batch: &mut Vec<Request>) -> bool {
        let watches = self.len() == 0 && !self.watched.swap(true, Relaxed);
        if watches {
            linger(LINGER, || self.len() > 0);
        }
        let mut state = lock(&self.state);
        if watches {
            self.watched.store(false, Relaxed);
        }
        while state.requests.is_empty() {
            if state.closed {
                return false;
            }
            state.sleepers += 1;
            state = self.arrived.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        let (considered, mut others) = (state.requests.len().min(MOST_BATCH), Vec::new());
        for request in state.requests.drain(..considered) {
            let is_like = |first: &Request| Arc::ptr_eq(&first.index, &request.index) && first.params == request.params;
            if batch.first().is_none_or(is_like) { batch.push(request) } else { others.push(request) }
        }
        others.into_iter().rev().for_each(|request| state.requests.push_front(request));
        let left = state.requests.len();
        self.len.store(left, Relaxed);
        let calls = left > 0 && self.should_call(&mut state);
        // Waking them only at half, there is room for many each time that all are woken.
        let turned_away = if left <= self.capacity / 2 { std::mem::take(&mut state.turned_away) } else { Vec::new() };
        drop(state);
        if calls {
            self.arrived.notify_one();
        }
        turned_away.into_iter().for_each(Waker::wake);
        true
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
