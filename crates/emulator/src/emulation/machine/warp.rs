//! Warp collectives. Each lane leaves its operands in its frame, and the last to arrive computes for all.

use super::fiber::suspending_hook;
use super::tensor::Tiles;
use super::{Machine, tensor};
use crate::emulation::check::AccessKind;
use crate::emulation::{bits, finding::Kind};

/// What a shuffle gets from a lane that takes no part: huge, and no sentinel, in every type.
const GARBAGE: u64 = u64::from_ne_bytes([0xFB; 8]);

/// `WlWarpOp` in `abi.h`, and then those with a hook of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Op {
    Sync,
    Shuffle,
    Ballot,
    Match,
    Sum,
    Least,
    Most,
    Any,
    All,
    Parity,
    LoadMatrices,
    MultiplyBytes,
    MultiplyHalves,
    WaitForProducts,
}

const OPS: [Op; 10] =
    [Op::Sync, Op::Shuffle, Op::Ballot, Op::Match, Op::Sum, Op::Least, Op::Most, Op::Any, Op::All, Op::Parity];

pub struct Warp {
    /// The lanes that exist, and those that wait in a collective.
    lanes: u32,
    waiting: u32,
    /// The operation and mask that each lane waits in.
    keys: [u64; 32],
}

impl Warp {
    pub fn new(lanes: usize) -> Self {
        Self { lanes: u32::MAX >> (32 - lanes.min(32)), waiting: 0, keys: [0; 32] }
    }

    /// The lanes that `lane` waits for, if it is in a collective.
    pub fn awaited_by(&self, lane: usize) -> Option<u32> {
        (self.waiting >> lane & 1 == 1).then_some(self.keys[lane] as u32)
    }
}

suspending_hook!(wl_warp, Machine::collective);
suspending_hook!(wl_load_matrices, Machine::load_matrices);
suspending_hook!(wl_multiply_bytes, |machine: &mut Machine| machine.arrive(Op::MultiplyBytes, u32::MAX));
suspending_hook!(wl_multiply_halves, |machine: &mut Machine| machine.arrive(Op::MultiplyHalves, u32::MAX));
suspending_hook!(wl_wait_for_products, Machine::wait_for_products);

impl Machine {
    #[inline(always)]
    fn collective(&mut self) {
        let ([_, _, op, mask, _], thread) = (self.arguments(), self.me.thread());
        let mask = mask as u32 & self.block.warps[thread / 32].lanes;
        if mask >> (thread % 32) & 1 == 0 {
            let caller = self.caller();
            self.report_here(Kind::Divergence, format!("a lane is missing from its own mask, {mask:#x}"), caller);
        }
        self.arrive(OPS[op as u32 as usize], mask);
    }

    #[inline(always)]
    fn load_matrices(&mut self) {
        let (row, caller) = (self.arguments()[0] as usize, self.caller());
        self.require_shared(row, caller);
        self.aligned_access(row, 16, AccessKind::Read, caller);
        self.arrive(Op::LoadMatrices, u32::MAX);
    }

    fn wait_for_products(&mut self) {
        let caller = self.caller();
        self.restore_sums(caller);
        self.arrive(Op::WaitForProducts, u32::MAX);
    }

    #[inline(always)]
    fn arrive(&mut self, op: Op, mask: u32) {
        let (lane, key) = (self.me.thread() % 32, (op as u64) << 32 | u64::from(mask));
        let warp = &mut self.block.warps[self.me.thread() / 32];
        warp.keys[lane] = key;
        warp.waiting |= 1 << lane;
        if warp.waiting & mask != mask {
            return;
        }
        let agreeing = (0..32).fold(0, |lanes, lane| lanes | u32::from(warp.keys[lane] == key) << lane);
        if agreeing & mask == mask {
            warp.waiting &= !mask;
            // SAFETY: `cuInit` has checked for these features.
            unsafe { self.complete(op, mask) };
        }
    }

    #[target_feature(enable = "avx2,fma,f16c,popcnt")]
    #[inline(never)]
    fn complete(&mut self, op: Op, mask: u32) {
        let first = self.me.thread() / 32 * 32;
        match op {
            // Votes and shuffles exchange registers only, and order no memory.
            Op::Sync => {
                let now = self.tick();
                self.block.order.warp_barrier(self.me, mask, now);
            }
            Op::LoadMatrices | Op::MultiplyBytes | Op::MultiplyHalves => {
                let operands = std::array::from_fn(|lane| self.frame(first + lane).words);
                let results = match op {
                    // SAFETY: Each lane's row was checked as it arrived.
                    Op::LoadMatrices => unsafe { tensor::load_matrices(&operands) },
                    _ => {
                        let mut tiles = Tiles::gather(&operands);
                        if op == Op::MultiplyBytes {
                            tiles.multiply_bytes()
                        } else {
                            tiles.multiply_halves()
                        }
                        tiles.scatter()
                    }
                };
                (0..32).for_each(|lane| self.frame(first + lane).words[..2].copy_from_slice(&results[lane]));
            }
            Op::WaitForProducts => self.finish_products(first),
            _ => self.exchange(op, first, mask),
        }
        // Lanes go on in a new order each time.
        if mask == u32::MAX {
            let flip = self.random.u16(..) % 32;
            self.block.ready.extend((0..32).map(|lane| first as u16 + (lane ^ flip)));
        } else {
            self.block.ready.extend(bits(mask).map(|lane| (first + lane) as u16));
        }
    }

    #[inline(always)]
    fn exchange(&mut self, op: Op, first: usize, mask: u32) {
        let mut values = [GARBAGE; 32];
        bits(mask).for_each(|lane| values[lane] = self.frame(first + lane).words[0]);
        // Reductions are given values widened to signed 64 bits.
        let signed = bits(mask).map(|lane| values[lane] as i64);
        let equal_to = |value| (0..32).fold(0, |lanes, lane| lanes | u32::from(values[lane] == value) << lane) & mask;
        let common = match op {
            Op::Ballot => equal_to(1).into(),
            Op::Sum => signed.sum(),
            Op::Least => signed.fold(i64::MAX, i64::min),
            Op::Most => signed.fold(i64::MIN, i64::max),
            Op::Any => signed.fold(0, |all, value| all | value),
            Op::All => signed.fold(-1, |all, value| all & value),
            Op::Parity => signed.fold(0, |all, value| all ^ value),
            _ => 0,
        };
        for lane in bits(mask) {
            let [result, source, ..] = &mut self.frame(first + lane).words;
            *result = match op {
                Op::Shuffle => values[*source as usize % 32],
                Op::Match => equal_to(values[lane]).into(),
                _ => common as u64,
            };
        }
    }
}
