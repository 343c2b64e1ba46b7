//! `.fvecs`, `.bvecs` and `.ivecs`: each row is an i32 length, then its values.

use std::io::SeekFrom;

use super::{Array, Layout, Order, Source};
use crate::format::Scalar;
use crate::input::Input;
use crate::{Error, Result};

pub(super) const LENGTH_BYTES: u64 = 4;
const ADVICE: &str = "its extension names the wrong format";

impl<'a> Array<'a> {
    pub fn vecs(input: Input<'a>, scalar: Scalar) -> Result<Self> {
        let mut source = Source::new(input);
        source.require_header(LENGTH_BYTES)?;
        let length = i32::from_le_bytes(source.next()?);
        if length <= 0 {
            let reason = format!("the row's length is given as {length}; the file is damaged, or {ADVICE}");
            return Err(Error::in_row(source.path, 0, reason));
        }
        let columns = length as usize;
        let row_bytes = LENGTH_BYTES + columns as u64 * scalar.bytes();
        let (rows, rest) = (source.size / row_bytes, source.size % row_bytes);
        if rest != 0 {
            // A row of another length is the likelier cause, and the more useful one to name.
            for row in 0..rows + u64::from(rest >= LENGTH_BYTES) {
                source.seek(SeekFrom::Start(row * row_bytes))?;
                check_length(&mut source, row as usize, columns)?;
            }
            let reason = format!(
                "a row of {columns} {} values takes {row_bytes} bytes but only {rest} are left; \
                 the file is truncated, or {ADVICE}",
                scalar.name()
            );
            return Err(Error::in_row(source.path, rows as usize, reason));
        }
        source.seek(SeekFrom::Start(0))?;
        let layout = Layout { rows: rows as usize, columns, scalar, order: Order::PrefixedRows, big_endian: false };
        Ok(Self { source, layout })
    }
}

/// Reads the length that opens a row.
pub(super) fn check_length(source: &mut Source, row: usize, columns: usize) -> Result<()> {
    let length = i32::from_le_bytes(source.next()?);
    if usize::try_from(length) == Ok(columns) {
        return Ok(());
    }
    let reason = format!("{length} values where earlier rows have {columns}; the file is ragged, or {ADVICE}");
    Err(Error::in_row(source.path, row, reason))
}
