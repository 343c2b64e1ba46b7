//! Every format, read and written through real files.

mod binary;
mod text;
mod write;

use std::path::Path;

use warpline_io::{Ids, Result, Vectors, read_ids, read_vectors};

fn with_file<T>(name: &str, bytes: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    read(&path)
}

fn vectors(name: &str, bytes: impl AsRef<[u8]>) -> Result<Vectors> {
    with_file(name, bytes, |path| read_vectors(path))
}

fn ids(name: &str, bytes: impl AsRef<[u8]>) -> Result<Ids> {
    with_file(name, bytes, |path| read_ids(path))
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "expected {words:?} in: {message}");
}
