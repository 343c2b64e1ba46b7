//! Every format, read and written through real files.

mod binary;
mod bundles;
mod frames;
mod id_lists;
mod invalid;
mod lists;
mod matrix_market;
mod npz;
mod rounding;
mod shards;
mod streams;
#[cfg(feature = "parquet")]
mod table_ids;
#[cfg(feature = "parquet")]
mod tables;
mod text;
mod write;

use std::path::Path;

use warpline_io::{Ids, Reals, Result, SparseMatrix, Vectors, read_ids, read_vectors};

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

fn dense(matrix: &SparseMatrix) -> Vec<Vec<f64>> {
    let values = match matrix.values() {
        Reals::F32(values) => values.iter().map(|&value| value.into()).collect(),
        Reals::F64(values) => values.clone(),
        other => panic!("{other:?}"),
    };
    let mut cells = vec![vec![0.0; matrix.column_count()]; matrix.rows()];
    for (row, bounds) in cells.iter_mut().zip(matrix.offsets().windows(2)) {
        (bounds[0] as usize..bounds[1] as usize)
            .for_each(|entry| row[matrix.columns()[entry] as usize] += values[entry]);
    }
    cells
}

fn npy(descr: &str, shape: &str, values: &[u8]) -> Vec<u8> {
    let dictionary = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}\n");
    [b"\x93NUMPY\x01\x00", &(dictionary.len() as u16).to_le_bytes()[..], dictionary.as_bytes(), values].concat()
}
