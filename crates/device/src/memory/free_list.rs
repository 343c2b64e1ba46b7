//! Free ranges of memory: best fit, with neighbours in one slab joined.

use std::collections::{BTreeMap, BTreeSet};

use super::Block;

#[derive(Default)]
pub(super) struct FreeList {
    by_address: BTreeMap<u64, Block>,
    by_size: BTreeSet<(usize, u64)>,
}

impl FreeList {
    /// Cuts `bytes` from the front of the smallest range that has them.
    pub fn take(&mut self, bytes: usize) -> Option<Block> {
        let &(_, address) = self.by_size.range((bytes, 0)..).next()?;
        let range = self.remove(address)?;
        let block = Block { bytes, ..range };
        if range.bytes > bytes {
            self.add(Block { address: block.end(), bytes: range.bytes - bytes, ..range });
        }
        Some(block)
    }

    pub fn insert(&mut self, mut block: Block) {
        if let Some((_, &before)) = self.by_address.range(..block.address).next_back()
            && before.end() == block.address
            && before.origin == block.origin
        {
            self.remove(before.address);
            block = Block { bytes: before.bytes + block.bytes, ..before };
        }
        if let Some(&after) = self.by_address.get(&block.end())
            && after.origin == block.origin
        {
            self.remove(after.address);
            block.bytes += after.bytes;
        }
        self.add(block);
    }

    pub fn remove(&mut self, address: u64) -> Option<Block> {
        let range = self.by_address.remove(&address)?;
        self.by_size.remove(&(range.bytes, address));
        Some(range)
    }

    pub fn ranges(&self) -> impl Iterator<Item = Block> {
        self.by_address.values().copied()
    }

    pub fn is_empty(&self) -> bool {
        self.by_address.is_empty()
    }

    fn add(&mut self, range: Block) {
        self.by_address.insert(range.address, range);
        self.by_size.insert((range.bytes, range.address));
    }
}
