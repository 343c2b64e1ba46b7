//! The pool against the model of the driver.

use std::sync::Mutex;

use proptest::prelude::*;

use super::arenas::{Arenas, FIRST_SLAB, MAX_SLAB, MAX_UNUSED};
use super::model::{Model, STREAMS, overlap};
use crate::memory::Block;
use crate::{Error, Result, lock};

const MIB: usize = 1 << 20;
const A: usize = 0;
const B: usize = 1;
const C: usize = 2;

fn device_of(capacity: usize) -> Arenas<Model> {
    Arenas::new(Model::new(capacity))
}

impl Arenas<Model> {
    fn written(&self, bytes: usize, stream: usize) -> Result<Block> {
        self.allocate(bytes, stream).inspect(|&block| self.backing.write(block, stream))
    }

    fn free(&self, block: Block, stream: usize) {
        // SAFETY: The tests free each block once, on its own stream.
        unsafe { self.deallocate(block, stream) }
    }

    /// Returns the block's address.
    fn use_once(&self, bytes: usize, stream: usize) -> u64 {
        let block = self.written(bytes, stream).unwrap();
        self.free(block, stream);
        block.address
    }

    fn assert_balanced(&self) {
        assert_eq!(self.held(), self.backing.state().held());
        self.trim().unwrap();
        assert_eq!((self.held(), self.backing.state().held()), (0, 0));
    }
}

#[test]
fn a_warm_pool_makes_no_driver_call() {
    let pool = device_of(1 << 30);
    let sizes = [1, 257, 3 * MIB, 100 * MIB + 1, 101 * MIB];
    let round = || sizes.map(|bytes| pool.written(bytes, A).unwrap()).map(|block| pool.free(block, A));
    round();
    let calls = pool.backing.state().calls;
    for _ in 0..10 {
        round();
    }
    assert_eq!(pool.backing.state().calls, calls);
}

#[test]
fn freed_neighbours_join() {
    let pool = device_of(1 << 30);
    let quarters = [FIRST_SLAB / 4; 4].map(|bytes| pool.written(bytes, A).unwrap());
    for i in [0, 2, 3, 1] {
        pool.free(quarters[i], A);
    }
    assert_eq!(pool.use_once(FIRST_SLAB, A), quarters[0].address);
    assert_eq!(pool.backing.state().slabs_made, 1);
}

#[test]
fn growth_makes_few_slabs() {
    let pool = device_of(4 << 30);
    for _ in 0..256 {
        pool.written(4 * MIB, A).unwrap();
    }
    let state = pool.backing.state();
    assert!(state.slabs_made <= 40 && state.held() <= 1280 * MIB, "{:?}", state.slabs);
}

#[test]
fn a_long_random_load_holds_little_more_than_its_peak() {
    for seed in 0..8 {
        let (pool, mut random) = (device_of(1 << 30), fastrand::Rng::with_seed(seed));
        let (mut live, mut used, mut peak) = ([None::<Block>; 64], 0, 0);
        for round in 0..500_000 {
            let slot = &mut live[random.usize(..64)];
            used -= slot.inspect(|&block| pool.free(block, A)).map_or(0, |block| block.bytes);
            used += slot.insert(pool.allocate(random.usize(256..512) << random.u32(..14), A).unwrap()).bytes;
            peak = peak.max(used);
            let (held, is_warm) = (pool.held(), round >= 100_000);
            assert!(!is_warm || 2 * held <= 3 * peak, "seed={seed} round={round} held={held} peak={peak}");
        }
    }
}

#[test]
fn ever_larger_blocks_are_not_hoarded() {
    let pool = device_of(80 << 30);
    for bytes in (1..=30).map(|i| i * 200 * MIB) {
        pool.use_once(bytes, A);
        assert!(pool.held() <= MAX_UNUSED + bytes + MAX_SLAB);
    }
}

#[test]
fn an_empty_pool_trades_its_small_slab_for_a_large_one() {
    let mut under_a_ceiling = device_of(MIB);
    under_a_ceiling.ceiling = MIB / 4;
    under_a_ceiling.use_once(MIB / 4, A);
    under_a_ceiling.ceiling = MIB;
    let on_a_small_device = device_of(MIB);
    on_a_small_device.use_once(MIB / 4, A);
    for pool in [under_a_ceiling, on_a_small_device] {
        assert_eq!(pool.held(), MIB / 4);
        pool.use_once(MIB, A);
        let small = pool.written(MIB / 4, B).unwrap();
        assert!(matches!(pool.allocate(MIB, A), Err(Error::OutOfMemory { wanted: MIB, .. })));
        pool.free(small, B);
        pool.use_once(MIB, A);
        assert_eq!(pool.allocate(usize::MAX, A), Err(Error::exhausted(usize::MAX)));
        pool.assert_balanced();
    }
}

#[test]
fn a_block_that_passes_through_a_second_stream_still_waits_for_the_first() {
    let pool = device_of(MIB);
    let first = pool.use_once(MIB, A);
    pool.free(pool.allocate(256, B).unwrap(), B);
    // The model fails this write unless it follows the one still queued on A.
    assert_eq!(pool.use_once(MIB, C), first);
}

#[test]
fn a_large_slab_moves_only_from_an_idle_stream() {
    let pool = device_of(1 << 30);
    let first = pool.use_once(100 * MIB, A);
    assert_ne!(pool.use_once(100 * MIB, B), first);
    pool.backing.finish(A);
    assert_eq!(pool.use_once(100 * MIB, C), first);
    pool.assert_balanced();
}

#[test]
fn trimming_keeps_only_slabs_with_live_blocks() {
    let pool = device_of(1 << 30);
    let kept = pool.written(1, A).unwrap();
    pool.use_once(100 * MIB, A);
    pool.use_once(1, B);
    pool.trim().unwrap();
    assert_eq!(pool.held(), FIRST_SLAB);
    pool.free(kept, A);
    pool.assert_balanced();
}

/// One step of random use. A block leaves `live` before it is freed, so any overlap there is a real one.
fn step(pool: &Arenas<Model>, live: &Mutex<Vec<(Block, usize)>>, action: u8, stream: usize, number: usize) {
    match action {
        0 => pool.trim().unwrap(),
        1..4 => pool.backing.finish(stream),
        4..12 => {
            let mut live = lock(live);
            let Some(position) = number.checked_rem(live.len()) else { return };
            let (block, owner) = live.swap_remove(position);
            drop(live);
            pool.backing.write(block, owner);
            pool.free(block, owner);
        }
        _ => match pool.written(number + 1, stream) {
            Ok(block) => {
                let mut live = lock(live);
                assert!(block.address.is_multiple_of(256) && block.bytes == number + 1);
                assert!(live.iter().all(|&(other, _)| !overlap(other, block)));
                live.push((block, stream));
            }
            Err(error) => assert_eq!(error, Error::exhausted(number + 1)),
        },
    }
}

fn free_all_and_fill(pool: &Arenas<Model>, live: Mutex<Vec<(Block, usize)>>, capacity: usize) {
    live.into_inner().unwrap().into_iter().for_each(|(block, owner)| pool.free(block, owner));
    pool.use_once(capacity, A);
    pool.assert_balanced();
}

#[test]
fn threads_that_share_streams_on_a_small_device_keep_every_rule() {
    for seed in 0..10 {
        let (pool, live) = (device_of(60 * MIB), Mutex::default());
        let churn = |thread: u64| {
            let mut random = fastrand::Rng::with_seed(100 * seed + thread);
            for _ in 0..1000 {
                let number = random.usize(..24 * MIB) >> random.u32(..12);
                step(&pool, &live, random.u8(..20), random.usize(..STREAMS), number);
            }
        };
        std::thread::scope(|scope| (0..6).for_each(|thread| drop(scope.spawn(move || churn(thread)))));
        free_all_and_fill(&pool, live, 60 * MIB);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn random_use_is_ordered_and_leaks_nothing(
        steps in prop::collection::vec(
            (0..20u8, 0..STREAMS, 0..64 * MIB, prop::sample::select(&[0, 0, 4, 16])),
            0..200,
        ),
    ) {
        let (pool, live) = (device_of(160 * MIB), Mutex::default());
        for (action, stream, number, shift) in steps {
            step(&pool, &live, action, stream, number >> shift);
        }
        free_all_and_fill(&pool, live, 160 * MIB);
    }
}
