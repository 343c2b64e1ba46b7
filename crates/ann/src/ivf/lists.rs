//! Where each list lies, with all its nodes, or with the nodes and guests that one search may find.

use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, kernel_params};

use super::Among;
use crate::common::{Scratch, has_bit};
use crate::distance::{Span, strips_of};
use crate::vectors::read_optional;

/// The lists' ranks and strips come in rows that are padded to a multiple of this.
const PADDING: usize = 32;

pub(super) struct Lists {
    /// A [`Span`] for each list, among the `members` or else among the nodes.
    pub spans: Buffer<u32>,
    /// Each list's strips, and zeros for the padding.
    pub strips: Buffer<u16>,
    pub members: Option<Buffer<u32>>,
}

impl Lists {
    pub(super) fn new(res: &Resources, spans: &[Span]) -> Result<Self> {
        let mut strips = Vec::from_iter(spans.iter().map(|&span| strips_of(span) as u16));
        strips.resize(spans.len().next_multiple_of(PADDING), 0);
        let (spans, strips) = (Buffer::from_host(res, spans.as_flattened())?, Buffer::from_host(res, &strips)?);
        Ok(Self { spans, strips, members: None })
    }

    pub(super) fn len(&self) -> usize {
        self.spans.len() / 2
    }

    pub(super) fn bytes(&self) -> usize {
        4 * self.spans.len() + 2 * self.strips.len()
    }

    /// These lists of all nodes, with only what a search may find. They are made for each search, which takes far
    /// longer, so that a filter need hold no more than its bitmap.
    pub(super) fn allowed(&self, res: &Resources, node_rows: View<u32>, among: Among) -> Result<Self> {
        let Among { mask, visiting, .. } = among;
        let mut members = Buffer::scratch(res, node_rows.len() + visiting.map_or(0, |own| own.guests.rows.len()))?;
        let lists = match res.backend() {
            Backend::Cpu(cpu) => {
                let mask = mask.filter(|_| visiting.is_none()).expect("a CPU has no guests");
                let (node_rows, mask, members) = (node_rows.host(cpu)?, mask.host(cpu)?, members.host_mut(cpu)?);
                let allowed = |&[begin, end]: &Span| {
                    let mut next = begin;
                    for node in (begin..end).filter(|&node| has_bit(mask, node_rows[node as usize] as usize)) {
                        (members[next as usize], next) = (node, next + 1);
                    }
                    [begin, next]
                };
                Self::new(res, &Vec::from_iter(self.spans.host(cpu)?.as_chunks().0.iter().map(allowed)))?
            }
            Backend::Cuda(gpu) => {
                let (mut spans, mut strips) =
                    (Buffer::scratch(res, self.spans.len())?, Buffer::scratch(res, self.strips.len())?);
                let params = FilterListsParams {
                    spans: self.spans.read(gpu)?,
                    node_rows: node_rows.read(gpu)?,
                    mask: read_optional(gpu, mask)?,
                    later_spans: read_optional(gpu, visiting.map(|own| own.guests.spans.view()))?,
                    later_rows: read_optional(gpu, visiting.map(|own| own.guests.rows.view()))?,
                    later_mask: read_optional(gpu, visiting.and_then(|own| own.mask))?,
                    members: members.write(gpu)?,
                    allowed_spans: spans.write(gpu)?,
                    list_strips: strips.write(gpu)?,
                    lists: self.len() as u32,
                    first_later: visiting.map_or(0, |own| own.first_row),
                };
                // SAFETY: There is exactly a block for each place of `strips`. The spans are apart, and lie among the
                // nodes or the guests, each of which has a place and a row that its mask covers.
                unsafe { gpu.launch(&FILTER_LISTS, 0, Grid::new(self.strips.len(), 128), params) }?;
                Self { spans, strips, members: None }
            }
        };
        Ok(Self { members: Some(members), ..lists })
    }
}

kernel_params! {
    pub(crate) struct FilterListsParams<'a> {
        spans: In<'a, u32>,
        node_rows: In<'a, u32>,
        mask: In<'a, u32>,
        later_spans: In<'a, u32>,
        later_rows: In<'a, u32>,
        later_mask: In<'a, u32>,
        members: Out<'a, u32>,
        allowed_spans: Out<'a, u32>,
        list_strips: Out<'a, u16>,
        lists: u32,
        first_later: u32,
    }
}

pub(crate) static FILTER_LISTS: Kernel<FilterListsParams<'static>> =
    Kernel::new(&warpline_kernels::ann::FILTER_LISTS, "filter_lists");
