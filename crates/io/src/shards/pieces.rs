//! Cutting a set into *pieces*: adjacent fragments that together fit in memory.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{ALL_INVALID, Fragment, ragged};
use crate::format::Scalar;
use crate::single_file::{of_array, open_array};
use crate::{Error, Result, VectorReader, sniff};

/// A binary file's part of a piece is read in so many fragments, side by side.
const FRAGMENTS_IN_PIECE: usize = 32;

/// A file that cannot be read has none, and is refused when it is opened.
pub(crate) fn file_bytes(path: &Path) -> usize {
    path.metadata().map_or(0, |metadata| metadata.len() as usize)
}

/// Gives `take` each piece of about `most_bytes`, which has rows, and their dimension.
pub(crate) fn for_each_piece<E: From<Error>>(
    reader: &VectorReader,
    set: &Path,
    shards: &[PathBuf],
    most_bytes: usize,
    mut take: impl FnMut(Vec<Fragment>, usize) -> Result<(), E>,
) -> Result<(), E> {
    let (mut piece, mut bytes, mut first, mut rest) = (Vec::new(), 0usize, None, shards);
    while !rest.is_empty() {
        // Opening a text file or one of named arrays reads it.
        let mut opened_bytes = 0usize;
        let fits = |shard: &&PathBuf| {
            opened_bytes = opened_bytes.saturating_add(file_bytes(shard));
            opened_bytes <= most_bytes
        };
        let batch;
        (batch, rest) = rest.split_at(rest.iter().take_while(fits).count().max(1));
        let opened: Vec<_> =
            batch.par_iter().map(|shard| open(reader, shard, Some(shard) != shards.last(), most_bytes)).collect();
        for fragments in opened {
            for fragment in fragments.map_err(sniff::explain)?.into_iter().filter(|fragment| !fragment.rows.is_empty())
            {
                first = first.or(fragment.dim.map(|dim| (fragment.path, dim)));
                if let Some((path, dim)) = first {
                    if let Some(found) = fragment.dim.filter(|&found| found != dim) {
                        return Err(ragged(&fragment, found, path, dim).into());
                    }
                    let own = fragment.rows.len().saturating_mul(dim * fragment.scalar.bytes() as usize);
                    if bytes.saturating_add(own) > most_bytes && !piece.is_empty() {
                        take(std::mem::take(&mut piece), dim)?;
                        bytes = 0;
                    }
                    bytes = bytes.saturating_add(own);
                }
                piece.push(fragment);
            }
        }
    }
    match first {
        Some((_, dim)) => take(piece, dim),
        None if piece.is_empty() => Ok(()),
        None => Err(Error::in_file(set, ALL_INVALID).into()),
    }
}

/// A binary file's fragments are read only when they are decoded.
fn open<'a>(
    reader: &'a VectorReader,
    path: &'a Path,
    is_followed: bool,
    most_bytes: usize,
) -> Result<Vec<Fragment<'a>>> {
    let array = if reader.id_column.is_none() { open_array(path)? } else { None };
    let Some(array) = array.filter(|array| array.is_by_row()) else { return reader.open(path, is_followed) };
    let (shape @ (rows, dim), stored) = (array.shape(), array.scalar());
    let is_kept = matches!(stored, Scalar::F16 | Scalar::BF16 | Scalar::U8 | Scalar::I8);
    let scalar = if is_kept { stored } else { Scalar::F32 };
    let step = (most_bytes / FRAGMENTS_IN_PIECE / (dim * scalar.bytes() as usize)).max(1);
    let fragment = |first: usize| {
        let rows = first..rows.min(first + step);
        Fragment::read_by(path, rows.clone(), dim, scalar, move || {
            let array = open_array(path)?.filter(|array| (array.shape(), array.scalar()) == (shape, stored));
            let array = array.ok_or_else(|| Error::in_file(path, "it changed while it was read"))?;
            of_array(array.only(rows)?).map_err(|error| error.after_rows(first))
        })
    };
    Ok((0..rows).step_by(step).map(fragment).collect())
}
