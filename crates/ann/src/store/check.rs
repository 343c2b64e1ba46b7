//! Checking edges that came from a file.

use rayon::prelude::*;
use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use crate::common::Simd;
use crate::distance::NO_ID;

/// The first node with an edge that is repeated, or is neither a node nor `NO_ID`. Waits for the device.
pub(super) fn first_bad_node(res: &Resources, edges: View<u32>, degree: usize) -> Result<Option<usize>> {
    let nodes = edges.len() / degree;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (simd, each) = (Simd::detect(), edges.host(cpu)?.par_chunks(degree));
            Ok(cpu.install(|| {
                each.position_first(|edges| {
                    simd.vectorise(
                        #[inline(always)]
                        || has_bad_edge(edges, nodes),
                    )
                })
            }))
        }
        Backend::Cuda(gpu) => {
            let mut finding = Buffer::filled(res, 1, 0u64)?;
            let params = CheckEdgesParams {
                edges: edges.read(gpu)?,
                finding: finding.write(gpu)?,
                nodes: nodes as u32,
                degree: degree as u32,
            };
            // SAFETY: Each node has `degree` edges, and `finding` holds a zero.
            unsafe { gpu.launch(&CHECK_EDGES, 0, Grid::covering(nodes, 8, 256), params) }?;
            let inverted = finding.to_vec(res)?[0];
            Ok((inverted != 0).then_some(!inverted as usize))
        }
    }
}

/// Counts over all the edges, not only the earlier ones, because that vectorises.
#[inline(always)]
fn has_bad_edge(edges: &[u32], nodes: usize) -> bool {
    let times = |target: u32| edges.iter().fold(0u32, |times, &other| times.wrapping_add(u32::from(other == target)));
    edges.iter().any(|&target| target != NO_ID && (target as usize >= nodes || times(target) > 1))
}

kernel_params! {
    pub(crate) struct CheckEdgesParams<'a> {
        edges: In<'a, u32>,
        finding: Out<'a, u64>,
        nodes: u32,
        degree: u32,
    }
}

pub(crate) static CHECK_EDGES: Kernel<CheckEdgesParams<'static>> =
    Kernel::new(&warpline_kernels::ann::CHECK_EDGES, "check_edges");
