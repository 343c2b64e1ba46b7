use warpline_io::{Error, List, NpyWriter, Values, f16, read_list, read_vectors};

use crate::{assert_refused, npy, with_file};

#[test]
fn a_list_of_every_type_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("list.npy");
    for list in [
        List::Bool(vec![1, 0]),
        vec![u8::MAX].into(),
        vec![u16::MAX].into(),
        vec![u32::MAX].into(),
        vec![u64::MAX].into(),
        vec![i8::MIN].into(),
        vec![i16::MIN].into(),
        vec![i32::MIN].into(),
        vec![i64::MIN, 1].into(),
        vec![f16::MAX].into(),
        vec![0.1f32].into(),
        vec![0.1f64].into(),
        List::F32(Vec::new()),
    ] {
        NpyWriter::new(&path).unwrap().stage(&list).unwrap().publish().unwrap();
        assert_eq!(read_list(&path).unwrap(), list);
    }
}

#[test]
fn a_list_may_be_a_row_or_a_column_but_no_table() {
    let read = |shape| with_file("keys.npy", npy(">i2", shape, &[0, 1, 0, 2, 0, 3, 1, 0]), |path| read_list(path));
    for shape in ["(4,)", "(4, 1)", "(1, 4)"] {
        assert_eq!(read(shape).unwrap(), List::I16(vec![1, 2, 3, 256]));
    }
    assert_refused(read("(2, 2)"), &["keys.npy", "(2, 2)", "ravel"]);
    assert_refused(with_file("keys.csv", "1\n", |path| read_list(path)), &[".csv", ".npy"]);
}

#[test]
fn parts_make_one_array_or_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cells.npy");
    let stage =
        |parts: &[List]| NpyWriter::new(&path).unwrap().stage_parts::<Error>(&[2, 2], parts.iter().cloned().map(Ok));
    assert_refused(stage(&[vec![1f32, 2.0].into()]), &["(2, 2)"]);
    assert_refused(stage(&[vec![1f32, 2.0].into(), vec![3u32, 4].into()]), &["(2, 2)"]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    stage(&[vec![1f32, 2.0, 3.0].into(), vec![4f32].into()]).unwrap().publish().unwrap();
    let read = read_vectors(&path).unwrap();
    assert_eq!((read.dim(), read.values()), (2, &Values::F32(vec![1.0, 2.0, 3.0, 4.0])));
}
