//! The pool against a model of the driver, which knows what work each stream is ordered after.

use std::collections::BTreeMap;
use std::sync::Arc;

use proptest::prelude::*;

use super::*;

const MIB: usize = 1 << 20;
const STREAMS: usize = 3;

/// How much of each stream's work comes before some point.
type Clock = [u64; STREAMS];

struct Use {
    block: Block,
    stream: usize,
    step: u64,
}

#[derive(Default)]
struct Model {
    capacity: usize,
    slabs: BTreeMap<u64, usize>,
    slabs_made: usize,
    calls: usize,
    /// What comes before the next work on each stream.
    queued: [Clock; STREAMS],
    finished: Clock,
    uses: Vec<Use>,
}

fn overlap(a: Block, b: Block) -> bool {
    a.address < b.end() && b.address < a.end()
}

fn later(a: Clock, b: Clock) -> Clock {
    std::array::from_fn(|i| a[i].max(b[i]))
}

impl Model {
    fn held(&self) -> usize {
        self.slabs.values().sum()
    }

    fn assert_uses_precede(&self, block: Block, clock: Clock) {
        for earlier in self.uses.iter().filter(|earlier| overlap(earlier.block, block)) {
            assert!(earlier.step <= clock[earlier.stream], "stream {} may still use {block:?}", earlier.stream);
        }
    }
}

#[derive(Clone)]
struct FakeStream(usize, Arc<Mutex<Model>>);

impl FakeStream {
    fn model(&self) -> std::sync::MutexGuard<'_, Model> {
        lock(&self.1)
    }

    fn call(&self) -> std::sync::MutexGuard<'_, Model> {
        let mut model = self.model();
        model.calls += 1;
        model
    }

    /// Queues a write, which stays unfinished until a stream that follows it finishes.
    fn write(&self, block: Block) {
        let mut model = self.model();
        assert!(block.end() <= block.origin + model.slabs[&block.origin] as u64, "{block:?} leaves its slab");
        model.assert_uses_precede(block, later(model.queued[self.0], model.finished));
        model.queued[self.0][self.0] += 1;
        let step = model.queued[self.0][self.0];
        model.uses.push(Use { block, stream: self.0, step });
    }
}

// SAFETY: The addresses are never dereferenced.
unsafe impl SlabSource for FakeStream {
    fn id(&self) -> u64 {
        self.0 as u64
    }

    fn allocate_slab(&self, bytes: usize) -> Result<Option<u64>> {
        let mut model = self.call();
        if model.held() + bytes > model.capacity {
            return Ok(None);
        }
        // Slabs touch, as the driver's often do, so that joining ranges across two would show.
        let address = model.slabs.last_key_value().map_or(PAGE as u64, |(&address, &bytes)| address + bytes as u64);
        model.slabs.insert(address, bytes);
        model.slabs_made += 1;
        Ok(Some(address))
    }

    unsafe fn release_slab(&self, address: u64) {
        let mut model = self.call();
        let bytes = model.slabs.remove(&address).expect("a live slab");
        model.assert_uses_precede(Block { address, bytes, origin: address }, model.finished);
    }

    fn is_idle(&self) -> Result<bool> {
        let model = self.call();
        Ok(later(model.queued[self.0], model.finished) == model.finished)
    }

    fn follow(&self, other: &Self) -> Result<()> {
        let mut model = self.call();
        model.queued[self.0] = later(model.queued[self.0], model.queued[other.0]);
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        let mut model = self.call();
        model.finished = later(model.finished, model.queued[self.0]);
        Ok(())
    }
}

fn device_of(capacity: usize) -> (Pool<FakeStream>, [FakeStream; STREAMS]) {
    let model = Arc::new(Mutex::new(Model { capacity, ..Model::default() }));
    (Pool::new(), std::array::from_fn(|i| FakeStream(i, model.clone())))
}

impl Pool<FakeStream> {
    fn written(&self, bytes: usize, stream: &FakeStream) -> Result<Block> {
        self.allocate(bytes, stream).inspect(|&block| stream.write(block))
    }

    fn free(&self, block: Block, stream: &FakeStream) {
        // SAFETY: The tests free each block once, on the stream that used it.
        unsafe { self.deallocate(block, stream) }
    }

    fn use_once(&self, bytes: usize, stream: &FakeStream) -> Block {
        let block = self.written(bytes, stream).unwrap();
        self.free(block, stream);
        block
    }
}

#[test]
fn a_warm_pool_makes_no_driver_call() {
    let (pool, [a, ..]) = device_of(1 << 30);
    let round = || [1, 257, 3 * MIB, 100 * MIB].map(|bytes| pool.written(bytes, &a).unwrap()).map(|b| pool.free(b, &a));
    round();
    let calls = a.model().calls;
    for _ in 0..10 {
        round();
    }
    assert_eq!(a.model().calls, calls);
}

#[test]
fn freed_neighbours_join() {
    let (pool, [a, ..]) = device_of(1 << 30);
    let quarters = [MIN_SLAB / 4; 4].map(|bytes| pool.written(bytes, &a).unwrap());
    for i in [0, 2, 3, 1] {
        pool.free(quarters[i], &a);
    }
    assert_eq!(pool.use_once(MIN_SLAB, &a).address, quarters[0].address);
    assert_eq!(a.model().slabs_made, 1);
}

#[test]
fn growth_makes_few_slabs() {
    let (pool, [a, ..]) = device_of(4 << 30);
    for _ in 0..256 {
        pool.written(4 * MIB, &a).unwrap();
    }
    let model = a.model();
    assert!(model.slabs_made <= 12 && model.held() <= 1536 * MIB, "{:?}", model.slabs);
}

#[test]
fn ever_larger_blocks_are_not_hoarded() {
    let (pool, [a, ..]) = device_of(80 << 30);
    for bytes in (1..=30).map(|i| i * 200 * MIB) {
        pool.use_once(bytes, &a);
        assert!(a.model().held() <= MAX_UNUSED + bytes + MAX_SLAB);
    }
}

#[test]
fn cached_memory_is_given_back_before_running_out() {
    let (pool, [a, b, _]) = device_of(MIB);
    pool.use_once(MIB / 4, &a);
    pool.use_once(MIB, &a);
    let small = pool.written(MIB / 4, &b).unwrap();
    assert_eq!(pool.allocate(MIB, &a), Err(Error::exhausted(MIB)));
    pool.free(small, &b);
    assert_eq!(pool.use_once(MIB, &a).bytes, MIB);
    assert_eq!(pool.allocate(usize::MAX, &a), Err(Error::exhausted(usize::MAX)));
}

#[test]
fn a_block_that_passes_through_a_second_stream_still_waits_for_the_first() {
    let (pool, [a, b, c]) = device_of(MIB);
    let first = pool.use_once(MIB, &a);
    let unused = pool.allocate(256, &b).unwrap();
    pool.free(unused, &b);
    // The model fails this write unless it follows the one still queued on `a`.
    assert_eq!(pool.use_once(MIB, &c), first);
}

#[test]
fn a_large_slab_moves_only_from_an_idle_stream() {
    let (pool, [a, b, c]) = device_of(1 << 30);
    let first = pool.use_once(100 * MIB, &a);
    assert_ne!(pool.use_once(100 * MIB, &b), first);
    a.finish().unwrap();
    assert_eq!(pool.use_once(100 * MIB, &c), first);
}

#[test]
fn threads_that_contend_for_a_small_device_never_share_a_block() {
    let (pool, streams) = device_of(24 * MIB);
    let live = Mutex::new(Vec::new());
    let churn = |stream: &FakeStream| {
        for i in 0..400 {
            let Ok(block) = pool.written((i * 7 + stream.0) % 20 * MIB + 1, stream) else { continue };
            let mut others = lock(&live);
            assert!(others.iter().all(|&other| !overlap(other, block)));
            others.push(block);
            drop(others);
            std::thread::yield_now();
            lock(&live).retain(|&other| other != block);
            pool.free(block, stream);
        }
    };
    std::thread::scope(|scope| streams.each_ref().map(|stream| scope.spawn(|| churn(stream))).map(drop));
    pool.use_once(24 * MIB, &streams[0]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_use_is_ordered_and_leaks_nothing(
        steps in prop::collection::vec((0..5, 0..STREAMS, 1..64 * MIB, prop::sample::select(&[0, 0, 4, 16])), 0..120),
    ) {
        let (pool, streams) = device_of(160 * MIB);
        let mut live: Vec<(Block, usize)> = Vec::new();
        for (action, stream, number, shift) in steps {
            match action {
                0 => streams[stream].finish().unwrap(),
                1 | 2 if !live.is_empty() => {
                    let (block, owner) = live.swap_remove(number % live.len());
                    pool.free(block, &streams[owner]);
                }
                _ => if let Ok(block) = pool.written((number >> shift) + 1, &streams[stream]) {
                    prop_assert!(block.address.is_multiple_of(256));
                    prop_assert!(live.iter().all(|&(other, _)| !overlap(other, block)));
                    live.push((block, stream));
                },
            }
        }
        for (block, owner) in live {
            pool.free(block, &streams[owner]);
        }
        pool.use_once(160 * MIB, &streams[0]);
    }
}
