use std::io::{Cursor, Write};

use warpline_io::{Layout, Reals, Result, SparseMatrix, SparseWriter, Symmetry, read_sparse};
use zip::{ZipWriter, write::SimpleFileOptions};

use crate::{assert_refused, dense, npy, with_file};

fn ints(values: &[i32]) -> Vec<u8> {
    npy(">i4", &format!("({},)", values.len()), &Vec::from_iter(values.iter().flat_map(|value| value.to_be_bytes())))
}

/// The CSR matrix (0 5 0; 6 0 7), with some members replaced, or left out where they are empty.
fn archive(changes: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let members = [
        ("format", npy("|S3", "()", b"csr")),
        ("shape", ints(&[2, 3])),
        ("indptr", ints(&[0, 1, 3])),
        ("indices", ints(&[1, 0, 2])),
        ("data", ints(&[5, 6, 7])),
    ];
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let kept = members.iter().filter(|member| changes.iter().all(|change| change.0 != member.0));
    for (name, bytes) in kept.chain(changes).filter(|member| !member.1.is_empty()) {
        zip.start_file(format!("{name}.npy"), SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn read(bytes: &[u8]) -> Result<SparseMatrix> {
    with_file("a.npz", bytes, |path| read_sparse(path))
}

#[test]
fn every_layout_gives_its_values() {
    let csc = [
        ("format", npy("<U3", "()", b"c\0\0\0s\0\0\0c\0\0\0")),
        ("indptr", ints(&[0, 1, 2, 3])),
        ("indices", ints(&[1, 0, 1])),
        ("data", ints(&[6, 5, 7])),
    ];
    let coo = [
        ("format", npy("|S3", "()", b"coo")),
        ("row", ints(&[1, 1, 0])),
        ("col", ints(&[2, 0, 1])),
        ("data", ints(&[7, 6, 5])),
    ];
    for changes in [&[][..], &csc, &coo] {
        assert_eq!(dense(&read(&archive(changes)).unwrap()), [[0.0, 5.0, 0.0], [6.0, 0.0, 7.0]]);
    }
}

#[test]
fn a_bad_archive_is_refused_with_its_cause() {
    for (change, words) in [
        (("format", Vec::new()), &["format", "save_npz"][..]),
        (("format", npy("|S3", "()", b"bsr")), &["bsr", "tocsr"]),
        (("shape", ints(&[2])), &["1 dimensions"]),
        (("shape", ints(&[2_000_000_000, 3])), &["indptr has 3"]),
        (("indptr", ints(&[0, 4, 3])), &["offset 2 is 3"]),
        (("indices", ints(&[1, 0, 3])), &["entry 2", "below 3"]),
        (("indices", ints(&[1, -1, 2])), &["position 1", "negative"]),
        (("data", ints(&[5, 6])), &["3 indices but 2 values"]),
        (("data", npy("<c8", "(3,)", &[0; 24])), &["complex"]),
        (("data", npy("<f8", "(4000000000000,)", &[0; 24])), &["4000000000000", "24 bytes"]),
    ] {
        assert_refused(read(&archive(&[change])), &[&["a.npz"], words].concat());
    }
}

#[test]
fn a_damaged_archive_is_refused_or_whole() {
    let (bytes, whole) = (archive(&[]), read(&archive(&[])).unwrap());
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [&flipped, &bytes[..at]] {
            assert!(read(damaged).ok().is_none_or(|matrix| matrix == whole), "byte {at}");
        }
    }
}

#[test]
fn every_layout_that_is_written_reads_back_with_its_type() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npz");
    let narrow = SparseMatrix::new(vec![0, 0, 2], vec![0, 2], Reals::F32(vec![0.1, -0.0]), 3).unwrap();
    let wide = SparseMatrix::new(vec![0, 1], vec![1 << 39], Reals::F64(vec![0.1]), 1 << 40).unwrap();
    for (matrix, layout) in [
        (&narrow, Layout::Csr),
        (&narrow, Layout::Csc),
        (&narrow, Layout::Coo),
        (&wide, Layout::Csr),
        (&wide, Layout::Coo),
    ] {
        SparseWriter::new(&path).unwrap().layout(layout).stage(matrix).unwrap().publish().unwrap();
        assert_eq!(&read_sparse(&path).unwrap(), matrix, "{layout:?}");
    }
    assert_refused(SparseWriter::new(&path).unwrap().symmetry(Symmetry::Symmetric).stage(&narrow), &[".mtx"]);
}
