//! Where a sparse matrix's entries are.

mod cpu;
pub(crate) mod cuda;

use std::sync::Arc;

use warpline_device::Backend;

use crate::{Buffer, Error, Resources, Result, View};

/// The entries' places in compressed sparse row form. It cannot change, and a clone shares its memory.
///
/// Offsets start at 0, never decrease and end at the number of entries, and every column is below the column count.
/// A row may be unsorted, and may repeat a column.
#[derive(Clone, Debug)]
pub struct Pattern(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    offsets: Buffer<u32>,
    columns: Buffer<u32>,
    column_count: usize,
}

/// The lowest bad position in each array.
struct Faults {
    offset: Option<usize>,
    column: Option<usize>,
}

impl Pattern {
    /// A pattern whose row `r` has the columns `columns[offsets[r]..offsets[r + 1]]`.
    ///
    /// Validates both arrays on the device, and waits for the answer. An error names the lowest bad position.
    pub fn new(res: &Resources, offsets: Buffer<u32>, columns: Buffer<u32>, column_count: usize) -> Result<Self> {
        let _span = tracing::debug_span!("check_pattern", entries = columns.len()).entered();
        let rows = (offsets.len().checked_sub(1))
            .ok_or_else(|| Error::invalid("offsets", "is empty, but must hold one more than the number of rows"))?;
        for (name, count) in
            [("the row count", rows), ("the entry count", columns.len()), ("column_count", column_count)]
        {
            if u32::try_from(count).is_err() {
                return Err(Error::invalid(
                    name,
                    format!("is {count}, but 32-bit indices allow {}; split the matrix", u32::MAX),
                ));
            }
        }
        let parts = Parts { offsets, columns, column_count };
        let faults = match res.backend() {
            Backend::Cpu(cpu) => cpu::find_faults(cpu, &parts),
            Backend::Cuda(gpu) => cuda::find_faults(res, gpu, &parts),
        }?;
        match (faults.offset, faults.column) {
            (Some(position), _) => Err(parts.offset_error(res, position)?),
            (None, Some(position)) => Err(parts.column_error(res, position)?),
            (None, None) => Ok(Self(Arc::new(parts))),
        }
    }

    /// # Safety
    /// [`Pattern::new`] must be sure to accept the same arguments: kernels index memory by them.
    pub(crate) unsafe fn new_unchecked(offsets: Buffer<u32>, columns: Buffer<u32>, column_count: usize) -> Self {
        Self(Arc::new(Parts { offsets, columns, column_count }))
    }

    /// Where each row starts among the entries, and then where the last one ends.
    pub fn offsets(&self) -> View<'_, u32> {
        self.0.offsets.view()
    }

    /// The column of each entry.
    pub fn columns(&self) -> View<'_, u32> {
        self.0.columns.view()
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.0.offsets.len() - 1
    }

    /// The number of columns.
    pub fn column_count(&self) -> usize {
        self.0.column_count
    }

    /// The number of entries.
    pub fn entries(&self) -> usize {
        self.0.columns.len()
    }
}

impl Parts {
    fn offset_error(&self, res: &Resources, position: usize) -> Result<Error> {
        let nearby = self.offsets.slice(position.saturating_sub(1)..=position).to_vec(res)?;
        let entries = self.columns.len();
        let problem = match nearby[..] {
            [first] if first != 0 => format!("the first offset is {first}, but must be 0"),
            [before, offset] if offset < before => format!("{offset} follows {before}, but offsets must not decrease"),
            _ => format!("it is {}, but the offsets must end at the {entries} entries", nearby[nearby.len() - 1]),
        };
        Ok(Error::InvalidData { what: "offsets", position, problem })
    }

    fn column_error(&self, res: &Resources, position: usize) -> Result<Error> {
        let column = self.columns.slice(position..=position).to_vec(res)?[0];
        let problem = format!("it is {column}, but must be below the column count, {}", self.column_count);
        Ok(Error::InvalidData { what: "columns", position, problem })
    }
}
