//! Reading vectors from a file or from a folder of shards.

use std::path::Path;

use rayon::prelude::*;

use crate::format::TableFormat;
use crate::shards::{self, Listing, Piece};
use crate::vectors::read_plain;
use crate::{Error, Result, Vectors};

/// Reads a file of vectors, or a folder of them as one set. See [`VectorReader::read`].
pub fn read_vectors(path: impl AsRef<Path>) -> Result<Vectors> {
    VectorReader::new().read(path)
}

/// Reads vectors, with a choice of columns for Parquet and Arrow files.
#[derive(Clone, Debug, Default)]
pub struct VectorReader {
    #[cfg_attr(not(feature = "parquet"), expect(dead_code, reason = "only tables have columns"))]
    pub(crate) column: Option<String>,
    pub(crate) id_column: Option<String>,
}

impl VectorReader {
    /// Reads a table's only column of vectors, and no ids.
    pub fn new() -> Self {
        Self::default()
    }

    /// Picks among a table's columns of vectors. Other formats have only one, and take no notice of this.
    #[must_use]
    pub fn column(self, name: impl Into<String>) -> Self {
        Self { column: Some(name.into()), ..self }
    }

    /// Also reads a table's column of integers or strings, as [`Vectors::ids`]. No id may be null or repeated.
    #[must_use]
    pub fn id_column(self, name: impl Into<String>) -> Self {
        Self { id_column: Some(name.into()), ..self }
    }

    /// Reads `.npy`, `.csv`, `.tsv`, `.txt`, `.fvecs`, `.bvecs`, `.ivecs`, `.fbin`, `.f16bin`, `.u8bin`, `.i8bin` or
    /// `.ibin`; and with the feature `parquet`, `.parquet` or Arrow IPC (`.arrow`, `.feather`).
    ///
    /// A folder's files are read in parallel, and joined in natural order: `part-2` before `part-10`.
    /// NaN and infinity in a binary file are returned as they are. In text they are refused, while their line is known.
    ///
    /// ```
    /// # use warpline_io::{Values, VectorReader};
    /// # let folder = tempfile::tempdir()?;
    /// std::fs::write(folder.path().join("part-10.csv"), "3,4\n")?;
    /// std::fs::write(folder.path().join("part-2.csv"), "1,2\n")?;
    /// let vectors = VectorReader::new().read(folder.path())?;
    /// assert_eq!(vectors.values(), &Values::F32(vec![1.0, 2.0, 3.0, 4.0]));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Vectors> {
        let path = path.as_ref();
        let Listing { shards, ignored } = match (path.is_dir(), TableFormat::of(path)) {
            (true, _) => Listing::of(path)?,
            (false, None) => return self.plain(path)?.check_rounding(path),
            (false, Some(_)) => Listing { shards: vec![path.into()], ignored: Vec::new() },
        };
        // Collected before they are tried, so that the first bad shard is named whichever thread fails first.
        let opened: Vec<_> = shards.par_iter().map(|shard| self.open(shard)).collect();
        let pieces = opened.into_iter().collect::<Result<Vec<_>>>()?;
        let mut vectors = shards::join(path, pieces.into_iter().flatten().collect())?;
        vectors.ignored = ignored;
        vectors.check_rounding(path)
    }

    fn plain(&self, path: &Path) -> Result<Vectors> {
        match &self.id_column {
            Some(name) => {
                Err(Error::in_file(path, format!("only Parquet and Arrow files have a column {name:?} to give ids")))
            }
            None => read_plain(path),
        }
    }

    fn open<'a>(&'a self, path: &'a Path) -> Result<Vec<Piece<'a>>> {
        match TableFormat::of(path) {
            None => Ok(vec![Piece::in_memory(path, self.plain(path)?)]),
            #[cfg(feature = "parquet")]
            Some(format) => crate::table::open(path, format, self),
            #[cfg(not(feature = "parquet"))]
            Some(_) => Err(Error::in_file(path, "this format needs the feature `parquet` of warpline-io")),
        }
    }
}
