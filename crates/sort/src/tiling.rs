//! Launch shapes, read from the macros that a kernel is compiled with, so that the two cannot disagree.

use warpline_device::{AnyKernel, Defines, Grid};

/// A variant for each width of key, numbered by its logarithm.
pub(crate) const BY_KEY: &[Defines] = &[&[("KEY", "u8")], &[("KEY", "u16")], &[("KEY", "u32")], &[("KEY", "u64")]];

/// A block of `THREADS` threads takes a tile of `ITEMS` elements for each.
#[derive(Clone, Copy)]
pub(crate) struct Tiling {
    pub tiles: usize,
    threads: u32,
}

impl Tiling {
    pub fn new(kernel: &dyn AnyKernel, variant: usize, len: usize) -> Self {
        let number = |name| {
            let define = kernel.defines(variant).and_then(|defines| defines.iter().find(|define| define.0 == name));
            define.and_then(|define| define.1.parse::<u32>().ok()).expect("a tiled kernel defines THREADS and ITEMS")
        };
        let threads = number("THREADS");
        Self { tiles: len.div_ceil((threads * number("ITEMS")) as usize), threads }
    }

    /// One block for each tile.
    pub fn grid(self) -> Grid {
        Grid::new(self.tiles, self.threads)
    }

    /// For a kernel whose blocks stride over the tiles.
    pub fn grid_of_at_most(self, blocks: usize) -> Grid {
        Grid::new(self.tiles.min(blocks), self.threads)
    }
}

pub(crate) fn thread_for_each(items: usize) -> Grid {
    const THREADS: u32 = 256;
    Grid::covering(items, THREADS as usize, THREADS)
}
