//! A launch configuration: blocks, threads and dynamic shared memory.

use crate::{Error, Result};

const MAX_BLOCKS: usize = i32::MAX as usize;
const MAX_THREADS: u32 = 1024;

/// A one-dimensional grid of one-dimensional blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    blocks: usize,
    threads: u32,
    shared_bytes: usize,
}

impl Grid {
    /// `blocks` blocks of `threads` threads.
    pub const fn new(blocks: usize, threads: u32) -> Self {
        Self { blocks, threads, shared_bytes: 0 }
    }

    /// Enough blocks for `items`, the last perhaps partly filled. With no items in a block, the launch is refused.
    pub const fn covering(items: usize, items_per_block: usize, threads: u32) -> Self {
        Self::new(if items_per_block == 0 { usize::MAX } else { items.div_ceil(items_per_block) }, threads)
    }

    /// Gives each block this much dynamic shared memory.
    #[must_use]
    pub const fn shared(self, bytes: usize) -> Self {
        Self { shared_bytes: bytes, ..self }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.blocks == 0
    }

    /// The blocks, threads and shared bytes, as the driver takes them.
    pub(crate) fn checked(self, kernel: &str, max_shared_bytes: usize) -> Result<(u32, u32, u32)> {
        let Self { blocks, threads, shared_bytes } = self;
        let problem = if blocks > MAX_BLOCKS {
            format!("{blocks} blocks, but the most is {MAX_BLOCKS}; use smaller batches")
        } else if !(1..=MAX_THREADS).contains(&threads) {
            format!("{threads} threads in a block, but a block has 1 to {MAX_THREADS}")
        } else if shared_bytes > max_shared_bytes {
            format!("{shared_bytes} bytes of dynamic shared memory, but this GPU has room for {max_shared_bytes}")
        } else {
            return Ok((blocks as u32, threads, shared_bytes as u32));
        };
        Err(Error::invalid("launch", format!("of {kernel} asks for {problem}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_rounds_up_and_keeps_to_the_limits() {
        assert!(Grid::covering(0, 256, 128).is_empty());
        assert_eq!(Grid::covering(256, 256, 128).checked("k", 0), Ok((1, 128, 0)));
        assert_eq!(Grid::covering(257, 256, 1024).shared(100).checked("k", 100), Ok((2, 1024, 100)));
        for (grid, problem) in [
            (Grid::new(1 << 31, 32), "2147483648 blocks"),
            (Grid::new(1, 0), "0 threads"),
            (Grid::new(1, 1025), "1025 threads"),
            (Grid::new(1, 32).shared(101), "101 bytes"),
        ] {
            let message = grid.checked("k", 100).unwrap_err().to_string();
            assert!(message.starts_with(&format!("launch of k asks for {problem}")), "{message}");
        }
    }
}
