//! The first step of expand-sort-compress (ESC): the terms of some rows, written out a slice at a time. A slice may end
//! anywhere, even within a row.

use std::ops::Range;

use warpline_device::{In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::multiply as source;
use warpline_sort::exclusive_sum;

use super::{Operands, Terms, Values};
use crate::matrix::{BY_REAL, bits_for};
use crate::multiply::spgemm::pattern::last_of;
use crate::{Buffer, Error, Real, Result, Scratch, View, ViewMut, thread_for_each};

kernel_params! {
    pub(crate) struct CountListedParams<'a> {
        a_offsets: In<'a, u8>,
        terms_before: In<'a, u64>,
        list: In<'a, u64>,
        counts: Out<'a, u64>,
        listed: u64,
        wide: u32,
    }
}

kernel_params! {
    pub(crate) struct ExpandTermsParams<'a> {
        a_offsets: In<'a, u8>,
        a_columns: In<'a, u8>,
        a_values: In<'a, u8>,
        b_offsets: In<'a, u8>,
        b_columns: In<'a, u32>,
        b_values: In<'a, u8>,
        terms_before: In<'a, u64>,
        list: In<'a, u64>,
        starts: In<'a, u64>,
        keys: Out<'a, u64>,
        products: Out<'a, u8>,
        listed: u64,
        first: u64,
        n: u64,
        column_bits: u32,
        wide: u32,
    }
}

pub(crate) static COUNT_LISTED: Kernel<CountListedParams<'static>> = Kernel::new(&source::COUNT_LISTED, "count_listed");
pub(crate) static EXPAND_TERMS: Kernel<ExpandTermsParams<'static>> =
    Kernel::new(&source::EXPAND_TERMS, "expand_terms").with_variants(BY_REAL);

/// The terms of a slice, each of which takes up to 32 bytes while it is sorted.
const LONGEST_SLICE: usize = 1 << 23;
const SHORTEST_SLICE: usize = 1 << 11;

/// Rows whose terms are sorted. A term's key is its row's position in the list, above its column.
#[derive(Debug)]
pub(super) struct SortedRows {
    pub list: Buffer<u64>,
    /// For each listed row and one more, the terms of those before it.
    starts: Buffer<u64>,
    pub terms: usize,
    pub column_bits: u32,
    pub key_bits: u32,
}

impl SortedRows {
    /// `None` if there are no rows. Each must be listed once. Waits.
    pub fn new(operands: Operands<'_>, terms: &Terms, list: View<'_, u64>) -> Result<Option<Self>> {
        if list.is_empty() {
            return Ok(None);
        }
        let Operands { res, gpu, a_offsets, wide, width, .. } = operands;
        let mut counts = Buffer::scratch(res, list.len() + 1)?;
        let params = CountListedParams {
            a_offsets,
            terms_before: terms.before.read(gpu)?,
            list: list.read(gpu)?,
            counts: counts.write(gpu)?,
            listed: list.len() as u64,
            wide,
        };
        // SAFETY: The list holds rows of A, and each thread writes its own count.
        unsafe { gpu.launch(&COUNT_LISTED, 0, thread_for_each(list.len() + 1), params) }?;
        let (starts, column_bits) = (exclusive_sum(res, counts.view())?, bits_for(width));
        let (terms, key_bits) = (last_of(res, &starts)?, column_bits + bits_for(list.len()));
        Ok(Some(Self { list: list.to_buffer(res)?, starts, terms, column_bits, key_bits }))
    }

    /// Calls `pass` with the length of a slice, and again with a shorter one whenever memory runs out.
    pub fn in_slices(&self, mut pass: impl FnMut(usize) -> Result<()>) -> Result<()> {
        let mut len = self.terms.min(LONGEST_SLICE);
        loop {
            match pass(len) {
                Err(Error::OutOfMemory { .. }) if len > SHORTEST_SLICE => len /= 4,
                outcome => return outcome,
            }
        }
    }

    /// Writes a key for each term of `slice`, and its product if there are values.
    pub fn expand<T: Real>(
        &self,
        operands: Operands<'_>,
        terms: &Terms,
        slice: Range<usize>,
        keys: ViewMut<'_, u64>,
        products: Option<(&Values<'_>, ViewMut<'_, T>)>,
    ) -> Result<()> {
        let Operands { gpu, a_offsets, a_columns, b_offsets, b_columns, wide, .. } = operands;
        let (a_values, b_values, products) = match products {
            Some((values, products)) => (values.a, values.b, products.cast().write(gpu)?),
            None => (In::null(), In::null(), Out::null()),
        };
        let params = ExpandTermsParams {
            a_offsets,
            a_columns,
            a_values,
            b_offsets,
            b_columns,
            b_values,
            terms_before: terms.before.read(gpu)?,
            list: self.list.read(gpu)?,
            starts: self.starts.read(gpu)?,
            keys: keys.write(gpu)?,
            products,
            listed: self.list.len() as u64,
            first: slice.start as u64,
            n: slice.len() as u64,
            column_bits: self.column_bits,
            wide,
        };
        // SAFETY: The slice lies within the listed rows' terms, and each output has a place for each of its terms.
        unsafe { gpu.launch(&EXPAND_TERMS, T::WIDE, thread_for_each(slice.len()), params) }
    }
}
