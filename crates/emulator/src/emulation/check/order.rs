//! The happens-before relation within one launch, by CUDA's memory model.
//!
//! Time is one counter for the launch, which every synchronization advances. Barriers, the common case, are a time kept
//! for each block and warp. Only releases, acquires and partial warp barriers need vector clocks.

use std::collections::BTreeMap;

use super::clock::{Actor, Clock};
use crate::emulation::bits;

/// The most blocks whose threads have a [`ThreadId`] and an [`Actor`].
pub const MAX_BLOCKS: u64 = 1 << 21;

/// A thread of a launch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ThreadId(u32);

impl ThreadId {
    pub fn new(block: u32, thread: usize) -> Self {
        Self(block << 10 | thread as u32)
    }

    pub fn block(self) -> u32 {
        self.0 >> 10
    }

    pub fn thread(self) -> usize {
        self.0 as usize % 1024
    }

    /// 0 for the same thread, then 1 within a warp, 2 within a block, and 3 beyond.
    #[inline(always)]
    pub fn distance(self, other: Self) -> u32 {
        let differs = self.0 ^ other.0;
        u32::from(differs != 0) + u32::from(differs >= 32) + u32::from(differs >= 1024)
    }
}

/// The threads with which an atomic or a fence can synchronize.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Block,
    Device,
}

/// Knowledge on its way between threads: `near` within one block, and `far` between any.
#[derive(Clone, Default)]
struct Message {
    near: Clock,
    far: Clock,
}

/// What an acquire of one atomic's present value learns.
#[derive(Clone, Default)]
pub struct Released {
    near: BTreeMap<u32, Clock>,
    far: Clock,
}

#[derive(Clone, Default)]
struct ThreadOrder {
    /// Beyond what its block knows.
    known: Clock,
    /// What its relaxed stores publish, as of its last fence.
    fenced: Message,
    /// What its relaxed loads have seen, and its next fence will acquire.
    observed: Message,
}

#[derive(Default)]
pub struct BlockOrder {
    /// The time of the last barrier, or of the block's start.
    pub barrier: u32,
    /// The time of each warp's last whole barrier.
    warps: [u32; 32],
    known: Clock,
    /// Empty until a thread needs a clock.
    threads: Vec<ThreadOrder>,
}

impl BlockOrder {
    pub fn starting_at(time: u32) -> Self {
        Self { barrier: time, ..Self::default() }
    }

    /// Whether what `other` did at `time` happens before what `me`, of this block, does now.
    #[inline(always)]
    pub fn precedes(&self, other: ThreadId, time: u32, me: ThreadId) -> bool {
        let differs = other.0 ^ me.0;
        let warp = self.warps[me.thread() / 32];
        let by_barrier = (differs == 0) | (differs < 1024) & (time < self.barrier) | (differs < 32) & (time < warp);
        by_barrier || (!self.threads.is_empty() && self.has_acquired(other, time, me))
    }

    #[inline(never)]
    fn has_acquired(&self, other: ThreadId, time: u32, me: ThreadId) -> bool {
        self.known.covers(other, time) || self.threads.get(me.thread()).is_some_and(|t| t.known.covers(other, time))
    }

    fn thread(&mut self, thread_id: ThreadId) -> &mut ThreadOrder {
        if self.threads.len() <= thread_id.thread() {
            self.threads.resize_with((thread_id.thread() + 1).next_multiple_of(32), ThreadOrder::default);
        }
        &mut self.threads[thread_id.thread()]
    }

    /// Takes all that `threads` know.
    fn pool(&mut self, threads: impl Iterator<Item = usize>) -> Clock {
        let (mut all, mut previous) = (Clock::default(), Clock::default());
        for thread in threads {
            let known = std::mem::take(&mut self.threads[thread].known);
            if !known.is(&previous) {
                all.join(&known);
                previous = known;
            }
        }
        all
    }

    pub fn block_barrier(&mut self, now: u32) {
        self.barrier = now;
        let all = self.pool(0..self.threads.len());
        self.known.join(&all);
    }

    /// A barrier of the lanes in `mask`, in the warp of `me`.
    pub fn warp_barrier(&mut self, me: ThreadId, mask: u32, now: u32) {
        let first = me.thread() / 32 * 32;
        let lanes = || bits(mask).map(|lane| first + lane);
        if mask == u32::MAX {
            self.warps[first / 32] = now;
        } else {
            let stamps = lanes().map(|thread| (Actor::thread(ThreadId::new(me.block(), thread)), now));
            self.thread(me).known.join(&Clock::new(stamps.collect()));
        }
        if first < self.threads.len() {
            let all = self.pool(lanes());
            lanes().for_each(|thread| self.threads[thread].known = all.clone());
        }
    }

    /// All that happens before the present point of `me`.
    fn snapshot(&mut self, me: ThreadId, now: u32) -> Clock {
        let warp = self.warps[me.thread() / 32];
        let mut all =
            Clock::new(vec![(Actor::block(me), self.barrier), (Actor::warp(me), warp), (Actor::thread(me), now)]);
        all.join(&self.known);
        all.join(&self.thread(me).known);
        all
    }

    pub fn fence(&mut self, me: ThreadId, scope: Scope, now: u32) {
        let thread = self.thread(me);
        thread.known.join(&std::mem::take(&mut thread.observed.near));
        if scope == Scope::Device {
            thread.known.join(&std::mem::take(&mut thread.observed.far));
        }
        let all = self.snapshot(me, now);
        let fenced = &mut self.thread(me).fenced;
        if scope == Scope::Device {
            fenced.far = all.clone();
        }
        fenced.near = all;
    }

    /// An atomic read of a value that carries `released`.
    pub fn observe(&mut self, me: ThreadId, released: &Released, scope: Scope, acquires: bool) {
        let ThreadOrder { known, observed, .. } = self.thread(me);
        if let Some(near) = released.near.get(&me.block()) {
            if acquires { &mut *known } else { &mut observed.near }.join(near);
        }
        if scope == Scope::Device {
            if acquires { known } else { &mut observed.far }.join(&released.far);
        }
    }

    pub fn has_fenced(&self, me: ThreadId) -> bool {
        self.threads.get(me.thread()).is_some_and(|thread| !thread.fenced.near.is_empty())
    }

    /// An atomic write, which is itself a release if it is given a time.
    pub fn publish(&mut self, me: ThreadId, released: &mut Released, scope: Scope, release_at: Option<u32>) {
        let Message { near, far } = match release_at.map(|now| self.snapshot(me, now)) {
            Some(all) => Message { near: all.clone(), far: all },
            None => self.thread(me).fenced.clone(),
        };
        released.near.entry(me.block()).or_default().join(&near);
        if scope == Scope::Device {
            released.far.join(&far);
        }
    }
}
