//! The rows of a segment that a search may return, on the device.

use fixedbitset::FixedBitSet;
use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use super::SegmentCore;
use super::emit::Chains;
use crate::common::{RowSet, Scratch, words};
use crate::vectors::Rows;

pub(crate) enum Selection {
    /// Rising. So few are always searched exactly.
    Few(Buffer<u32>),
    Many(Box<Masks>),
}

pub(crate) struct Masks {
    rows: Mask,
    /// The first rows of the nodes that have an allowed row. Absent if no row has a duplicate.
    allowed_nodes: Option<Mask>,
    /// Each row's next allowed duplicate, where the segment's own chains would be slow.
    next_allowed: Option<(Vec<u32>, Buffer<u32>)>,
    starved_share: f64,
}

pub(super) struct Mask {
    bits: FixedBitSet,
    pub len: usize,
    /// The words, and then the number of members before each.
    on_device: Buffer<u32>,
}

impl Selection {
    pub(crate) fn new(res: &Resources, core: &SegmentCore, set: &RowSet) -> Result<Self> {
        let bits = match set {
            RowSet::Few(rows) => return Ok(Self::Few(Buffer::from_host(res, rows)?)),
            RowSet::Many(bits) => bits,
        };
        let (allowed_nodes, next_allowed) =
            core.duplicates.as_ref().map(|duplicates| duplicates.allowed_nodes(bits)).unzip();
        let upload = |next: Vec<u32>| Buffer::from_host(res, &next).map(|on_device| (next, on_device));
        let first_rows = allowed_nodes.as_ref().unwrap_or(bits);
        Ok(Self::Many(Box::new(Masks {
            starved_share: core.graph.as_ref().map_or(0.0, |graph| graph.ivf.neighbourhoods.starved_share(first_rows)),
            rows: Mask::new(res, bits.clone())?,
            allowed_nodes: allowed_nodes.map(|allowed_nodes| Mask::new(res, allowed_nodes)).transpose()?,
            next_allowed: next_allowed.flatten().map(upload).transpose()?,
        })))
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Few(rows) => rows.len(),
            Self::Many(masks) => masks.rows.len,
        }
    }

    /// The first rows of the allowed nodes, if there are enough for a beam search to find.
    pub(super) fn allowed_nodes(&self) -> Option<&Mask> {
        self.masks().map(|masks| masks.allowed_nodes.as_ref().unwrap_or(&masks.rows))
    }

    /// The share of the data's space in which few rows are allowed.
    pub(super) fn starved_share(&self) -> f64 {
        self.masks().map_or(0.0, |masks| masks.starved_share)
    }

    /// The allowed rows, if they are many.
    pub(super) fn row_mask(&self) -> Option<View<'_, u32>> {
        self.masks().map(|masks| masks.rows.words())
    }

    fn masks(&self) -> Option<&Masks> {
        if let Self::Many(masks) = self { Some(masks) } else { None }
    }
}

impl SegmentCore {
    /// Runs `work` on the selected rows, or on all.
    pub(super) fn with_rows<R>(
        &self,
        res: &Resources,
        selection: Option<&Selection>,
        work: impl FnOnce(Rows) -> Result<R>,
    ) -> Result<R> {
        match selection {
            None => work(self.rows()),
            Some(Selection::Few(rows)) => work(self.rows().select(rows.view())),
            Some(Selection::Many(masks)) => work(self.rows().select(masks.rows.members(res)?.view())),
        }
    }

    /// How the key of a node leads to its selected rows, if any node has several.
    pub(super) fn chains<'a>(&'a self, selection: Option<&'a Selection>) -> Option<Chains<View<'a, u32>>> {
        let (own, masks) = (self.graph.as_ref()?.next_duplicate()?, selection.and_then(Selection::masks));
        let next = masks.and_then(|masks| masks.next_allowed.as_ref()).map_or(own, |(_, next)| next.view());
        Some(Chains { next, mask: masks.map(|masks| masks.rows.words()) })
    }

    /// [`Self::chains`], on the host.
    pub(super) fn host_chains<'a>(&'a self, selection: Option<&'a Selection>) -> Option<Chains<&'a [u32]>> {
        let (own, masks) = (&self.duplicates.as_ref()?.next, selection.and_then(Selection::masks));
        let next = masks.and_then(|masks| masks.next_allowed.as_ref()).map_or(own, |(next, _)| next);
        Some(Chains { next, mask: masks.map(|masks| words(&masks.rows.bits)) })
    }
}

impl Mask {
    fn new(res: &Resources, bits: FixedBitSet) -> Result<Self> {
        let (mut values, mut len) = (words(&bits).to_vec(), 0);
        for word in words(&bits) {
            values.push(len);
            len += word.count_ones();
        }
        Ok(Self { bits, len: len as usize, on_device: Buffer::from_host(res, &values)? })
    }

    pub(super) fn words(&self) -> View<'_, u32> {
        self.on_device.slice(..words(&self.bits).len())
    }

    /// The rows, rising. They are listed for each search, which reads them all anyway, so that a change need not.
    pub(super) fn members(&self, res: &Resources) -> Result<Buffer<u32>> {
        let (mut out, words) = (Buffer::scratch(res, self.len)?, words(&self.bits).len());
        match res.backend() {
            Backend::Cpu(cpu) => {
                out.host_mut(cpu)?.iter_mut().zip(self.bits.ones()).for_each(|(to, row)| *to = row as u32)
            }
            Backend::Cuda(gpu) => {
                let params = MembersParams {
                    mask: self.words().read(gpu)?,
                    starts: self.on_device.slice(words..).read(gpu)?,
                    out: out.write(gpu)?,
                    words: words as u64,
                };
                // SAFETY: Each word has a start, and `out` has a place for each set bit.
                unsafe { gpu.launch(&MEMBERS, 0, Grid::covering(words, 8, 256), params) }?;
            }
        }
        Ok(out)
    }
}

kernel_params! {
    pub(crate) struct MembersParams<'a> {
        mask: In<'a, u32>,
        starts: In<'a, u32>,
        out: Out<'a, u32>,
        words: u64,
    }
}

pub(crate) static MEMBERS: Kernel<MembersParams<'static>> = Kernel::new(&warpline_kernels::ann::MEMBERS, "members");
