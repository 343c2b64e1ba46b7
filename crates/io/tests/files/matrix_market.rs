use std::fs;

use warpline_io::{Field, Layout, Reals, Result, SparseMatrix, SparseWriter, Symmetry, read_sparse};

use crate::{assert_refused, dense, with_file};

fn read(text: impl AsRef<[u8]>) -> Result<SparseMatrix> {
    with_file("a.MTX", text, |path| read_sparse(path))
}

fn read_as(form: &str, body: &str) -> Result<SparseMatrix> {
    read(format!("%%MatrixMarket matrix {form}\n{body}"))
}

#[test]
fn every_form_gives_its_values() {
    for (form, body, cells) in [
        ("coordinate real general", "2 2 3\n2 1 .5\n1 2 -1e1\n2 1 1D0\n", [[0.0, -10.0], [1.5, 0.0]]),
        ("coordinate integer symmetric", "2 2 2\n1 1 7\n2 1 3\n", [[7.0, 3.0], [3.0, 0.0]]),
        ("coordinate real hermitian", "2 2 1\n1 2 3\n", [[0.0, 3.0], [3.0, 0.0]]),
        ("coordinate real skew-symmetric", "2 2 1\n2 1 3\n", [[0.0, -3.0], [3.0, 0.0]]),
        ("coordinate pattern general", "2 2 1\n2 1", [[0.0, 0.0], [1.0, 0.0]]),
        ("coordinate real general", "2 2 0\n", [[0.0; 2]; 2]),
        ("array real general", "2 2\n1\n2\n0\n4\n", [[1.0, 0.0], [2.0, 4.0]]),
        ("array integer symmetric", "2 2\n1\n2\n3\n", [[1.0, 2.0], [2.0, 3.0]]),
        ("array real skew-symmetric", "2 2\n2\n", [[0.0, -2.0], [2.0, 0.0]]),
    ] {
        assert_eq!(dense(&read_as(form, body).unwrap()), cells, "{form}");
    }
}

#[test]
fn a_row_keeps_its_order_its_duplicates_and_its_stored_zeros() {
    let matrix = read_as("coordinate real general", "3 4 3\n2 4 1\n2 1 0\n2 4 2\n").unwrap();
    assert_eq!(matrix, SparseMatrix::new(vec![0, 0, 3, 3], vec![3, 0, 3], Reals::F64(vec![1.0, 0.0, 2.0]), 4).unwrap());
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "%%MatrixMarket matrix coordinate real general\n% note\n2 3 2\n1 3 0.25\n2 1 -4\n";
    let separated = ["\t", "   ", ",", ";"].map(|separator| clean.replace(' ', separator));
    let ended = ["\r\n", "\r", "\n\n", " \n ", "\n%\n"].map(|end| clean.replace('\n', end));
    let changed =
        [clean.to_uppercase(), format!("\u{feff}{clean}"), format!("Stiffness\n\n{clean}"), clean[1..].into()];
    for text in separated.iter().chain(&ended).chain(&changed) {
        assert_eq!(read(text).unwrap(), read(clean).unwrap(), "{text:?}");
    }
    let latin_comment = [clean.as_bytes(), b"% caf\xe9\n"].concat();
    assert_eq!(read(latin_comment).unwrap(), read(clean).unwrap());
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_cause() {
    let real = "coordinate real general";
    for (form, body, words) in [
        ("coordinate complex general", "1 1 1\n1 1 1 0\n", &["line 1", "complex"][..]),
        ("coordinate real", "", &["line 1", "four words"]),
        ("coordinate real upper", "", &["line 1", "upper"]),
        ("array pattern general", "", &["line 1", "pattern"]),
        (real, "% only a comment\n", &["line 2", "truncated"]),
        (real, "2 2\n", &["line 2", "three whole numbers"]),
        (real, "5000000000 1 0\n", &["line 2", "limit"]),
        (real, "2 2 9000000000000\n1 1 1\n", &["line 3", "after 1 entries", "9000000000000"]),
        (real, "2 2 1\n1 1 1\n\r\n2 2 1\n", &["line 5", "too many"]),
        (real, "2 2 1\n0 1 1\n", &["line 3", "row is 0", "from 1 to 2"]),
        (real, "2 2 1\n1 3 1\n", &["line 3", "column is 3"]),
        (real, "2 2 1\n1 1\n", &["line 3", "2 numbers"]),
        (real, "2 2 1\n1 1 0,5\n", &["line 3", "point"]),
        (real, "2 2 1\n1 1 one\n", &["line 3", "one is not a number"]),
        ("coordinate integer general", "2 2 1\n1 1 0.5\n", &["line 3", "whole"]),
        ("coordinate pattern general", "2 2 1\n1 1 5\n", &["line 3", "a row and a column"]),
        ("coordinate real symmetric", "2 3 0\n", &["line 2", "2 x 3", "square"]),
        ("array real general", "4000000000 18000000000000000000\n1\n", &["line 3", "truncated"]),
    ] {
        assert_refused(read_as(form, body), &[&["a.MTX"], words].concat());
    }
    assert_refused(read("2 2 1\n1 1 1\n"), &["line 1", "banner"]);
    assert_refused(with_file("a.txt", "1", |path| read_sparse(path)), &[".txt", ".mtx.gz"]);
}

#[test]
fn every_form_that_is_written_reads_back() {
    let folder = tempfile::tempdir().unwrap();
    let mirrored = |sign: f64| {
        SparseMatrix::new(vec![0, 2, 3, 4], vec![2, 1, 0, 0], Reals::F64(vec![3.0, 2.0, sign * 2.0, sign * 3.0]), 3)
    };
    for name in ["a.mtx", "a.mtx.gz"] {
        let path = folder.path().join(name);
        for (symmetry, sign) in [(Symmetry::General, 5.0), (Symmetry::Symmetric, 1.0), (Symmetry::SkewSymmetric, -1.0)]
        {
            for (layout, field) in
                [Layout::Coo, Layout::Array].into_iter().flat_map(|to| [(to, Field::Real), (to, Field::Integer)])
            {
                let (matrix, writer) = (mirrored(sign).unwrap(), SparseWriter::new(&path).unwrap());
                writer.layout(layout).field(field).symmetry(symmetry).stage(&matrix).unwrap().publish().unwrap();
                assert_eq!(dense(&read_sparse(&path).unwrap()), dense(&matrix), "{layout:?} {field:?} {symmetry:?}");
            }
        }
    }
    let packed = fs::read(folder.path().join("a.mtx.gz")).unwrap();
    assert_refused(with_file("a.mtx.gz", &packed[..packed.len() - 3], |path| read_sparse(path)), &["a.mtx.gz"]);
}

#[test]
fn values_are_written_with_all_their_digits_or_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.mtx");
    let matrix =
        SparseMatrix::new(vec![0, 2, 3], vec![0, 1, 1], Reals::F64(vec![0.1 + 0.2, 5e-324, f64::INFINITY]), 2).unwrap();
    let writer = || SparseWriter::new(&path).unwrap();
    writer().stage(&matrix).unwrap().publish().unwrap();
    assert_eq!(read_sparse(&path).unwrap(), matrix);
    assert_refused(writer().field(Field::Integer).stage(&matrix), &["0.30000000000000004", "whole"]);
    assert_refused(writer().symmetry(Symmetry::Symmetric).stage(&matrix), &["row 0, column 1", "general"]);
    assert_refused(writer().layout(Layout::Csc).stage(&matrix), &[".npz"]);
    writer().field(Field::Pattern).stage(&matrix).unwrap().publish().unwrap();
    assert_eq!(
        fs::read_to_string(&path).unwrap(),
        "%%MatrixMarket matrix coordinate pattern general\n2 2 3\n1 1\n1 2\n2 2\n"
    );
}
