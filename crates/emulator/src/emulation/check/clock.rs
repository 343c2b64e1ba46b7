//! Sparse vector clocks over blocks, warps and threads.

use std::rc::Rc;

use super::ThreadId;

/// A block, a warp or a thread. A block sorts just before its members.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Actor(u32);

impl Actor {
    const MEMBER_BITS: u32 = 11;

    pub fn block(thread_id: ThreadId) -> Self {
        Self(thread_id.block() << Self::MEMBER_BITS)
    }

    pub fn warp(thread_id: ThreadId) -> Self {
        Self(Self::block(thread_id).0 + 1 + thread_id.thread() as u32 / 32)
    }

    pub fn thread(thread_id: ThreadId) -> Self {
        Self(Self::block(thread_id).0 + 64 + thread_id.thread() as u32)
    }

    fn its_block(self) -> Self {
        Self(self.0 >> Self::MEMBER_BITS << Self::MEMBER_BITS)
    }
}

/// Each entry says that all an actor did before a time has happened. So a barrier adds one entry, not one a thread.
#[derive(Clone, Default)]
pub struct Clock(Option<Rc<[(Actor, u32)]>>);

impl Clock {
    pub fn new(mut entries: Vec<(Actor, u32)>) -> Self {
        // Each actor's latest time comes first, and hides the others. A block's hides its members' earlier ones.
        entries.sort_by_key(|&(actor, time)| (actor, !time));
        let mut block = (Actor(u32::MAX), 0);
        entries.dedup_by_key(|entry| entry.0);
        entries.retain(|&(actor, time)| {
            let hidden = actor.its_block() == block.0 && time <= block.1;
            if actor == actor.its_block() {
                block = (actor, time);
            }
            !hidden
        });
        Self(Some(entries.into()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    pub fn join(&mut self, other: &Self) {
        match (&self.0, &other.0) {
            (_, None) => {}
            (None, Some(_)) => self.clone_from(other),
            (Some(mine), Some(theirs)) if Rc::ptr_eq(mine, theirs) => {}
            (Some(mine), Some(theirs)) => *self = Self::new([&mine[..], &theirs[..]].concat()),
        }
    }

    pub fn covers(&self, thread_id: ThreadId, time: u32) -> bool {
        let Some(entries) = &self.0 else { return false };
        let knows = |actor| entries.binary_search_by_key(&actor, |entry| entry.0).is_ok_and(|at| time < entries[at].1);
        knows(Actor::block(thread_id)) || knows(Actor::warp(thread_id)) || knows(Actor::thread(thread_id))
    }
}
