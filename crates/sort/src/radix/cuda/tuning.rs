//! The kernels' variants, and the launch shapes that follow from their macros.

use warpline_device::{AnyKernel, Defines, Grid, Kernel};
use warpline_kernels::sort::radix as source;

use super::block::RadixBlockParams;
use super::sweep::{CountDigitsParams, RadixSweepParams};

/// A row is the types, and then `THREADS x ITEMS` in a tile, the blocks on a multiprocessor, and their shared memory.
macro_rules! variants {
    ($($key:ident $($value:ident)?: $threads:literal x $items:literal, $blocks:literal, $kib:literal;)*) => {
        &[$(&[
            ("KEY", stringify!($key)),
            $(("VALUE", stringify!($value)),)?
            ("THREADS", stringify!($threads)),
            ("ITEMS", stringify!($items)),
            ("BLOCKS", stringify!($blocks)),
            ("SHARED_KIB", stringify!($kib)),
        ] as Defines),*]
    };
}

/// Its shared memory is the most that it has a use for.
pub(crate) static COUNT_DIGITS: Kernel<CountDigitsParams<'static>> = Kernel::new(&source::COUNT_DIGITS, "count_digits")
    .with_variants(variants! {
        u8: 1024 x 16, 1, 32;
        u16: 1024 x 16, 1, 64;
        u32: 1024 x 16, 1, 128;
        u64: 1024 x 8, 1, 128;
    });

pub(crate) static RADIX_BLOCK: Kernel<RadixBlockParams<'static>> = Kernel::new(&source::RADIX_BLOCK, "radix_block")
    .with_variants(variants! {
        u8: 512 x 16, 1, 41;
        u16: 512 x 16, 1, 49;
        u32: 512 x 16, 1, 65;
        u64: 512 x 16, 1, 97;
    });

/// A value type of `u8` stands for none, and `u32` for up to four bytes.
pub(crate) static RADIX_SWEEP: Kernel<RadixSweepParams<'static>> = Kernel::new(&source::RADIX_SWEEP, "radix_sweep")
    .with_variants(variants! {
        u8 u8: 512 x 27, 2, 34;
        u8 u32: 512 x 15, 2, 58;
        u8 u64: 512 x 11, 2, 70;
        u16 u8: 512 x 27, 2, 48;
        u16 u32: 512 x 15, 2, 66;
        u16 u64: 512 x 11, 2, 76;
        u32 u8: 512 x 27, 2, 75;
        u32 u32: 512 x 15, 2, 81;
        u32 u64: 512 x 11, 2, 87;
        u64 u8: 512 x 15, 2, 81;
        u64 u32: 512 x 11, 2, 87;
        u64 u64: 512 x 9, 2, 93;
    });

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub variant: usize,
    pub threads: usize,
    pub items: usize,
    pub blocks_per_multiprocessor: usize,
    pub shared_bytes: usize,
}

impl Shape {
    pub fn of_count(key_width: usize) -> Self {
        Self::new(&COUNT_DIGITS, key_width.ilog2() as usize)
    }

    pub fn of_block(key_width: usize) -> Self {
        Self::new(&RADIX_BLOCK, key_width.ilog2() as usize)
    }

    pub fn of_sweep(key_width: usize, value_width: usize) -> Self {
        Self::new(&RADIX_SWEEP, 3 * key_width.ilog2() as usize + value_width.div_ceil(4))
    }

    fn new(kernel: &dyn AnyKernel, variant: usize) -> Self {
        let defines = kernel.defines(variant).and_then(<[_]>::last_chunk).expect("every width has a variant");
        let [threads, items, blocks, kib] = defines.map(|(_, number)| number.parse().expect("a shape is numbers"));
        Self { variant, threads, items, blocks_per_multiprocessor: blocks, shared_bytes: kib << 10 }
    }

    pub fn tile(self) -> usize {
        self.threads * self.items
    }

    pub fn grid(self, blocks: usize) -> Grid {
        Grid::new(blocks, self.threads as u32).shared(self.shared_bytes)
    }
}
