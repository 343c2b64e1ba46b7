//! Compiled kernels on disk.
//!
//! An entry is a SHA-256 checksum, NVRTC's major and minor version as little-endian u32s, and the cubin. The checksum
//! covers the program's key and the rest of the entry. It matters, because the driver trusts the sizes inside a cubin.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs, sync::OnceLock};

use sha2::{Digest, Sha256};

use super::Program;
use crate::Version;

const EXTENSION: &str = "kernel";
const VERSION_BYTES: usize = 8;

pub(crate) struct DiskCache {
    folder: PathBuf,
    /// Whether the user named the folder.
    chosen: bool,
}

impl DiskCache {
    pub(super) fn at(folder: PathBuf) -> Self {
        Self { folder, chosen: true }
    }

    /// The folder in `WARPLINE_KERNEL_CACHE`, or else one in the user's cache folder.
    pub fn from_env() -> Option<&'static Self> {
        static CACHE: OnceLock<Option<DiskCache>> = OnceLock::new();
        let find = || match env::var_os("WARPLINE_KERNEL_CACHE").filter(|folder| !folder.is_empty()) {
            Some(folder) => Some(Self::at(folder.into())),
            None => Some(Self { folder: dirs::cache_dir()?.join("warpline").join("kernels"), chosen: false }),
        };
        CACHE.get_or_init(find).as_ref()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether the user has named a folder that holds kernels. The default one holds only those that happened to run.
    pub fn is_prefilled(&self) -> bool {
        let is_entry = |file: fs::DirEntry| file.path().extension().is_some_and(|extension| extension == EXTENSION);
        self.chosen && fs::read_dir(&self.folder).is_ok_and(|files| files.flatten().any(is_entry))
    }

    /// The program's cubin, unless its entry is missing or damaged.
    pub fn read(&self, program: &Program) -> Option<Vec<u8>> {
        let key = program.key();
        let entry = fs::read(self.path(program, &key)).ok()?;
        let (sum, body) = entry.split_first_chunk()?;
        (*sum == checksum(&key, body)).then_some(body.get(VERSION_BYTES..)?.to_vec())
    }

    /// Adds an entry. Other processes see it whole or not at all.
    pub fn write(&self, program: &Program, compiler: Version, cubin: &[u8]) -> io::Result<()> {
        let key = program.key();
        let body = [&compiler.major().to_le_bytes(), &compiler.minor().to_le_bytes(), cubin].concat();
        fs::create_dir_all(&self.folder)?;
        // Opened as an ordinary file, since one user may fill a folder for another to read.
        let mut file = tempfile::Builder::new().make_in(&self.folder, |path| fs::File::create_new(path))?;
        file.write_all(&checksum(&key, &body))?;
        file.write_all(&body)?;
        file.persist(self.path(program, &key))?;
        Ok(())
    }

    fn path(&self, program: &Program, key: &[u8; 32]) -> PathBuf {
        let hex: String = key[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        self.folder.join(format!("{}-{hex}.{EXTENSION}", program.name))
    }
}

fn checksum(key: &[u8; 32], body: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(key).chain_update(body).finalize().into()
}
