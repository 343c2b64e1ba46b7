//! Joining the fragments of a set. Each is measured first, and then decoded straight into its part of the whole.

mod listing;
mod sink;

use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;
use rayon::prelude::*;

pub(crate) use listing::Listing;
pub use listing::is_hidden_name;
pub(crate) use sink::Sink;

use crate::format::Scalar;
use crate::{Error, Result, RowIds, Skipped, Values, Vectors};

pub(crate) const ALL_INVALID: &str = "every row is null or not finite";

/// Stores all of a fragment's values, and its ids if they were asked for.
pub(crate) type Decode<'a> = Box<dyn FnOnce(&mut Sink) -> Result<()> + Send + 'a>;

/// Adjacent rows of one file.
pub(crate) struct Fragment<'a> {
    path: &'a Path,
    rows: Range<usize>,
    /// Unknown while all the file's rows so far are null.
    dim: Option<usize>,
    scalar: Scalar,
    skipped: Skipped,
    decode: Decode<'a>,
}

impl<'a> Fragment<'a> {
    pub fn new(path: &'a Path, rows: Range<usize>, dim: Option<usize>, scalar: Scalar, decode: Decode<'a>) -> Self {
        Self { path, rows, dim, scalar, skipped: Skipped::default(), decode }
    }

    pub fn in_memory(path: &'a Path, vectors: Vectors) -> Self {
        let Vectors { rows, dim, values, skipped, ids, residuals, .. } = vectors;
        let scalar = values.as_bytes().0;
        let decode: Decode = Box::new(move |sink| {
            (sink.found.ids, sink.found.residuals) = (ids, residuals);
            sink.store(scalar, values.as_bytes().1).map_err(|(cell, reason)| Error::in_row(path, cell / dim, reason))
        });
        Self { skipped, ..Self::new(path, 0..rows, Some(dim), scalar, decode) }
    }
}

pub(crate) fn join(set: &Path, mut fragments: Vec<Fragment<'_>>) -> Result<Vectors> {
    fragments.retain(|fragment| !fragment.rows.is_empty());
    let mut measured = fragments.iter().filter_map(|fragment| Some((fragment, fragment.dim?)));
    let none = || Error::in_file(set, if fragments.is_empty() { "it holds no rows" } else { ALL_INVALID });
    let (first, dim) = measured.next().ok_or_else(none)?;
    if let Some((odd, found)) = measured.find(|&(_, found)| found != dim) {
        let other = first.path.display();
        let reason = format!("{found} values where the rows of {other} have {dim}; rows must be of one length");
        return Err(Error::in_row(odd.path, odd.rows.start, reason));
    }
    let is_uniform = fragments.iter().all(|fragment| fragment.scalar == first.scalar);
    match first.scalar {
        Scalar::F16 if is_uniform => decode(set, fragments, dim, Scalar::F16, Values::F16),
        Scalar::BF16 if is_uniform => decode(set, fragments, dim, Scalar::BF16, Values::BF16),
        Scalar::U8 if is_uniform => decode(set, fragments, dim, Scalar::U8, Values::U8),
        Scalar::I8 if is_uniform => decode(set, fragments, dim, Scalar::I8, Values::I8),
        _ => decode(set, fragments, dim, Scalar::F32, Values::F32),
    }
}

fn decode<T: Pod>(
    set: &Path,
    fragments: Vec<Fragment<'_>>,
    dim: usize,
    scalar: Scalar,
    wrap: fn(Vec<T>) -> Values,
) -> Result<Vectors> {
    let origins =
        Vec::from_iter(fragments.iter().map(|fragment| (fragment.path, fragment.rows.clone(), fragment.skipped)));
    let rows = fragments.iter().fold(0usize, |rows, fragment| rows.saturating_add(fragment.rows.len()));

    // Zeroed pages take no memory until they are written, so a footer that claims too many rows costs nothing.
    let values = rows.checked_mul(dim).and_then(|len| bytemuck::try_zeroed_vec::<T>(len).ok());
    let mut values =
        values.ok_or_else(|| Error::in_file(set, format!("{rows} rows of {dim} values do not fit in memory")))?;
    let mut rest: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
    let mut room_for =
        |fragment: &Fragment| rest.split_off_mut(..fragment.rows.len() * dim * size_of::<T>()).expect("all have room");
    let work = Vec::from_iter(fragments.into_iter().map(|fragment| (room_for(&fragment), fragment)));
    let fill = |(room, fragment): (_, Fragment)| {
        let mut sink = Sink::new(scalar, room, fragment.scalar, dim);
        (fragment.decode)(&mut sink).map(|()| sink.finish())
    };
    let decoded: Vec<_> = work.into_par_iter().with_max_len(1).map(fill).collect();

    let (mut vectors, mut start) = (Vectors::new(rows, dim, wrap(values)), 0);
    for (found, (path, in_file, skipped)) in decoded.into_iter().zip(origins) {
        let found = found?;
        let joined = found.ids.map_or(Ok(()), |more| RowIds::append(&mut vectors.ids, more));
        joined.map_err(|reason| Error::in_file(path, reason))?;
        if !found.residuals.is_empty() {
            vectors.residuals.resize(rows, 0.0);
            vectors.residuals[start..][..in_file.len()].copy_from_slice(&found.residuals);
        }
        vectors.nulls.extend(found.nulls.iter().map(|row| row - in_file.start + start));
        vectors.skipped.include(skipped);
        vectors.shards.extend((in_file.start == 0).then(|| (path.into(), start)));
        start += in_file.len();
    }
    Ok(vectors)
}
