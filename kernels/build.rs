//! Computes `DIGEST`, a 64-bit FNV-1a hash of every kernel and header.

use std::path::Path;
use std::{fs, io};

fn hash(path: &Path, state: u64) -> io::Result<u64> {
    if path.is_dir() {
        let mut paths = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        return paths.iter().try_fold(state, |state, path| hash(path, state));
    }
    let is_source = path.extension().is_some_and(|extension| extension == "cu" || extension == "cuh");
    let bytes = if is_source { fs::read(path)? } else { Vec::new() };
    Ok(bytes.iter().fold(state, |state, &byte| (state ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)))
}

fn main() -> io::Result<()> {
    println!("cargo::rustc-env=WARPLINE_KERNELS_DIGEST={:016x}", hash(Path::new("."), 0xcbf2_9ce4_8422_2325)?);
    Ok(())
}
