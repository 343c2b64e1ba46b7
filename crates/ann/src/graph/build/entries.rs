//! Choosing where a beam search in each list starts.
//!
//! A node is an entry unless its nearest neighbours include more central nodes of its own list. So every island of
//! nodes within a list has entries, however far it lies from the rest, and a list that is one piece has few.

use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use super::knn::KnnGraph;
use crate::common::Scratch;
use crate::distance::group_key;
use crate::kmeans::Buckets;

/// The more central neighbours that spare a node. Two, so that an island keeps an entry when the calibration hides one.
const ENOUGH: usize = 2;

pub(super) fn find_entries(
    res: &Resources,
    neighbours: &KnnGraph,
    offsets: View<u32>,
    degree: usize,
) -> Result<Buckets> {
    let (width, lists) = (neighbours.width, offsets.len() - 1);
    let considered = degree.min(width);
    let mut keys = Buffer::scratch(res, neighbours.nodes.len() / width)?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (nearest, keys) = (neighbours.nodes.host(cpu)?, keys.host_mut(cpu)?);
            for (list, span) in offsets.host(cpu)?.windows(2).enumerate() {
                for node in span[0]..span[1] {
                    let nearest = &nearest[node as usize * width..][..considered];
                    let earlier = nearest.iter().filter(|other| (span[0]..node).contains(other)).count();
                    keys[node as usize] = group_key(if earlier < ENOUGH { list } else { lists } as u32, 0, node);
                }
            }
        }
        Backend::Cuda(gpu) => {
            let params = EntriesParams {
                neighbours: neighbours.nodes.read(gpu)?,
                offsets: offsets.read(gpu)?,
                keys: keys.write(gpu)?,
                width: width as u32,
                considered: considered as u32,
                enough: ENOUGH as u32,
            };
            // SAFETY: There is a block for each list, and the lists cover the nodes, each with a key and `width` neighbours.
            unsafe { gpu.launch(&ENTRIES, 0, Grid::new(lists, 128), params) }?;
        }
    }
    Buckets::sort(res, keys, lists)?.trim(res)
}

kernel_params! {
    pub(crate) struct EntriesParams<'a> {
        neighbours: In<'a, u32>,
        offsets: In<'a, u32>,
        keys: Out<'a, u64>,
        width: u32,
        considered: u32,
        enough: u32,
    }
}

pub(crate) static ENTRIES: Kernel<EntriesParams<'static>> = Kernel::new(&warpline_kernels::ann::ENTRIES, "entries");
