//! Best-first search of the graph, on codes.

mod cpu;
pub(crate) mod cuda;

use warpline_device::{Backend, Resources, Result, View};

use super::Graph;
use crate::codes::CodesView;
use crate::keys::Keys;

pub(crate) struct Walk<'a> {
    pub graph: &'a Graph,
    pub queries: CodesView<'a>,
    /// For each query, keys whose ids are its nearest lists. It starts from their entries, or else the first entry.
    pub lists: &'a Keys,
    /// For each query, `HIDDEN` nodes that it never visits, padded with `NO_ID`.
    pub hidden: Option<View<'a, u32>>,
    /// The nearest nodes met are kept, this many, and the walk ends when it has followed the edges of them all.
    pub beam: usize,
    /// From 1 to `beam`.
    pub depth: usize,
}

impl Walk<'_> {
    /// For each query, the keys of the first `depth` nodes of its last beam, sorted.
    pub(crate) fn run(&self, res: &Resources) -> Result<Keys> {
        assert!((1..=self.beam).contains(&self.depth));
        let mut out = Keys::scratch(res, self.queries.len(), self.depth)?;
        match res.backend() {
            Backend::Cpu(cpu) => cpu::walk(cpu, self, &mut out),
            Backend::Cuda(gpu) => cuda::walk(gpu, self, &mut out),
        }?;
        Ok(out)
    }
}
