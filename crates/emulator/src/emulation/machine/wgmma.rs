//! `wgmma`, of 64 x 128 sums from two swizzled tiles. Each warp has 16 rows of the sums, as 16 fragments of `mma`.
//!
//! A product may run at any time until its wait, so its tiles are checked at both ends, and its sums hold garbage.

use std::array::from_fn;

use super::Machine;
use super::bulk::{TILE_ROW_BYTES, swizzled};
use super::fiber::hook;
use super::tensor::Tiles;
use crate::emulation::check::{AccessKind, SharedLayout};
use crate::emulation::finding::Kind;

const COLUMNS: usize = 128;
type Sums = [u32; COLUMNS / 2];
const GARBAGE: Sums = [0xFBFB_FBFB; COLUMNS / 2];

/// A descriptor holds an address of 18 bits. The rest must say that a tile is swizzled, and its rows contiguous.
const ADDRESS_RANGE: usize = 1 << 18;
const LAYOUT: usize = 1 << 62 | (8 * TILE_ROW_BYTES / 16) << 32;

#[derive(Clone, Copy)]
struct Product {
    sums: usize,
    /// The first row of this warp in A, and that of B.
    tiles: [usize; 2],
    of_halves: bool,
    caller: usize,
}

/// One thread's products in flight.
#[derive(Clone, Default)]
pub struct Products {
    pending: Vec<Product>,
    committed: usize,
    /// The true values of their sums, by address.
    saved: Vec<(usize, Sums)>,
    is_begun: bool,
    issued: usize,
}

hook!(wl_begin_products() "rdi", Machine::begin_products);
hook!(wl_multiply_tiles(sums, a, b, of_halves) "r8", Machine::multiply_tiles);
hook!(wl_commit_products() "rdi", Machine::commit_products);

impl Machine {
    fn products(&mut self) -> &mut Products {
        &mut self.block.products[self.me.thread()]
    }

    fn begin_products(&mut self, _caller: usize) -> usize {
        self.products().is_begun = true;
        0
    }

    fn multiply_tiles(&mut self, sums: usize, a: usize, b: usize, of_halves: usize, caller: usize) -> usize {
        if [a, b].iter().any(|descriptor| descriptor & !(ADDRESS_RANGE / 16 - 1) != LAYOUT) || !self.is_local(sums) {
            let summary = "the emulator's wgmma takes contiguous tiles with the 128-byte swizzle, and a local array";
            self.report_here(Kind::Unsupported, summary.into(), caller);
        }
        if !self.products().is_begun {
            self.report_here(Kind::Race, "a wgmma has no wgmma.fence since the last wait".into(), caller);
        }
        // Only dynamic shared memory is within a descriptor's reach here.
        let dynamic = self.shadow.memory.slot(self.block.slot) + SharedLayout::DYNAMIC_OFFSET;
        let [a, b] =
            [a, b].map(|bits| (bits << 4).wrapping_sub(SharedLayout::DYNAMIC_OFFSET) % ADDRESS_RANGE + dynamic);
        let tiles = [a + self.me.thread() / 32 % 4 * 16 * TILE_ROW_BYTES, b];
        let product = Product { sums, tiles, of_halves: of_halves != 0, caller };
        self.check_tiles(product);
        let products = self.products();
        if products.saved.iter().all(|saved| saved.0 != sums) {
            // SAFETY: The twin passes the address of a thread's array of sums.
            products.saved.push((sums, unsafe { (sums as *mut Sums).replace(GARBAGE) }));
        }
        products.pending.push(product);
        products.issued += 1;
        0
    }

    /// Each lane answers for its share of what the warp reads.
    fn check_tiles(&mut self, Product { tiles: [a, b], caller, .. }: Product) {
        let lane = self.me.thread() % 32;
        let word = |tile: usize, number: usize| swizzled(tile + number / 2 * TILE_ROW_BYTES + number % 2 * 16);
        for at in (lane..2 * COLUMNS).step_by(32).map(|number| word(b, number)).chain([word(a, lane)]) {
            self.aligned_access(at, 16, AccessKind::Read, caller);
            self.require_proxy_fence(at, 16, caller);
        }
    }

    fn commit_products(&mut self, _caller: usize) -> usize {
        let products = self.products();
        products.committed = products.pending.len();
        0
    }

    /// The running thread's part of a wait for all products.
    pub(super) fn restore_sums(&mut self, caller: usize) {
        let mut products = std::mem::take(self.products());
        if products.committed < products.pending.len() {
            self.report_here(Kind::Unwritten, "a wait does not cover a wgmma that was not committed".into(), caller);
        }
        products.pending.iter().for_each(|&product| self.check_tiles(product));
        for (at, sums) in products.saved.drain(..) {
            // SAFETY: It is the address of the thread's sums, which must live until their wait.
            if unsafe { (at as *mut Sums).replace(sums) } != GARBAGE {
                self.report_here(Kind::Race, "the sums of a wgmma were changed before its wait".into(), caller);
            }
        }
        *self.products() = Products { committed: 0, is_begun: false, ..products };
    }

    /// Computes the products of the warp that starts at thread `first`, all of whose lanes wait for them.
    #[target_feature(enable = "avx2,f16c")]
    pub(super) fn finish_products(&mut self, first: usize) {
        let lanes: [Vec<Product>; 32] = from_fn(|lane| std::mem::take(&mut self.block.products[first + lane].pending));
        if lanes.iter().any(|lane| lane.iter().map(|own| own.tiles).ne(lanes[0].iter().map(|own| own.tiles))) {
            let details = vec![self.describe_wait(first)];
            self.report(Kind::Divergence, "the lanes of a warp issue different wgmmas".into(), details);
        }
        // SAFETY: Every word of both tiles has been checked.
        let word = |tile: usize, row: usize, word: usize| unsafe {
            *(swizzled(tile + row * TILE_ROW_BYTES + 4 * word) as *const u32)
        };
        for (number, &Product { tiles: [a, b], of_halves, .. }) in lanes[0].iter().enumerate() {
            let a = from_fn(|row| from_fn(|at| word(a, row, at)));
            for fragment in 0..COLUMNS / 8 {
                let sum = |row: usize, column: usize| {
                    let sums = lanes[row % 8 * 4 + column / 2][number].sums as *mut u32;
                    sums.wrapping_add(4 * fragment + row / 8 * 2 + column % 2)
                };
                let b = from_fn(|at| from_fn(|column| word(b, 8 * fragment + column, at)));
                // SAFETY: Each is among the sums of a lane that is suspended in its wait.
                let mut tiles = Tiles { a, b, sums: from_fn(|row| from_fn(|column| unsafe { *sum(row, column) })) };
                if of_halves {
                    tiles.multiply_halves()
                } else {
                    tiles.multiply_bytes()
                }
                // SAFETY: As above.
                (0..16 * 8).for_each(|at| unsafe { *sum(at / 8, at % 8) = tiles.sums[at / 8][at % 8] });
            }
        }
    }

    /// For a block whose last thread has returned.
    pub(super) fn check_products_ended(&mut self) {
        let products = &self.block.products;
        if let Some(product) = products.iter().find_map(|products| products.pending.first()) {
            self.report_here(Kind::Unwritten, "a wgmma is never waited for".into(), product.caller);
        }
        let is_whole = |group: &[Products]| {
            group.iter().all(|thread| thread.issued == if group.len() == 128 { group[0].issued } else { 0 })
        };
        if !products.chunks(128).all(is_whole) {
            self.report(Kind::Divergence, "only part of a warpgroup issues a wgmma".into(), vec![]);
        }
    }
}
