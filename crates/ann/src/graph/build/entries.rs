//! Choosing where a beam search in each list starts.
//!
//! A node is an entry unless its nearest neighbours include more central nodes of its own list. So every island of
//! nodes within a list has entries, however far it lies from the rest, and a list that is one piece has few.

use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, ViewMut, kernel_params};

use super::table::NodeTable;
use crate::common::Scratch;
use crate::distance::group_key;
use crate::kmeans::Buckets;

/// The more central neighbours that spare a node. Two, so that an island keeps an entry when the calibration hides one.
const ENOUGH: usize = 2;

/// Only the first `considered` neighbours of a node count.
pub(super) fn find_entries(
    res: &Resources,
    neighbours: &NodeTable,
    offsets: View<u32>,
    considered: usize,
) -> Result<Buckets> {
    let mut keys = Buffer::scratch(res, neighbours.nodes)?;
    neighbours.blocks(res, usize::MAX, 0).run(res, 0..neighbours.nodes, |block| {
        res.report("finding entries", block.start, neighbours.nodes)?;
        neighbours.read(res, block.clone(), |nearest| {
            write_keys(res, nearest, block.start, offsets, considered, keys.slice_mut(block))
        })
    })?;
    Buckets::sort(res, keys, offsets.len() - 1)?.trim(res)
}

/// For the nodes from `first` on.
fn write_keys(
    res: &Resources,
    nearest: View<u32>,
    first: usize,
    offsets: View<u32>,
    considered: usize,
    keys: ViewMut<u64>,
) -> Result<()> {
    let (width, lists, block) =
        (nearest.len() / keys.len(), offsets.len() - 1, first as u32..(first + keys.len()) as u32);
    assert!(considered <= width);
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (nearest, keys) = (nearest.host(cpu)?, keys.host_mut(cpu)?);
            for (list, span) in offsets.host(cpu)?.windows(2).enumerate() {
                for node in span[0].max(block.start)..span[1].min(block.end) {
                    let at = node as usize - first;
                    let nearest = &nearest[at * width..][..considered];
                    let earlier = nearest.iter().filter(|other| (span[0]..node).contains(other)).count();
                    keys[at] = group_key(if earlier < ENOUGH { list } else { lists } as u32, 0, node);
                }
            }
            Ok(())
        }
        Backend::Cuda(gpu) => {
            let params = EntriesParams {
                neighbours: nearest.read(gpu)?,
                offsets: offsets.read(gpu)?,
                keys: keys.write(gpu)?,
                first: block.start,
                end: block.end,
                width: width as u32,
                considered: considered as u32,
                enough: ENOUGH as u32,
            };
            // SAFETY: There is a block for each list. The lists cover the nodes, and each of these has a key and
            // `width` neighbours.
            unsafe { gpu.launch(&ENTRIES, 0, Grid::new(lists, 128), params) }
        }
    }
}

kernel_params! {
    pub(crate) struct EntriesParams<'a> {
        neighbours: In<'a, u32>,
        offsets: In<'a, u32>,
        keys: Out<'a, u64>,
        first: u32,
        end: u32,
        width: u32,
        considered: u32,
        enough: u32,
    }
}

pub(crate) static ENTRIES: Kernel<EntriesParams<'static>> = Kernel::new(&warpline_kernels::ann::ENTRIES, "entries");
