use std::fs;

use tempfile::TempDir;
use warpline_io::{Values, VectorReader, read_vectors};

use crate::{assert_refused, npy};

pub fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
    }
    folder
}

#[test]
fn shards_join_in_natural_order_without_markers_or_notes() {
    let row = |value| npy("|u1", "(1, 2)", &[value, value]);
    let folder = folder(&[
        ("part-10.npy", &row(3)),
        ("part-2.npy", &row(2)),
        ("part-3.npy", &npy("|u1", "(0, 2)", &[])),
        ("day=1/part-0.npy", &row(1)),
        ("_SUCCESS", b""),
        ("_temporary/part-0.npy", &row(9)),
        (".part-2.npy", &row(9)),
        ("README.txt", b"Made on Monday"),
    ]);
    let vectors = read_vectors(folder.path()).unwrap();
    assert_eq!((vectors.rows(), vectors.values()), (3, &Values::U8(vec![1, 1, 2, 2, 3, 3])));
    assert_eq!(vectors.ignored_files(), [folder.path().join("README.txt")]);
}

#[test]
fn shards_of_different_types_become_f32() {
    let folder = folder(&[("a.npy", &npy("|u1", "(1,)", &[200])), ("b.npy", &npy("|i1", "(1,)", &[200]))]);
    assert_eq!(read_vectors(folder.path()).unwrap().values(), &Values::F32(vec![200.0, -56.0]));
}

#[test]
fn what_text_shards_skip_is_reported() {
    let vectors = read_vectors(folder(&[("a.csv", b"1,2\n"), ("b.csv", b"x,y\n3,4\n")]).path()).unwrap();
    assert_eq!((vectors.rows(), vectors.skipped().header()), (2, true));
}

#[test]
fn a_bad_folder_is_refused_with_the_shard_and_the_cause() {
    let read = |files: &[(&str, &[u8])]| read_vectors(folder(files).path());
    assert_refused(read(&[]), &["no file of vectors"]);
    assert_refused(read(&[("_SUCCESS", b""), ("notes.md", b"1")]), &["no file of vectors"]);
    assert_refused(read(&[("a.csv", b"1,2\n"), ("b.csv", b"1,2,3\n")]), &["b.csv, row 0", "3 values", "a.csv have 2"]);
    assert_refused(read(&[("a.csv", b"1,2\n"), ("b.csv", b""), ("c.csv", b"")]), &["b.csv", "empty"]);
    assert_refused(VectorReader::new().id_column("id").read(folder(&[("a.csv", b"1\n")]).path()), &["a.csv", "\"id\""]);
}
