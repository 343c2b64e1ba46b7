//! The kernel cache: cubins on disk.
//!
//! An entry is a SHA-256 checksum, NVRTC's major and minor version as little-endian u32s, and the cubin. The checksum
//! covers the program's key and the rest of the entry. It matters, because the driver trusts the sizes inside a cubin.
//!
//! An empty *stamp* file says in its name which architecture, NVRTC and Warpline the folder was filled for, so that a host with
//! no NVRTC can tell whether the folder will serve it.
//!
//! A cubin is code that can read all of a process's GPU memory, so what a program caches is private to its user, and an
//! entry that a stranger could have written is not read.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::{env, fs};

use sha2::{Digest, Sha256};

use super::{Nvrtc, Program};
use crate::{Version, lock};

const EXTENSION: &str = "kernel";
const VERSION_BYTES: usize = 8;

static ADDED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Has compiled kernels looked for in this folder, after the kernel cache. Call it before a GPU is opened.
///
/// This lets a program ship a folder that `precompile` has filled. It is never written to, and it is ignored unless this
/// version of Warpline filled it for the GPU at hand, with an NVRTC that suits the driver.
pub fn add_kernel_folder(folder: impl Into<PathBuf>) {
    lock(&ADDED).push(folder.into());
}

pub(crate) struct DiskCache {
    folder: PathBuf,
    /// Whether the user named the folder.
    chosen: bool,
    /// Whether other users may read what is written.
    #[cfg_attr(not(unix), expect(dead_code))]
    shared: bool,
}

impl DiskCache {
    /// A folder to fill ahead of time, perhaps for another user.
    pub(super) fn at(folder: PathBuf) -> Self {
        Self { folder, chosen: true, shared: true }
    }

    pub(super) fn private(folder: PathBuf, chosen: bool) -> Self {
        Self { folder, chosen, shared: false }
    }

    /// The folder in `WARPLINE_KERNEL_CACHE`, or else one in the user's cache folder.
    pub fn from_env() -> Option<&'static Self> {
        static CACHE: OnceLock<Option<DiskCache>> = OnceLock::new();
        let find = || match env::var_os("WARPLINE_KERNEL_CACHE").filter(|folder| !folder.is_empty()) {
            Some(folder) => Some(Self::private(folder.into(), true)),
            None => Some(Self::private(dirs::cache_dir()?.join("warpline").join("kernels"), false)),
        };
        CACHE.get_or_init(find).as_ref()
    }

    /// The folders from [`add_kernel_folder`] that were filled for that driver and `sm_{arch}`.
    pub fn shipped(driver: Version, arch: u32) -> Vec<Self> {
        lock(&ADDED).iter().cloned().map(Self::at).filter(|cache| cache.is_prefilled(driver, arch)).collect()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether the user has named a folder with this Warpline's kernels for that driver and `sm_{arch}`. The default one
    /// holds only those that happened to run.
    pub fn is_prefilled(&self, driver: Version, arch: u32) -> bool {
        let is_trusted = |major| fs::File::open(self.stamp(major, arch)).is_ok_and(|file| self.trusts(&file));
        self.chosen && (Nvrtc::OLDEST.major()..=driver.major()).any(is_trusted)
    }

    /// The program's cubin, unless its entry is missing, damaged or not to be trusted.
    pub fn read(&self, program: &Program) -> Option<Vec<u8>> {
        let key = program.key();
        let mut file = fs::File::open(self.path(program, &key)).ok().filter(|file| self.trusts(file))?;
        let mut entry = Vec::new();
        file.read_to_end(&mut entry).ok()?;
        let (sum, body) = entry.split_first_chunk()?;
        (*sum == checksum(&key, body)).then_some(body.get(VERSION_BYTES..)?.to_vec())
    }

    /// Adds an entry. Other processes see it whole or not at all.
    pub fn write(&self, program: &Program, compiler: Version, cubin: &[u8]) -> io::Result<()> {
        let key = program.key();
        let body = [&compiler.major().to_le_bytes(), &compiler.minor().to_le_bytes(), cubin].concat();
        self.create(&self.path(program, &key), &[&checksum(&key, &body), &body[..]].concat())
    }

    fn create(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let (mut folder, mut options) = (fs::DirBuilder::new(), fs::File::options());
        #[cfg(unix)]
        {
            use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
            folder.mode(if self.shared { 0o755 } else { 0o700 });
            options.mode(if self.shared { 0o644 } else { 0o600 });
        }
        folder.recursive(true).create(&self.folder)?;
        options.write(true).create_new(true);
        let mut file = tempfile::Builder::new().make_in(&self.folder, |path| options.open(path))?;
        file.write_all(bytes)?;
        file.persist(path)?;
        Ok(())
    }

    /// Records that `compiler` has filled the folder for `sm_{arch}`, or with `None` that it is about to be refilled.
    pub(super) fn set_stamp(&self, arch: u32, compiler: Option<Version>) -> io::Result<()> {
        let prefix = format!("sm_{arch}-");
        for entry in self.folder.read_dir().into_iter().flatten().flatten() {
            if entry.file_name().to_str().is_some_and(|name| name.starts_with(&prefix) && name.ends_with(".stamp")) {
                fs::remove_file(entry.path())?;
            }
        }
        compiler.map_or(Ok(()), |compiler| self.create(&self.stamp(compiler.major(), arch), &[]))
    }

    /// An entry must be this user's or root's, or else be the folder's owner's if this user chose that folder.
    #[cfg(unix)]
    fn trusts(&self, file: &fs::File) -> bool {
        use std::os::unix::fs::MetadataExt;
        let Ok(entry) = file.metadata() else { return false };
        // SAFETY: The call has no preconditions, and cannot fail.
        let user = unsafe { libc::geteuid() };
        let owns_the_folder = || self.chosen && self.folder.metadata().is_ok_and(|folder| folder.uid() == entry.uid());
        let anyone_can_write = entry.mode() & 0o002 != 0;
        !anyone_can_write && ([user, 0].contains(&entry.uid()) || owns_the_folder())
    }

    /// Elsewhere the user's cache folder is already private.
    #[cfg(not(unix))]
    fn trusts(&self, _: &fs::File) -> bool {
        true
    }

    fn stamp(&self, nvrtc_major: u32, arch: u32) -> PathBuf {
        let (version, sources) = (env!("CARGO_PKG_VERSION"), warpline_kernels::DIGEST);
        self.folder.join(format!("sm_{arch}-nvrtc{nvrtc_major}-{version}-{sources}.stamp"))
    }

    fn path(&self, program: &Program, key: &[u8; 32]) -> PathBuf {
        let hex: String = key[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        self.folder.join(format!("{}-{hex}.{EXTENSION}", program.name))
    }
}

fn checksum(key: &[u8; 32], body: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(key).chain_update(body).finalize().into()
}
