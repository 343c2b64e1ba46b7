//! Writing named columns, as text or Parquet.

#[cfg(feature = "parquet")]
mod parquet;
mod text;

use std::io::{self, Write};
use std::path::Path;

pub(crate) use self::text::{Dialect, write_text};
use crate::format::{Format, unsupported};
use crate::staged::Destination;
use crate::{Error, Result, RowIds, Staged};

/// One column's values.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Cells<'a> {
    /// Counts or positions.
    Numbers(&'a [u64]),
    /// The ids at these positions, each of which must be below their number.
    Ids(&'a RowIds, &'a [u64]),
    /// Text has the digits to read back the same bits.
    F32(&'a [f32]),
    /// Likewise.
    F64(&'a [f64]),
}

impl Cells<'_> {
    fn len(self) -> usize {
        match self {
            Self::Numbers(values) | Self::Ids(_, values) => values.len(),
            Self::F32(values) => values.len(),
            Self::F64(values) => values.len(),
        }
    }

    fn has_its_ids(self) -> bool {
        let Self::Ids(ids, positions) = self else { return true };
        positions.iter().all(|&at| at < ids.len() as u64)
    }
}

/// The number of records that the columns make.
fn count_records(columns: &[(&str, Cells)]) -> io::Result<usize> {
    let len = columns.first().map_or(0, |(_, cells)| cells.len());
    match columns.iter().find(|(_, cells)| cells.len() != len || !cells.has_its_ids()) {
        Some((name, _)) => Err(io::Error::other(format!("the column {name:?} does not have {len} values"))),
        None => Ok(len),
    }
}

/// Writes a line of names, and then a tab-separated line for each record. Text is quoted as in CSV, where it must be.
///
/// ```
/// # use warpline_io::{Cells, write_tsv};
/// let mut out = Vec::new();
/// write_tsv(&mut out, &[("rank", Cells::Numbers(&[0, 1])), ("distance", Cells::F32(&[0.5, 2.5]))])?;
/// assert_eq!(out, b"rank\tdistance\n0\t0.5\n1\t2.5\n");
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn write_tsv(out: &mut dyn Write, columns: &[(&str, Cells)]) -> io::Result<()> {
    text::write(out, columns, Dialect::PRINTED, true)
}

/// Writes named columns as `.tsv`, `.txt` or `.csv`, and with the feature `parquet`, as `.parquet`.
///
/// ```
/// # use warpline_io::{Cells, RecordsWriter, RowIds};
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("hits.tsv");
/// let ids = RowIds::Texts(vec!["cat".into(), "dog".into()]);
/// let columns = [("id", Cells::Ids(&ids, &[1, 0])), ("distance", Cells::F32(&[0.5, 2.5]))];
/// RecordsWriter::new(&path)?.stage(&columns)?.publish()?;
/// assert_eq!(std::fs::read_to_string(&path)?, "id\tdistance\ndog\t0.5\ncat\t2.5\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct RecordsWriter {
    destination: Destination,
    format: RecordsFormat,
}

#[derive(Clone, Copy, Debug)]
enum RecordsFormat {
    Text(Dialect),
    #[cfg(feature = "parquet")]
    Parquet,
}

impl RecordsWriter {
    /// Checks the extension and that the file can be made, so call it before the work. Creates nothing that lasts.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let format = match Format::of(path) {
            Some(Format::Text(separator)) => RecordsFormat::Text(Dialect::of(path, separator)),
            #[cfg(feature = "parquet")]
            _ if crate::format::TableFormat::of(path) == Some(crate::format::TableFormat::Parquet) => {
                RecordsFormat::Parquet
            }
            _ if cfg!(feature = "parquet") => return Err(unsupported(path, "a table", ".tsv, .csv or .parquet")),
            _ => return Err(unsupported(path, "a table", ".tsv or .csv")),
        };
        Ok(Self { destination: Destination::check(path)?, format })
    }

    /// Where the file will appear: an absolute path with no links in it.
    pub fn destination(&self) -> &Path {
        self.destination.resolved()
    }

    /// Writes columns of one length, to be published later.
    pub fn stage(self, columns: &[(&str, Cells)]) -> Result<Staged> {
        self.stage_batches(|write| write(columns))
    }

    /// As [`stage`](Self::stage), for records that `fill` writes as they come, in one batch or more. Every batch has the
    /// same columns, and a column of ids the same [`RowIds`].
    pub fn stage_batches<E: From<Error>>(
        self,
        fill: impl FnOnce(&mut dyn FnMut(&[(&str, Cells)]) -> Result<()>) -> Result<(), E>,
    ) -> Result<Staged, E> {
        let path = self.destination.path.clone();
        let failed = |cause: io::Error| Error::write(&path, cause);
        self.destination.try_stage(|out| match self.format {
            RecordsFormat::Text(dialect) => {
                let mut is_first = true;
                fill(&mut |columns| text::write(out, columns, dialect, std::mem::take(&mut is_first)).map_err(failed))
            }
            #[cfg(feature = "parquet")]
            RecordsFormat::Parquet => {
                let mut writer = parquet::Writer::new(out);
                fill(&mut |columns| writer.write(columns).map_err(failed))?;
                Ok(writer.close().map_err(failed)?)
            }
        })
    }
}
