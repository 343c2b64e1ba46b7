//! Rows that are null, not finite or repeated are refused, or passed over while the others keep their numbers.

use bytemuck::cast_slice;
use warpline_io::{Setting, Values, VectorReader, Vectors, f16, read_vectors};

use crate::shards::folder;
use crate::{assert_refused, npy, vectors, with_file};

fn skipping(name: &str, bytes: impl AsRef<[u8]>) -> Vectors {
    with_file(name, bytes, |path| VectorReader::new().skip_invalid().read(path)).unwrap()
}

#[test]
fn an_empty_or_missing_row_of_text_never_shifts_the_others() {
    for text in [
        ",\n0.5,1.5\n,\n2.5,3.5\n",
        "x,y\n,\n0.5,1.5\nNA,1\n2.5,3.5\n",
        "0 1\n \n0.5 1.5\n \n2.5 3.5\n",
        ",0,1\n0,,\n1,0.5,1.5\n2,inf,\n3,2.5,3.5\n",
        ",x,y\na,,\nb,0.5,1.5\nc,NA,NA\nd,2.5,3.5\n",
        "id,x,y\na,NA,NA\nb,0.5,1.5\nc,,\nd,2.5,3.5\n",
        "7.5;\n0.5;1.5\n#N/A;-inf\n2.5;3.5\n",
    ] {
        let error = vectors("a.csv", text).unwrap_err();
        assert!(
            error.setting() == Some(Setting::SkipInvalid) && error.to_string().contains("row 0"),
            "{text:?}: {error}"
        );
        let read = skipping("a.csv", text);
        assert_eq!((read.invalid_rows(), Vec::from_iter(read.row_numbers())), (&[0, 2][..], vec![1, 3]), "{text:?}");
        assert_eq!(read.into_values(), Values::F32(vec![0.5, 1.5, 2.5, 3.5]));
    }
    assert_refused(vectors("a.csv", "x\n0.5\n\"\"\n1.5\n"), &["row 1 (line 3)", "empty"]);
}

#[test]
fn empty_rows_at_the_end_count_only_before_another_shard() {
    let (plain, padded) = (&b"0.5,1\n"[..], &b"2.5,1\n,\n"[..]);
    assert_eq!(read_vectors(folder(&[("a.csv", plain), ("b.csv", padded)]).path()).unwrap().rows(), 2);
    let set = folder(&[("a.csv", padded), ("b.csv", plain)]);
    assert_refused(read_vectors(set.path()), &["a.csv, row 1", "empty"]);
    assert_eq!(Vec::from_iter(VectorReader::new().skip_invalid().read(set.path()).unwrap().row_numbers()), [0, 2]);
}

#[test]
fn values_that_are_not_finite_are_passed_over_in_any_type() {
    let values = [f64::NAN, 1.0, f64::INFINITY, 2.0, f64::NEG_INFINITY];
    let halves = skipping("a.npy", npy("<f2", "(5, 1)", cast_slice(&values.map(f16::from_f64))));
    assert_eq!(halves.into_values(), Values::F16(vec![f16::ONE, f16::from_f32(2.0)]));
    let mut read = skipping("a.npy", npy("<f8", "(5, 1)", cast_slice(&values)));
    assert_eq!(read.values(), &Values::F32(vec![1.0, 2.0]));
    assert_eq!(read.fill_invalid_rows(), [0, 2, 4]);
    assert_eq!((read.rows(), read.values()), (5, &Values::F32(vec![1.0, 1.0, 2.0, 2.0, 2.0])));
}

#[test]
fn other_faults_are_still_refused() {
    for (text, cause) in [("nan,1\n,\n", "every row"), ("0.5,1\n2\n", "one length"), ("0.5,1\n2,oops\n", "oops")] {
        assert_refused(with_file("a.csv", text, |path| VectorReader::new().skip_invalid().read(path)), &[cause]);
    }
}
