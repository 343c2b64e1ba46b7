use bytemuck::{Pod, cast_slice};
use proptest::prelude::*;
use warpline_io::{Ids, Values, f16, read_vectors};

use crate::{assert_refused, ids, vectors};

fn npy<T: Pod>(descr: &str, fortran: bool, shape: &str, values: &[T]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let mut values = cast_slice::<T, u8>(values).to_vec();
    if descr.starts_with('>') {
        values.chunks_mut(size_of::<T>()).for_each(<[u8]>::reverse);
    }
    [&b"\x93NUMPY\x01\x00"[..], &(header.len() as u16).to_le_bytes(), header.as_bytes(), &values].concat()
}

fn bin<T: Pod>(rows: u32, columns: u32, values: &[T]) -> Vec<u8> {
    [cast_slice::<u32, u8>(&[rows, columns]), cast_slice(values)].concat()
}

fn vecs<T: Pod>(rows: &[&[T]]) -> Vec<u8> {
    rows.iter().flat_map(|row| [&(row.len() as i32).to_le_bytes(), cast_slice::<T, u8>(row)].concat()).collect()
}

#[test]
fn every_format_gives_its_values() {
    let (floats, bytes, signed) = ([1.0f32, 2.0, 3.0, 4.0], [0u8, 1, 128, 255], [-128i8, -1, 0, 127]);
    let halves = floats.map(f16::from_f32);
    let f32s = || Values::F32(floats.into());
    for (name, file, expected) in [
        ("a.fbin", bin(2, 2, &floats), f32s()),
        ("a.F16BIN", bin(2, 2, &halves), Values::F16(halves.into())),
        ("a.u8bin", bin(2, 2, &bytes), Values::U8(bytes.into())),
        ("a.i8bin", bin(2, 2, &signed), Values::I8(signed.into())),
        ("a.ibin", bin(2, 2, &[1, 2, 3, 4]), f32s()),
        ("a.Fvecs", vecs(&[&floats[..2], &floats[2..]]), f32s()),
        ("a.bvecs", vecs(&[&bytes[..2], &bytes[2..]]), Values::U8(bytes.into())),
        ("a.ivecs", vecs(&[&[1, 2], &[3, 4]]), f32s()),
        ("a.NPY", npy("<f4", false, "(2, 2)", &floats), f32s()),
        ("a.npy", npy(">f2", false, "(2L, 2L)", &halves), Values::F16(halves.into())),
        ("a.npy", npy("|i1", false, "(2, 2)", &signed), Values::I8(signed.into())),
        ("a.npy", npy("|b1", false, "(2, 2)", &[0u8, 1, 1, 0]), Values::U8(vec![0, 1, 1, 0])),
        ("a.npy", npy(">f8", true, "(2, 2)", &[1.0f64, 3.0, 2.0, 4.0]), f32s()),
        ("a.npy", npy("<i8", false, "(2, 2)", &[1i64, 2, 3, 4]), f32s()),
        ("a.npy", npy(">u2", false, "(2, 2)", &[1u16, 2, 3, 4]), f32s()),
    ] {
        let read = vectors(name, file).unwrap();
        assert_eq!((read.rows(), read.dim(), read.into_values()), (2, 2, expected), "{name}");
    }
}

#[test]
fn large_files_are_converted_across_blocks_in_either_order() {
    let (rows, dim) = (2_001, 263);
    let by_row: Vec<i32> = (0..rows * dim).collect();
    let by_column: Vec<i32> = (0..dim).flat_map(|column| (0..rows).map(move |row| row * dim + column)).collect();
    let expected = Values::F32(by_row.iter().map(|&value| value as f32).collect());
    let shape = format!("({rows}, {dim})");
    for (name, file) in [
        ("a.npy", npy("<i4", false, &shape, &by_row)),
        ("a.npy", npy(">i4", true, &shape, &by_column)),
        ("a.ivecs", vecs(&by_row.chunks(dim as usize).collect::<Vec<_>>())),
    ] {
        assert!(vectors(name, file).unwrap().values() == &expected, "{name}");
    }
}

#[test]
fn one_dimension_is_a_row_of_vectors_and_a_column_of_ids() {
    let file = npy("<i8", false, "(3,)", &[7i64, -1, 9]);
    let (row, column) = (vectors("a.npy", &file).unwrap(), ids("a.npy", &file).unwrap());
    assert_eq!((row.rows(), row.dim()), (1, 3));
    assert_eq!((column.rows(), column.column_count(), column.values()), (3, 1, &[7, Ids::MISSING, 9][..]));
}

#[test]
fn a_header_may_give_no_rows() {
    for (name, file) in [("a.npy", npy::<f64>("<f8", true, "(0, 5)", &[])), ("a.fbin", bin::<f32>(0, 5, &[]))] {
        let read = vectors(name, file).unwrap();
        assert_eq!((read.rows(), read.dim()), (0, 5));
    }
}

#[test]
fn ground_truth_may_have_distances_after_its_ids() {
    let plain = bin(2, 1, &[3_000_000_000, u32::MAX]);
    for file in [plain.clone(), [&plain, cast_slice(&[0.5f32, 1.5])].concat()] {
        assert_eq!(ids("truth.ibin", file).unwrap().values(), [3_000_000_000, Ids::MISSING]);
    }
}

#[test]
fn bad_files_are_refused_with_their_name_row_and_cause() {
    let row = [1.0f32, 2.0];
    let huge = format!("({0}, {0})", u64::MAX);
    let cases: [(&str, Vec<u8>, &[&str]); _] = [
        ("a.fbin", vec![], &["empty"]),
        ("a.fbin", vec![1, 0, 0], &["truncated"]),
        ("a.fbin", bin(3, 2, &row), &["3 rows of 2", "truncated at row 1"]),
        ("a.fbin", bin(u32::MAX, u32::MAX, &row), &["promises 4294967295 rows"]),
        ("a.fbin", bin::<f32>(3, 0, &[]), &["0 values"]),
        ("a.u8bin", bin(1, 2, &row), &["after its last row", "extension"]),
        ("a.fvecs", vecs(&[&row, &row])[..20].into(), &["row 1", "truncated"]),
        ("a.fvecs", vecs(&[&row, &row[..1], &row]), &["row 1", "ragged"]),
        ("a.fvecs", vecs(&[&row[..], &[0.0; 5]]), &["row 1", "5 values", "ragged"]),
        ("a.fvecs", cast_slice(&[i32::MAX, 0]).into(), &["row 0", "truncated"]),
        ("a.fvecs", cast_slice(&[-4, 0]).into(), &["row 0", "-4"]),
        ("a.npy", b"1,2,3\n4,5,6\n7,8,9\n".into(), &["not a .npy"]),
        ("a.npy", b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".into(), &["truncated"]),
        ("a.npy", npy("<f4", false, &huge, &row), &["promises"]),
        ("a.npy", npy("<f4", false, "(-1, 2)", &row), &["shape"]),
        ("a.npy", npy("<f4", false, "(1, 1, 2)", &row), &["3 dimensions", "reshape"]),
        ("a.npy", npy("<c8", false, "(1, 1)", &row), &["complex"]),
        ("a.npy", npy("|O", false, "(1,)", &row), &["objects"]),
        ("a.npy", npy("<f8", true, "(2, 2)", &[0.0, 1e300, 0.0, 0.0]), &["row 1", "1e300", "too large for f32"]),
        ("a.h5", vec![1], &[".h5", ".npy"]),
    ];
    for (name, file, words) in cases {
        assert_refused(vectors(name, file), &[words, &[name]].concat());
    }
    assert_refused(read_vectors("absent.npy"), &["cannot read absent.npy"]);
    assert_refused(warpline_io::read_ids(std::env::temp_dir()), &["folder"]);
    assert_refused(ids("a.npy", npy("<f4", false, "(2,)", &row)), &["integer"]);
    assert_refused(ids("a.npy", npy("|b1", false, "(2,)", &[0u8, 1])), &["booleans", "flatnonzero"]);
    assert_refused(ids("a.ivecs", vecs(&[&[1], &[-2]])), &["row 1", "-2"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_file_is_refused_or_whole(format in 0..3usize, at: usize, byte: u8, cut in 0..3usize) {
        let values = [1.0f32; 6];
        let (name, mut file) = match format {
            0 => ("a.npy", npy("<f4", true, "(2, 3)", &values)),
            1 => ("a.fbin", bin(2, 3, &values)),
            _ => ("a.fvecs", vecs(&[&values[..3], &values[3..]])),
        };
        file.truncate(file.len() - cut);
        let at = at % file.len();
        file[at] = byte;
        match vectors(name, file) {
            Ok(read) => prop_assert!(matches!(read.values(), Values::F32(all) if all.len() == read.rows() * read.dim())),
            Err(error) => prop_assert!(error.to_string().contains(name)),
        }
    }
}
