//! The kept edges that end at a block of nodes, by a counting sort.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};
use warpline_sort::exclusive_sum;

use crate::common::Scratch;
use crate::distance::make_key;

/// As in `reverse_edges.cu`.
const BLOCK_EDGES: usize = 256 * 8;

pub(super) struct ReverseEdges {
    /// Where each node's keys end, which is where the next one's begin.
    pub ends: Buffer<u64>,
    /// The rank that a source gives the node, and that source, in no order.
    pub keys: Buffer<u64>,
}

impl ReverseEdges {
    /// `kept` has `degree` nodes, or `NO_ID`, for each node. Waits for the device.
    pub(super) fn new(res: &Resources, kept: View<u32>, degree: usize, block: Range<usize>) -> Result<Self> {
        let mut counts = Buffer::filled(res, block.len() + 1, 0)?;
        advance(res, kept, degree, &block, &mut counts, None)?;
        let mut ends = exclusive_sum(res, counts.view())?;
        drop(counts);
        let mut keys = Buffer::scratch(res, ends.slice(block.len()..).to_vec(res)?[0] as usize)?;
        ends.truncate(block.len());
        advance(res, kept, degree, &block, &mut ends, Some(&mut keys))?;
        Ok(Self { ends, keys })
    }
}

/// Advances a node's cursor for each edge to it, whose key goes where the cursor was.
fn advance(
    res: &Resources,
    kept: View<u32>,
    degree: usize,
    block: &Range<usize>,
    cursors: &mut Buffer<u64>,
    keys: Option<&mut Buffer<u64>>,
) -> Result<()> {
    match res.backend() {
        Backend::Cpu(cpu) => {
            let cursors = as_atomic(&mut cursors.host_mut(cpu)?[..block.len()]);
            let keys = keys.map(|keys| keys.host_mut(cpu).map(as_atomic)).transpose()?;
            let each = kept.host(cpu)?.par_chunks(degree).enumerate().with_min_len(1024);
            cpu.install(|| {
                each.for_each(|(source, targets)| {
                    for (rank, &target) in (0..).zip(targets) {
                        let Some(cursor) = cursors.get((target as usize).wrapping_sub(block.start)) else { continue };
                        let place = cursor.fetch_add(1, Relaxed) as usize;
                        keys.inspect(|keys| keys[place].store(make_key(rank, source as u32), Relaxed));
                    }
                })
            });
            Ok(())
        }
        Backend::Cuda(gpu) => {
            let params = ReverseEdgesParams {
                kept: kept.read(gpu)?,
                cursors: cursors.write(gpu)?,
                keys: keys.map_or(Ok(Out::null()), |keys| keys.write(gpu))?,
                edges: kept.len() as u64,
                first: block.start as u32,
                count: block.len() as u32,
                degree: degree as u32,
            };
            // SAFETY: Each node of the block has a cursor. With keys, those start at the sums of these same edges' counts.
            unsafe { gpu.launch(&REVERSE_EDGES, 0, Grid::covering(kept.len(), BLOCK_EDGES, 256), params) }
        }
    }
}

fn as_atomic(words: &mut [u64]) -> &[AtomicU64] {
    const { assert!(align_of::<AtomicU64>() == align_of::<u64>()) };
    // SAFETY: Both types have the same size and alignment, and the borrow is unique.
    unsafe { &*(std::ptr::from_mut(words) as *const [AtomicU64]) }
}

kernel_params! {
    pub(crate) struct ReverseEdgesParams<'a> {
        kept: In<'a, u32>,
        cursors: Out<'a, u64>,
        keys: Out<'a, u64>,
        edges: u64,
        first: u32,
        count: u32,
        degree: u32,
    }
}

pub(crate) static REVERSE_EDGES: Kernel<ReverseEdgesParams<'static>> =
    Kernel::new(&warpline_kernels::ann::REVERSE_EDGES, "reverse_edges");
