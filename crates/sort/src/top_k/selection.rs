//! A checked selection with its types erased, so that the back ends are compiled once.

use std::ops::Range;

use warpline_device::Backend;

use super::{TopKParams, cpu, cuda};
use crate::{AnyColumn, Bool, Error, Offsets, Resources, Result, SortParams, ViewMut};

#[derive(Clone, Copy)]
pub(super) enum Shape<'a> {
    Rows {
        count: usize,
        len: usize,
    },
    /// The second offsets are those of the results.
    Segments(&'a Offsets<'a>, &'a Offsets<'a>),
}

impl Shape<'_> {
    pub fn whole_rows(keys: usize, row_len: usize) -> Result<Self> {
        if !keys.is_multiple_of(row_len) {
            return Err(Error::invalid(
                "row_len",
                format!("is {row_len}, but must divide the {keys} keys into whole rows"),
            ));
        }
        Ok(Self::Rows { count: keys.checked_div(row_len).unwrap_or(0), len: row_len })
    }

    pub fn segments(self) -> usize {
        match self {
            Self::Rows { count, .. } => count,
            Self::Segments(offsets, _) => offsets.segments(),
        }
    }

    pub fn longest(self) -> usize {
        match self {
            Self::Rows { len, .. } => len,
            Self::Segments(offsets, _) => offsets.longest().min(offsets.rows().len()),
        }
    }

    /// The keys that it covers.
    pub fn rows(self) -> Range<usize> {
        match self {
            Self::Rows { count, len } => 0..count * len,
            Self::Segments(offsets, _) => offsets.rows(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Selection<'a> {
    pub keys: AnyColumn<'a>,
    pub shape: Shape<'a>,
    /// At most the longest segment.
    pub k: usize,
    pub order: SortParams,
}

/// Each has an element for each result. There are `valid` flags exactly if the keys have a validity bitmap.
pub(super) struct Outputs<'a> {
    pub keys: ViewMut<'a, u8>,
    pub positions: Option<ViewMut<'a, u32>>,
    pub valid: Option<ViewMut<'a, Bool>>,
}

impl<'a> Selection<'a> {
    pub fn new(keys: AnyColumn<'a>, shape: Shape<'a>, params: &TopKParams, has_positions: bool) -> Result<Self> {
        let longest = shape.longest();
        if has_positions && shape.segments() > 0 && longest as u64 > 1 << 32 {
            let problem =
                format!("has a row of {longest}, but positions reach 2^32; split it, or ask for no positions");
            return Err(Error::invalid("keys", problem));
        }
        Ok(Self { keys, shape, k: params.k.min(longest), order: params.order })
    }

    pub fn results(&self) -> usize {
        match self.shape {
            Shape::Rows { count, .. } => count * self.k,
            Shape::Segments(_, results) => results.rows().end,
        }
    }

    /// Whether a key is an integer, which ranking it twice gives back.
    pub fn ranks_are_reversible(&self) -> bool {
        self.keys.element_type.fraction_bits().is_none() && self.keys.element_type != crate::ElementType::Bool
    }

    pub fn run(self, res: &Resources, out: Outputs<'_>) -> Result<()> {
        let _span = tracing::debug_span!("top_k", len = self.keys.len(), segments = self.shape.segments(), k = self.k)
            .entered();
        match res.backend() {
            _ if self.results() == 0 => Ok(()),
            Backend::Cpu(cpu) => cpu::top_k(res, cpu, self, out),
            Backend::Cuda(gpu) => cuda::top_k(res, gpu, self, out),
        }
    }
}
