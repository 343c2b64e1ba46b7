//! Joining the parts of a set. Each is measured first, and then decoded straight into its place in the whole.

mod cells;
mod listing;

use std::path::Path;

use bytemuck::Pod;
use rayon::prelude::*;

pub(crate) use cells::Cells;
pub(crate) use listing::Listing;
pub use listing::is_hidden_name;

use crate::format::Scalar;
use crate::narrowing::Narrowing;
use crate::{Error, Result, RowIds, Skipped, Values, Vectors};

/// Stores all of a piece's values, and returns its ids if they were asked for.
pub(crate) type Decode<'a> = Box<dyn FnOnce(&mut Cells) -> Result<Option<RowIds>> + Send + 'a>;

/// Adjacent rows of one file.
pub(crate) struct Piece<'a> {
    pub path: &'a Path,
    pub first_row: usize,
    pub rows: usize,
    pub dim: usize,
    pub scalar: Scalar,
    pub skipped: Skipped,
    /// Those of values that were rounded before they became a piece.
    pub residues: Vec<f64>,
    pub decode: Decode<'a>,
}

impl<'a> Piece<'a> {
    pub fn in_memory(path: &'a Path, mut vectors: Vectors) -> Self {
        let residues = std::mem::take(&mut vectors.residues);
        let (rows, dim, scalar, skipped) =
            (vectors.rows(), vectors.dim(), vectors.values().as_bytes().0, vectors.skipped);
        let decode: Decode = Box::new(move |cells| {
            let stored = cells.store(scalar, vectors.values().as_bytes().1);
            stored.map(|()| None).map_err(|(cell, reason)| Error::in_row(path, cell / dim, reason))
        });
        Self { path, first_row: 0, rows, dim, scalar, skipped, residues, decode }
    }

    fn fill(self, scalar: Scalar, room: &mut [u8]) -> Result<(Option<RowIds>, Vec<f64>)> {
        let mut cells = Cells::new(scalar, room, Narrowing::new(self.scalar, self.dim));
        let ids = (self.decode)(&mut cells)?;
        Ok((ids, if self.residues.is_empty() { cells.narrowing.into_residues() } else { self.residues }))
    }
}

pub(crate) fn join(set: &Path, mut pieces: Vec<Piece<'_>>) -> Result<Vectors> {
    pieces.retain(|piece| piece.rows > 0);
    let first = pieces.first().ok_or_else(|| Error::in_file(set, "it holds no rows"))?;
    if let Some(odd) = pieces.iter().find(|piece| piece.dim != first.dim) {
        let (found, other, dim) = (odd.dim, first.path.display(), first.dim);
        let reason = format!("{found} values where the rows of {other} have {dim}; rows must be of one length");
        return Err(Error::in_row(odd.path, odd.first_row, reason));
    }
    let is_uniform = pieces.iter().all(|piece| piece.scalar == first.scalar);
    match first.scalar {
        Scalar::F16 if is_uniform => decode(set, pieces, Scalar::F16, Values::F16),
        Scalar::U8 if is_uniform => decode(set, pieces, Scalar::U8, Values::U8),
        Scalar::I8 if is_uniform => decode(set, pieces, Scalar::I8, Values::I8),
        _ => decode(set, pieces, Scalar::F32, Values::F32),
    }
}

fn decode<T: Pod>(set: &Path, pieces: Vec<Piece<'_>>, scalar: Scalar, wrap: fn(Vec<T>) -> Values) -> Result<Vectors> {
    let places = Vec::from_iter(pieces.iter().map(|piece| (piece.path, piece.first_row, piece.rows)));
    let (rows, dim) = (pieces.iter().fold(0usize, |rows, piece| rows.saturating_add(piece.rows)), pieces[0].dim);
    let mut skipped = Skipped::default();
    pieces.iter().for_each(|piece| skipped.include(piece.skipped));

    // Zeroed pages take no memory until they are written, so a footer that claims too many rows costs nothing.
    let values = rows.checked_mul(dim).and_then(|len| bytemuck::try_zeroed_vec::<T>(len).ok());
    let mut values =
        values.ok_or_else(|| Error::in_file(set, format!("{rows} rows of {dim} values do not fit in memory")))?;
    let mut rest: &mut [u8] = bytemuck::cast_slice_mut(&mut values);
    let mut room_for = |piece: &Piece| rest.split_off_mut(..piece.rows * dim * size_of::<T>()).expect("all have room");
    let work = Vec::from_iter(pieces.into_iter().map(|piece| (room_for(&piece), piece)));
    let decoded: Vec<_> = work.into_par_iter().with_max_len(1).map(|(room, piece)| piece.fill(scalar, room)).collect();

    let (mut ids, mut residues, mut start) = (None, Vec::new(), 0);
    for (piece, &(path, _, count)) in decoded.into_iter().zip(&places) {
        let (more, rounded) = piece?;
        more.map_or(Ok(()), |more| RowIds::append(&mut ids, more)).map_err(|reason| Error::in_file(path, reason))?;
        if !rounded.is_empty() {
            residues.resize(rows, 0.0);
            residues[start..][..count].copy_from_slice(&rounded);
        }
        start += count;
    }
    if let Some((row, earlier, id)) = ids.as_ref().and_then(RowIds::first_repeat) {
        let ((path, row), (other, earlier)) = (locate(&places, row), locate(&places, earlier));
        let reason = format!("the id {id} is also that of row {earlier} of {}; ids must differ", other.display());
        return Err(Error::in_row(path, row, reason));
    }
    let mut vectors = Vectors::new(rows, dim, wrap(values));
    (vectors.skipped, vectors.ids, vectors.residues) = (skipped, ids, residues);
    let mut start = 0;
    for (path, first_row, rows) in places {
        vectors.shards.extend((first_row == 0).then(|| (path.into(), start)));
        start += rows;
    }
    Ok(vectors)
}

/// The file that a row of the whole came from, and its row there.
fn locate<'a>(places: &[(&'a Path, usize, usize)], row: usize) -> (&'a Path, usize) {
    let mut all = places.iter().flat_map(|&(path, first, rows)| (first..first + rows).map(move |row| (path, row)));
    all.nth(row).expect("every row came from a piece")
}
