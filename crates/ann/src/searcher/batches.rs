//! Queries, sorted into batches.

use std::collections::VecDeque;
use std::sync::Arc;

use super::pending::Request;
use crate::{Index, SearchParams};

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

/// From the oldest to the newest.
#[derive(Default)]
pub(super) struct Batches(VecDeque<Batch>);

impl Batches {
    pub(super) fn push(&mut self, index: &Arc<Index>, params: &SearchParams, request: Request) {
        match self.with_room(index, params) {
            Some(requests) => requests.push(request),
            None => self.0.push_back(Batch { index: index.clone(), params: params.clone(), requests: vec![request] }),
        }
    }

    /// Moves every query of `newer` here.
    pub(super) fn append(&mut self, newer: &mut Self) {
        for mut batch in newer.0.drain(..) {
            if let Some(requests) = self.with_room(&batch.index, &batch.params) {
                let fitting = batch.requests.len().min(MOST_BATCH - requests.len());
                requests.extend(batch.requests.drain(..fitting));
            }
            if !batch.requests.is_empty() {
                self.0.push_back(batch);
            }
        }
    }

    pub(super) fn pop_oldest(&mut self) -> Option<Batch> {
        self.0.pop_front()
    }

    fn with_room(&mut self, index: &Arc<Index>, params: &SearchParams) -> Option<&mut Vec<Request>> {
        let is_like = |batch: &&mut Batch| Arc::ptr_eq(&batch.index, index) && batch.params == *params;
        let newest_like = self.0.iter_mut().rev().take(OPEN_BATCHES).find(is_like)?;
        (newest_like.requests.len() < MOST_BATCH).then_some(&mut newest_like.requests)
    }
}
