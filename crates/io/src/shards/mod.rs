//! Joining the parts of a set. Each is measured first, and then decoded straight into its place in the whole.

mod cells;
mod listing;

use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;
use rayon::prelude::*;

pub(crate) use cells::Cells;
pub(crate) use listing::Listing;
pub use listing::is_hidden_name;

use crate::format::Scalar;
use crate::{Error, Result, RowIds, Skipped, Values, Vectors};

pub(crate) const ALL_INVALID: &str = "every row is null or not finite";

/// Stores all of a piece's values, and its ids if they were asked for.
pub(crate) type Decode<'a> = Box<dyn FnOnce(&mut Cells) -> Result<()> + Send + 'a>;

/// Adjacent rows of one file.
pub(crate) struct Piece<'a> {
    path: &'a Path,
    rows: Range<usize>,
    /// Unknown while all the file's rows so far are null.
    dim: Option<usize>,
    scalar: Scalar,
    skipped: Skipped,
    decode: Decode<'a>,
}

impl<'a> Piece<'a> {
    pub fn new(path: &'a Path, rows: Range<usize>, dim: Option<usize>, scalar: Scalar, decode: Decode<'a>) -> Self {
        Self { path, rows, dim, scalar, skipped: Skipped::default(), decode }
    }

    pub fn in_memory(path: &'a Path, vectors: Vectors) -> Self {
        let Vectors { rows, dim, values, skipped, ids, residues, .. } = vectors;
        let scalar = values.as_bytes().0;
        let decode: Decode = Box::new(move |cells| {
            (cells.found.ids, cells.found.residues) = (ids, residues);
            cells.store(scalar, values.as_bytes().1).map_err(|(cell, reason)| Error::in_row(path, cell / dim, reason))
        });
        Self { skipped, ..Self::new(path, 0..rows, Some(dim), scalar, decode) }
    }
}

pub(crate) fn join(set: &Path, mut pieces: Vec<Piece<'_>>) -> Result<Vectors> {
    pieces.retain(|piece| !piece.rows.is_empty());
    let mut measured = pieces.iter().filter_map(|piece| Some((piece, piece.dim?)));
    let none = || Error::in_file(set, if pieces.is_empty() { "it holds no rows" } else { ALL_INVALID });
    let (first, dim) = measured.next().ok_or_else(none)?;
    if let Some((odd, found)) = measured.find(|&(_, found)| found != dim) {
        let other = first.path.display();
        let reason = format!("{found} values where the rows of {other} have {dim}; rows must be of one length");
        return Err(Error::in_row(odd.path, odd.rows.start, reason));
    }
    let is_uniform = pieces.iter().all(|piece| piece.scalar == first.scalar);
    match first.scalar {
        Scalar::F16 if is_uniform => decode(set, pieces, dim, Scalar::F16, Values::F16),
        Scalar::BF16 if is_uniform => decode(set, pieces, dim, Scalar::BF16, Values::BF16),
        Scalar::U8 if is_uniform => decode(set, pieces, dim, Scalar::U8, Values::U8),
        Scalar::I8 if is_uniform => decode(set, pieces, dim, Scalar::I8, Values::I8),
        _ => decode(set, pieces, dim, Scalar::F32, Values::F32),
    }
}

fn decode<T: Pod>(
    set: &Path,
    pieces: Vec<Piece<'_>>,
    dim: usize,
    scalar: Scalar,
    wrap: fn(Vec<T>) -> Values,
) -> Result<Vectors> {
    let places = Vec::from_iter(pieces.iter().map(|piece| (piece.path, piece.rows.clone(), piece.skipped)));
    let rows = pieces.iter().fold(0usize, |rows, piece| rows.saturating_add(piece.rows.len()));

    // Zeroed pages take no memory until they are written, so a footer that claims too many rows costs nothing.
    let values = rows.checked_mul(dim).and_then(|len| bytemuck::try_zeroed_vec::<T>(len).ok());
    let mut values =
        values.ok_or_else(|| Error::in_file(set, format!("{rows} rows of {dim} values do not fit in memory")))?;
    let mut rest: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
    let mut room_for =
        |piece: &Piece| rest.split_off_mut(..piece.rows.len() * dim * size_of::<T>()).expect("all have room");
    let work = Vec::from_iter(pieces.into_iter().map(|piece| (room_for(&piece), piece)));
    let fill = |(room, piece): (_, Piece)| {
        let mut cells = Cells::new(scalar, room, piece.scalar, dim);
        (piece.decode)(&mut cells).map(|()| cells.finish())
    };
    let decoded: Vec<_> = work.into_par_iter().with_max_len(1).map(fill).collect();

    let (mut vectors, mut start) = (Vectors::new(rows, dim, wrap(values)), 0);
    for (found, (path, place, skipped)) in decoded.into_iter().zip(places) {
        let found = found?;
        let joined = found.ids.map_or(Ok(()), |more| RowIds::append(&mut vectors.ids, more));
        joined.map_err(|reason| Error::in_file(path, reason))?;
        if !found.residues.is_empty() {
            vectors.residues.resize(rows, 0.0);
            vectors.residues[start..][..place.len()].copy_from_slice(&found.residues);
        }
        vectors.nulls.extend(found.nulls.iter().map(|row| row - place.start + start));
        vectors.skipped.include(skipped);
        vectors.shards.extend((place.start == 0).then(|| (path.into(), start)));
        start += place.len();
    }
    Ok(vectors)
}
