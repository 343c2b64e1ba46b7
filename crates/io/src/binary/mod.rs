//! Binary files. Each format parses its header into a `Layout`; one reader then fetches the values.

mod bin;
pub(crate) mod npy;
pub(crate) mod npy_header;
mod vecs;

use std::io::{BufReader, Read, Seek, SeekFrom};
use std::{fs::File, path::Path};

use bytemuck::Pod;

use crate::format::Scalar;
use crate::input::Input;
use crate::{Error, Result};

/// Values converted at a time: few enough to stay in cache, so a conversion needs no second copy of the file.
const BLOCK: usize = 1 << 18;

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Rows,
    /// Rows, each after its length as an i32.
    PrefixedRows,
    Columns,
}

struct Layout {
    rows: usize,
    columns: usize,
    scalar: Scalar,
    order: Order,
    big_endian: bool,
}

/// An open file, positioned at its values, that is known to be large enough for its layout.
pub(crate) struct Array<'a> {
    source: Source<'a>,
    layout: Layout,
}

struct Source<'a> {
    path: &'a Path,
    reader: BufReader<File>,
    size: u64,
}

impl<'a> Source<'a> {
    fn new(input: Input<'a>) -> Self {
        Self { path: input.path, reader: BufReader::with_capacity(1 << 14, input.file), size: input.size }
    }

    fn invalid(&self, reason: impl Into<String>) -> Error {
        Error::in_file(self.path, reason)
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.reader.read_exact(bytes).map_err(|cause| Error::read(self.path, cause))
    }

    fn next<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    fn seek(&mut self, to: SeekFrom) -> Result<u64> {
        self.reader.seek(to).map_err(|cause| Error::read(self.path, cause))
    }

    fn require_header(&self, bytes: u64) -> Result<()> {
        if self.size < bytes {
            let size = self.size;
            return Err(
                self.invalid(format!("the file is truncated: it has {size} bytes and its header needs {bytes}"))
            );
        }
        Ok(())
    }

    /// Checks that the `held` bytes after the header are exactly the layout's values.
    fn require_values(&self, layout: &Layout, held: u64, advice: &str) -> Result<()> {
        let Layout { rows, columns, scalar, order, .. } = *layout;
        if columns == 0 {
            return Err(self.invalid("the header gives rows of 0 values"));
        }
        let row_bytes = columns as u128 * u128::from(scalar.bytes());
        let promised = row_bytes.saturating_mul(rows as u128);
        let held = u128::from(held);
        if held == promised {
            return Ok(());
        }
        let sizes = format!(
            "the header promises {rows} rows of {columns} {} values ({promised} bytes) but the file holds {held} bytes",
            scalar.name()
        );
        Err(self.invalid(match (held < promised, order) {
            (true, Order::Columns) => format!("{sizes}; it is truncated, or {advice}"),
            (true, _) => format!("{sizes}; it is truncated at row {}, or {advice}", held / row_bytes),
            (false, _) => format!("{sizes}; it has data after its last row, or {advice}"),
        }))
    }
}

impl Array<'_> {
    pub fn scalar(&self) -> Scalar {
        self.layout.scalar
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.layout.rows, self.layout.columns)
    }

    /// The values row by row. `T` has the size of the file's scalar.
    pub fn read<T: Pod>(mut self) -> Result<Vec<T>> {
        if self.layout.order == Order::Columns {
            return self.convert(Ok);
        }
        let mut values = self.allocate()?;
        self.fill_rows(0, &mut values)?;
        Ok(values)
    }

    /// The values row by row, each passed through `convert`, which may refuse it with a reason.
    pub fn convert<S: Pod, T: Pod>(mut self, mut convert: impl FnMut(S) -> Result<T, String>) -> Result<Vec<T>> {
        let (path, Layout { rows, columns, order, .. }) = (self.source.path, &self.layout);
        let (rows, columns, by_column) = (*rows, *columns, *order == Order::Columns);
        let mut values: Vec<T> = self.allocate()?;
        let start = self.source.seek(SeekFrom::Current(0))?;
        // A file in column order costs a seek for each column of a block, so its blocks are tall.
        let block_rows = (BLOCK / columns).max(if by_column { 1000 } else { 1 });
        let mut block = Vec::new();
        for first in (0..rows).step_by(block_rows) {
            let count = block_rows.min(rows - first);
            block.resize(count * columns, S::zeroed());
            let (row_step, column_step) = if by_column {
                self.fill_columns(start, first, &mut block)?;
                (1, count)
            } else {
                self.fill_rows(first, &mut block)?;
                (columns, 1)
            };
            for (row, out) in values[first * columns..].chunks_exact_mut(columns).take(count).enumerate() {
                for (column, out) in out.iter_mut().enumerate() {
                    *out = convert(block[row * row_step + column * column_step])
                        .map_err(|reason| Error::in_row(path, first + row, reason))?;
                }
            }
        }
        Ok(values)
    }

    fn allocate<T: Pod>(&self) -> Result<Vec<T>> {
        let (rows, columns) = self.shape();
        let values = rows.checked_mul(columns).and_then(|len| bytemuck::try_zeroed_vec(len).ok());
        values.ok_or_else(|| self.source.invalid(format!("{rows} rows of {columns} values do not fit in memory")))
    }

    /// Reads the next whole rows, of which the first is row `first`.
    fn fill_rows<T: Pod>(&mut self, first: usize, out: &mut [T]) -> Result<()> {
        if self.layout.order == Order::PrefixedRows {
            for (row, out) in (first..).zip(out.chunks_exact_mut(self.layout.columns)) {
                vecs::check_length(&mut self.source, row, out.len())?;
                self.source.fill(bytemuck::cast_slice_mut(out))?;
            }
        } else {
            self.source.fill(bytemuck::cast_slice_mut(out))?;
        }
        self.fix_byte_order(out);
        Ok(())
    }

    /// Reads each column's part of the rows from `first` on, from values that begin at byte `start`.
    fn fill_columns<T: Pod>(&mut self, start: u64, first: usize, out: &mut [T]) -> Result<()> {
        let (rows, columns) = self.shape();
        for (column, out) in out.chunks_exact_mut(out.len() / columns).enumerate() {
            self.source.seek(SeekFrom::Start(start + (column * rows + first) as u64 * size_of::<T>() as u64))?;
            self.source.fill(bytemuck::cast_slice_mut(out))?;
        }
        self.fix_byte_order(out);
        Ok(())
    }

    fn fix_byte_order<T: Pod>(&self, values: &mut [T]) {
        if self.layout.big_endian != cfg!(target_endian = "big") {
            values.iter_mut().for_each(|value| bytemuck::bytes_of_mut(value).reverse());
        }
    }
}
