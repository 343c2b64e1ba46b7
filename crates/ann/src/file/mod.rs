//! The index file, which `docs/index-file.md` describes, and the export to hnswlib.

mod error;
mod hnswlib;
mod layout;
mod lock;
mod names;
mod read;
mod section;
mod write;

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use safetensors::Dtype;
use warpline_device::{Plain, Resources};

pub use self::error::FileError;
pub(crate) use self::error::FileResult;
pub use self::lock::IndexFile;
pub(crate) use self::section::Section;
pub(crate) use self::write::SectionWriter;
use crate::Index;

/// The latest. A file has the lowest that can hold it.
const VERSION: u64 = 2;
/// How the header begins, in every version. The version's digits follow.
const MAGIC: &str = r#"{"__metadata__":{"format":"warpline-index","version":""#;
/// Begins the name of every value and tensor that a search can do without.
const EXTRA: &str = "extra.";
const HEADER_CHECKSUM: &str = "header_checksum";
const CHECKSUMS: &str = "checksums";
/// Small enough to stay in the cache from the read to the checksum and the copy, and to go to a GPU without a wait.
const CHUNK_BYTES: usize = 1 << 20;
const _: () = assert!(cfg!(target_endian = "little"), "tensors are copied as they lie in memory");

/// An element of a tensor.
pub(crate) trait Scalar: Plain {
    const DTYPE: Dtype;
}

macro_rules! scalars {
    ($($type:ty => $dtype:ident),*) => {$(
        impl Scalar for $type {
            const DTYPE: Dtype = Dtype::$dtype;
        }
    )*};
}

scalars!(u8 => U8, u32 => U32, u64 => U64, f32 => F32, f64 => F64);

impl Index {
    /// Writes the index as it is when the call starts, for any device to read. Equal indexes give equal bytes.
    /// Waits for the device.
    ///
    /// ```
    /// # use warpline_ann::*;
    /// # let res = Resources::new(&Device::auto()?)?;
    /// let index = Index::build(&res, &Matrix::from_host(&res, &[1u8, 2, 3], 1)?, &BuildParams::new(Metric::L2))?;
    /// let mut bytes = Vec::new();
    /// index.write(&res, &mut bytes)?;
    /// assert_eq!(Index::read(&Resources::new(&Device::cpu())?, &bytes[..])?.len(), 3);
    /// # Ok::<(), FileError>(())
    /// ```
    pub fn write(&self, res: &Resources, mut writer: impl Write) -> Result<(), FileError> {
        let _span = tracing::debug_span!("write_index").entered();
        let snapshot = self.snapshot();
        if let Some(name) = &snapshot.unread_section {
            return Err(FileError::UnreadSection { name: name.clone() });
        }
        layout::store(res, &snapshot)?.write(res, &mut writer)
    }

    /// Reads an index onto the device of `res`, and not a byte past its end. Waits for the device.
    ///
    /// Everything is checked, so that even a forged file cannot make a search leave its memory or fail to end.
    pub fn read(res: &Resources, mut reader: impl Read) -> Result<Self, FileError> {
        load(res, &mut reader, None)
    }

    /// Writes the index to a file beside `path`, syncs it, and renames it. Whatever fails, and whenever the process dies,
    /// `path` holds the old index or the new one. Its mode and its owner stay, as does a symbolic link to it.
    ///
    /// It waits for the file's lock, so while you hold that, call [`IndexFile::save`] instead.
    pub fn save(&self, res: &Resources, path: impl AsRef<Path>) -> Result<(), FileError> {
        IndexFile::lock(path)?.save(res, self)
    }

    /// [`read`](Self::read)s a file. One that is shorter than its header says is refused before anything is allocated.
    pub fn open(res: &Resources, path: impl AsRef<Path>) -> Result<Self, FileError> {
        let mut file = File::open(path)?;
        let facts = file.metadata()?;
        load(res, &mut file, facts.is_file().then_some(facts.len()))
    }

    /// Whether `path` is a file that begins as an index does.
    pub fn is_index_file(path: impl AsRef<Path>) -> bool {
        let (path, mut start) = (path.as_ref(), [0; 8 + MAGIC.len()]);
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && read::has_magic(&start)
    }
}

fn load(res: &Resources, reader: &mut dyn Read, file_len: Option<u64>) -> FileResult<Index> {
    let _span = tracing::debug_span!("read_index").entered();
    let snapshot = layout::load(res, read::read(res, reader, file_len)?)?;
    res.synchronize()?;
    Ok(Index::of(snapshot))
}
