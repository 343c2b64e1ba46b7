//! A model of the driver, which knows what work each stream is ordered after, and fails any use that is not ordered.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use super::arenas::{Backing, PAGE};
use crate::memory::Block;
use crate::{DeviceChoice, Error, Result, lock};

pub const STREAMS: usize = 4;

/// How much of each stream's work comes before some point.
type Clock = [u64; STREAMS];

struct Use {
    block: Block,
    stream: usize,
    step: u64,
}

#[derive(Default)]
pub struct State {
    capacity: usize,
    pub slabs: BTreeMap<u64, usize>,
    pub slabs_made: usize,
    pub calls: usize,
    /// What comes before the next work on each stream.
    queued: [Clock; STREAMS],
    finished: Clock,
    uses: Vec<Use>,
}

pub fn overlap(a: Block, b: Block) -> bool {
    a.address < b.address + b.bytes as u64 && b.address < a.address + a.bytes as u64
}

fn later(a: Clock, b: Clock) -> Clock {
    std::array::from_fn(|i| a[i].max(b[i]))
}

impl State {
    pub fn held(&self) -> usize {
        self.slabs.values().sum()
    }

    fn assert_uses_precede(&self, block: Block, stream: usize) {
        let clock = later(self.queued[stream], self.finished);
        for earlier in self.uses.iter().filter(|earlier| overlap(earlier.block, block)) {
            assert!(earlier.step <= clock[earlier.stream], "stream {} may still use {block:?}", earlier.stream);
        }
    }
}

pub struct Model(Mutex<State>);

impl Model {
    pub fn new(capacity: usize) -> Self {
        Self(Mutex::new(State { capacity, ..State::default() }))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.0)
    }

    fn call(&self) -> MutexGuard<'_, State> {
        let mut state = self.state();
        state.calls += 1;
        state
    }

    /// Queues a write, which stays unfinished until a stream that follows it finishes.
    pub fn write(&self, block: Block, stream: usize) {
        let mut state = self.state();
        let (&start, &bytes) = state.slabs.range(..=block.address).next_back().expect("a slab");
        assert!(block.address + block.bytes as u64 <= start + bytes as u64, "{block:?} leaves its slab");
        state.assert_uses_precede(block, stream);
        state.queued[stream][stream] += 1;
        let step = state.queued[stream][stream];
        state.uses.push(Use { block, stream, step });
    }

    /// Lets the stream's work finish.
    pub fn finish(&self, stream: usize) {
        let mut state = self.state();
        let finished = later(state.finished, state.queued[stream]);
        state.finished = finished;
        state.uses.retain(|earlier| earlier.step > finished[earlier.stream]);
    }
}

impl Backing for Model {
    type Stream = usize;

    fn index(stream: usize) -> usize {
        // Far enough apart to be in different buckets.
        5 * stream
    }

    fn device(_: usize) -> DeviceChoice {
        DeviceChoice::Cuda(0)
    }

    fn is_idle(&self, stream: usize) -> Result<bool> {
        let state = self.call();
        Ok(later(state.queued[stream], state.finished) == state.finished)
    }

    fn follow(&self, stream: usize, other: usize) -> Result<()> {
        let mut state = self.call();
        state.queued[stream] = later(state.queued[stream], state.queued[other]);
        Ok(())
    }

    fn allocate_slab(&self, bytes: usize, stream: usize) -> Result<Block> {
        let mut state = self.call();
        if state.held() + bytes > state.capacity {
            return Err(Error::exhausted(bytes));
        }
        // Slabs touch, as the driver's often do, so that joining ranges across two would show.
        let address = state.slabs.last_key_value().map_or(PAGE as u64, |(&address, &bytes)| address + bytes as u64);
        state.slabs.insert(address, bytes);
        state.slabs_made += 1;
        Ok(Block::new(address, bytes).with_tag(stream as u64))
    }

    unsafe fn release_slab(&self, slab: Block, stream: usize) {
        self.finish(stream);
        let mut state = self.call();
        assert_eq!((state.slabs.remove(&slab.address), slab.tag), (Some(slab.bytes), stream as u64));
        state.assert_uses_precede(slab, stream);
    }
}
