//! Writers of search results.

use std::io::{self, Write};
use std::path::Path;

use crate::binary::npy_header::Header;
use crate::format::{Format, Scalar, unsupported};
use crate::records::{Dialect, write_text};
use crate::staged::Destination;
use crate::{Error, Ids, Result, Staged};

/// Writes a table of ids as `.npy` (i64), `.ibin`, `.ivecs`, `.csv`, `.tsv` or `.txt`, with -1 for [`Ids::MISSING`].
#[derive(Debug)]
pub struct IdsWriter(TableWriter);

impl IdsWriter {
    /// Checks the extension and that the file can be made, so call it before the work. Creates nothing that lasts.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        TableWriter::new(path.as_ref(), Scalar::I32, "ids", crate::ids::EXTENSIONS).map(Self)
    }

    /// Where the file will appear: an absolute path with no links in it.
    pub fn destination(&self) -> &Path {
        self.0.destination.resolved()
    }

    /// Writes rows of `columns` ids, to be published later. An `.npy` is u64 if some id is too large for i64.
    pub fn stage(self, ids: &[u64], columns: usize) -> Result<Staged> {
        let table = self.0;
        let rows = table.rows(ids.len(), columns)?;
        let first_above = |limit: u64| ids.iter().position(|&id| id > limit && id != Ids::MISSING);
        let limit = match table.format {
            Format::Bin(_) => u64::from(u32::MAX - 1),
            Format::Vecs(_) => i32::MAX as u64,
            Format::Npy | Format::Text(_) => u64::MAX,
        };
        if let Some(at) = first_above(limit) {
            let reason = format!("the id {} is past this format's largest, {limit}; use .npy", ids[at]);
            return Err(Error::in_row(&table.destination.path, at / columns, reason));
        }
        let descr = if first_above(i64::MAX as u64).is_some() { "<u8" } else { "<i8" };
        let format = table.format;
        table.stage(ids, (rows, columns), descr, |out, id| match format {
            Format::Npy => out.write_all(&id.to_le_bytes()),
            Format::Bin(_) | Format::Vecs(_) => out.write_all(&(id as u32).to_le_bytes()),
            Format::Text(_) if id == Ids::MISSING => out.write_all(b"-1"),
            Format::Text(_) => write!(out, "{id}"),
        })
    }

    /// Refuses a format that cannot take [`stage_texts`](Self::stage_texts).
    pub fn check_holds_text(&self) -> Result<()> {
        self.dialect().map(drop)
    }

    fn dialect(&self) -> Result<Dialect> {
        match self.0.format {
            Format::Text(separator) => Ok(Dialect::of(&self.0.destination.path, separator)),
            _ => Err(unsupported(&self.0.destination.path, "ids that are text or negative", ".csv, .tsv or .txt")),
        }
    }

    /// As [`stage`](Self::stage), for ids that are text. A missing hit is an empty cell.
    ///
    /// ```
    /// # use warpline_io::IdsWriter;
    /// # let folder = tempfile::tempdir()?;
    /// let path = folder.path().join("hits.tsv");
    /// IdsWriter::new(&path)?.stage_texts(&[Some("cat"), None], 2)?.publish()?;
    /// assert_eq!(std::fs::read_to_string(&path)?, "cat\t\n");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn stage_texts(self, ids: &[Option<&str>], columns: usize) -> Result<Staged> {
        let (dialect, rows) = (self.dialect()?, self.0.rows(ids.len(), columns)?);
        self.0.stage(ids, (rows, columns), "", |out, id| id.map_or(Ok(()), |id| write_text(out, id, dialect)))
    }

    /// As [`stage_texts`](Self::stage_texts), for integers of either sign, which get no quotes.
    pub fn stage_signed(self, ids: &[Option<i128>], columns: usize) -> Result<Staged> {
        let rows = self.check_holds_text().and_then(|()| self.0.rows(ids.len(), columns))?;
        self.0.stage(ids, (rows, columns), "", |out, id| id.map_or(Ok(()), |id| write!(out, "{id}")))
    }
}

/// Writes a table of f32 distances as `.npy`, `.fbin`, `.fvecs`, `.csv`, `.tsv` or `.txt`.
///
/// ```
/// # use warpline_io::DistancesWriter;
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("distances.csv");
/// DistancesWriter::new(&path)?.stage(&[0.0, 0.5, 1.0, 2.0], 2)?.publish()?;
/// assert_eq!(std::fs::read_to_string(&path)?, "0.0,0.5\n1.0,2.0\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct DistancesWriter(TableWriter);

impl DistancesWriter {
    /// Checks the extension and that the file can be made, so call it before the work. Creates nothing that lasts.
    pub fn new(path: impl AsRef<Path>) -> Result<Self> {
        Self::of("distances", path.as_ref())
    }

    /// As [`new`](Self::new), for rows that are vectors, which its error then names.
    pub fn for_vectors(path: impl AsRef<Path>) -> Result<Self> {
        Self::of("vectors", path.as_ref())
    }

    fn of(what: &str, path: &Path) -> Result<Self> {
        TableWriter::new(path, Scalar::F32, what, ".npy, .fbin, .fvecs, .csv, .tsv or .txt").map(Self)
    }

    /// Where the file will appear: an absolute path with no links in it.
    pub fn destination(&self) -> &Path {
        self.0.destination.resolved()
    }

    /// Writes rows of `columns` distances, to be published later. Text has the digits to read back the same bits.
    pub fn stage(self, distances: &[f32], columns: usize) -> Result<Staged> {
        let table = self.0;
        let rows = table.rows(distances.len(), columns)?;
        let format = table.format;
        table.stage(distances, (rows, columns), "<f4", |out, distance| match format {
            // Debug keeps the point in 1.0, so a row of 0, 1, 2 is not taken for pandas' header.
            Format::Text(_) => write!(out, "{distance:?}"),
            _ => out.write_all(&distance.to_le_bytes()),
        })
    }
}

#[derive(Debug)]
struct TableWriter {
    destination: Destination,
    format: Format,
}

impl TableWriter {
    fn new(path: &Path, scalar: Scalar, what: &str, extensions: &str) -> Result<Self> {
        let holds_scalar =
            |format: &Format| !matches!(*format, Format::Bin(held) | Format::Vecs(held) if held != scalar);
        let format = Format::of(path).filter(holds_scalar).ok_or_else(|| unsupported(path, what, extensions))?;
        Ok(Self { destination: Destination::check(path)?, format })
    }

    /// The rows that `len` values make, if the format can hold them.
    fn rows(&self, len: usize, columns: usize) -> Result<usize> {
        let invalid = |reason| Err(Error::in_file(&self.destination.path, reason));
        if columns == 0 || !len.is_multiple_of(columns) {
            return invalid(format!("{len} values do not make whole rows of {columns}"));
        }
        let rows = len / columns;
        match self.format {
            Format::Bin(_) | Format::Vecs(_) if u32::try_from(rows).is_err() || i32::try_from(columns).is_err() => {
                invalid(format!("{rows} rows of {columns} values are too many for this format; use .npy"))
            }
            _ => Ok(rows),
        }
    }

    fn stage<T: Copy>(
        self,
        values: &[T],
        (rows, columns): (usize, usize),
        descr: &str,
        write_value: impl Fn(&mut dyn Write, T) -> io::Result<()>,
    ) -> Result<Staged> {
        let length = (columns as u32).to_le_bytes();
        let (header, before_row, between, after_row): (_, &[u8], &[u8], &[u8]) = match &self.format {
            Format::Npy => (Header::encode(descr, &[rows, columns]), b"", b"", b""),
            Format::Bin(_) => ([(rows as u32).to_le_bytes(), length].concat(), b"", b"", b""),
            Format::Vecs(_) => (Vec::new(), &length, b"", b""),
            Format::Text(separator) => (Vec::new(), b"", std::slice::from_ref(separator), b"\n"),
        };
        self.destination.stage(|out| {
            out.write_all(&header)?;
            for row in values.chunks_exact(columns) {
                for (column, &value) in row.iter().enumerate() {
                    out.write_all(if column == 0 { before_row } else { between })?;
                    write_value(out, value)?;
                }
                out.write_all(after_row)?;
            }
            Ok(())
        })
    }
}
