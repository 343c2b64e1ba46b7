//! Both phases by expand-sort-compress (ESC), whose cost does not depend on the shape of a row.

use warpline_device::{In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::multiply as source;
use warpline_sort::{SortParams, sort_pairs};

use super::expand::SortedRows;
use super::{Operands, Terms, Values};
use crate::matrix::BY_REAL;
use crate::multiply::spgemm::{factors::distinct, pattern::last_of};
use crate::{Buffer, Real, Result, Scratch, ViewMut, thread_for_each};

kernel_params! {
    pub(crate) struct CompressKeysParams<'a> {
        keys: In<'a, u64>,
        list: In<'a, u64>,
        counts: Out<'a, u64>,
        columns: Out<'a, u32>,
        last_row_start: Out<'a, u64>,
        n: u64,
        column_bits: u32,
    }
}

kernel_params! {
    pub(crate) struct CompressValuesParams<'a> {
        keys: In<'a, u64>,
        products: In<'a, u8>,
        list: In<'a, u64>,
        offsets: In<'a, u8>,
        columns: In<'a, u32>,
        values: Out<'a, u8>,
        n: u64,
        column_bits: u32,
        wide: u32,
    }
}

pub(crate) static COMPRESS_KEYS: Kernel<CompressKeysParams<'static>> =
    Kernel::new(&source::COMPRESS_KEYS, "compress_keys");
pub(crate) static COMPRESS_VALUES: Kernel<CompressValuesParams<'static>> =
    Kernel::new(&source::COMPRESS_VALUES, "compress_values").with_variants(BY_REAL);

impl SortedRows {
    /// Writes each row's length in `counts`. With `columns`, writes its columns instead, at the offset in `counts`.
    ///
    /// A slice's last row may be unfinished. Its keys go into the next slice, which writes over what this one wrote.
    pub fn find_columns(
        &self,
        operands: Operands<'_>,
        terms: &Terms,
        counts: &mut Buffer<u64>,
        mut columns: Option<&mut Buffer<u32>>,
    ) -> Result<()> {
        let Operands { res, gpu, .. } = operands;
        self.in_slices(|len| {
            let (mut first, mut carried) = (0, Buffer::scratch(res, 0)?);
            while first < self.terms {
                res.report("sort terms", first, self.terms)?;
                // As many new terms as old keys, so that sorting those again at most doubles the work.
                let slice = first..self.terms.min(first + len.max(carried.len()));
                let mut keys = Buffer::scratch(res, carried.len() + slice.len())?;
                keys.slice_mut(slice.len()..).copy_from(res, carried.view())?;
                drop(carried);
                first = slice.end;
                self.expand::<f32>(operands, terms, slice.clone(), keys.slice_mut(..slice.len()), None)?;
                let keys = distinct(res, keys, self.key_bits)?;

                let mut last_row_start = Buffer::scratch(res, 1)?;
                let params = CompressKeysParams {
                    keys: keys.read(gpu)?,
                    list: self.list.read(gpu)?,
                    counts: counts.write(gpu)?,
                    columns: columns.as_mut().map_or(Ok(Out::null()), |columns| columns.write(gpu))?,
                    last_row_start: last_row_start.write(gpu)?,
                    n: keys.len() as u64,
                    column_bits: self.column_bits,
                };
                // SAFETY: The keys are distinct cells of listed rows, so a row has no more of them than it counted.
                unsafe { gpu.launch(&COMPRESS_KEYS, 0, thread_for_each(keys.len()), params) }?;
                carried = keys.slice(last_of(res, &last_row_start)?..).to_buffer(res)?;
            }
            Ok(())
        })
    }

    /// Writes these rows' values, and zeros in the other rows. The sort is stable, so a cell's terms stay in order.
    pub fn sum<T: Real>(
        &self,
        operands: Operands<'_>,
        terms: &Terms,
        values: &Values<'_>,
        mut out: ViewMut<'_, T>,
    ) -> Result<()> {
        let Operands { res, gpu, wide, .. } = operands;
        self.in_slices(|len| {
            let (mut keys, mut products) = (Buffer::scratch(res, len)?, Buffer::<T>::scratch(res, len)?);
            for first in (0..self.terms).step_by(len) {
                let n = len.min(self.terms - first);
                let (mut keys, mut products) = (keys.slice_mut(..n), products.slice_mut(..n));
                self.expand(operands, terms, first..first + n, keys.reborrow(), Some((values, products.reborrow())))?;
                sort_pairs(res, keys.reborrow(), products.reborrow(), &SortParams::new().key_bits(self.key_bits))?;
                if first == 0 {
                    out.fill(res, T::ZERO)?;
                }
                let params = CompressValuesParams {
                    keys: keys.view().read(gpu)?,
                    products: products.view().cast().read(gpu)?,
                    list: self.list.read(gpu)?,
                    offsets: values.offsets,
                    columns: values.columns,
                    values: out.reborrow().cast().write(gpu)?,
                    n: n as u64,
                    column_bits: self.column_bits,
                    wide,
                };
                // SAFETY: Every key is a cell of the product's pattern, and only the first of equal keys writes it.
                unsafe { gpu.launch(&COMPRESS_VALUES, T::WIDE, thread_for_each(n), params) }?;
            }
            Ok(())
        })
    }
}
