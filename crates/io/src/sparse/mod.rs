//! Sparse matrices in Matrix Market and SciPy files.

mod banner;
mod lines;
mod matrix;
mod mtx_read;
mod mtx_write;
mod npz_read;
mod npz_write;
mod rows;
mod writer;

use std::io::BufReader;
use std::path::Path;

use flate2::read::MultiGzDecoder;

pub use banner::{Field, Symmetry};
pub use matrix::{Reals, SparseMatrix};
pub use writer::{Layout, SparseWriter};

use crate::Result;
use crate::format::unsupported;
use crate::input::Input;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SparseFormat {
    Mtx,
    MtxGz,
    Npz,
}

impl SparseFormat {
    pub fn of(path: &Path) -> Result<Self> {
        let name = path.as_os_str().as_encoded_bytes().to_ascii_lowercase();
        let formats = [(".mtx", Self::Mtx), (".mtx.gz", Self::MtxGz), (".npz", Self::Npz)];
        let found = formats.into_iter().find(|(ending, _)| name.ends_with(ending.as_bytes()));
        found.map(|(_, format)| format).ok_or_else(|| unsupported(path, "a sparse matrix", ".mtx, .mtx.gz or .npz"))
    }
}

/// Reads Matrix Market (`.mtx`, `.mtx.gz`) or SciPy's `.npz`, with the values that SciPy reads.
///
/// ```
/// use warpline_io::{Reals, SparseWriter, read_sparse};
/// let folder = tempfile::tempdir()?;
/// let (mtx, npz) = (folder.path().join("a.mtx"), folder.path().join("a.npz"));
/// std::fs::write(&mtx, "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4\n2 1 0.5\n")?;
///
/// let matrix = read_sparse(&mtx)?;
/// assert_eq!((matrix.offsets(), matrix.columns()), (&[0, 2, 3][..], &[0, 1, 0][..]));
/// assert_eq!(matrix.values(), &Reals::F64(vec![4.0, 0.5, 0.5]));
///
/// SparseWriter::new(&npz)?.stage(&matrix)?.publish()?;
/// assert_eq!(read_sparse(&npz)?, matrix);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_sparse(path: impl AsRef<Path>) -> Result<SparseMatrix> {
    let path = path.as_ref();
    let (format, input) = (SparseFormat::of(path)?, Input::open(path)?);
    match format {
        SparseFormat::Mtx => mtx_read::read(path, BufReader::new(input.file)),
        SparseFormat::MtxGz => mtx_read::read(path, BufReader::new(MultiGzDecoder::new(input.file))),
        SparseFormat::Npz => npz_read::read(input),
    }
    .map_err(crate::sniff::explain)
}
