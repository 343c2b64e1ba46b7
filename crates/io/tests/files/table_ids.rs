//! Tables as lists of ids, and tables with rows or columns to pass over.

use std::sync::Arc;

use arrow_array::types::{Float64Type, Int8Type, Int32Type};
use arrow_array::{ArrayRef, BooleanArray, DictionaryArray, FixedSizeBinaryArray, Int64Array, ListArray};
use arrow_array::{ListViewArray, StringArray, StringViewArray};
use warpline_io::{IdReader, Result, RowIds, Setting, Values, VectorReader, read_vectors};

use crate::shards::folder;
use crate::tables::{files, lists, read_each, table};
use crate::{assert_refused, npy, vectors, with_file};

fn ids_of_each(reader: &IdReader, columns: &[(&str, ArrayRef)]) -> [Result<RowIds>; 3] {
    files(&table(columns)).map(|(name, bytes)| with_file(name, bytes, |path| Ok(reader.read(path)?.0)))
}

fn integers(ids: &[Option<i64>]) -> ArrayRef {
    Arc::new(Int64Array::from(ids.to_vec()))
}

#[test]
fn a_list_is_the_only_column_or_the_one_picked() {
    let (ids, other) = (integers(&[Some(5), Some(0), Some(-9)]), integers(&[Some(1), None, Some(3)]));
    let (reader, vectors) = (IdReader::new(), lists(&[&[1.0], &[2.0], &[3.0]]));
    let both = [("score", other.clone()), ("id", ids.clone())];
    for (reader, columns) in [
        (&reader, &[("id", ids.clone()), ("__index_level_0__", other), ("v", vectors)][..]),
        (&reader.clone().column("id"), &both),
        (&reader.clone().column("2"), &both),
    ] {
        ids_of_each(reader, columns)
            .into_iter()
            .for_each(|read| assert_eq!(read.unwrap(), RowIds::Integers(vec![5, 0, -9])));
    }
    ids_of_each(&reader, &both)
        .into_iter()
        .for_each(|read| assert_eq!(read.unwrap_err().setting(), Some(Setting::Column)));
    ids_of_each(&reader, &both[..1]).into_iter().for_each(|read| assert_refused(read, &["row 1", "null"]));
    let mask = [("drop", Arc::new(BooleanArray::from(vec![true])) as ArrayRef)];
    ids_of_each(&reader, &mask).into_iter().for_each(|read| assert_refused(read, &["flatnonzero"]));

    let [(_, parquet), (_, arrow), _] = files(&table(&both[1..]));
    let set = folder(&[("1.parquet", &parquet), ("2.arrow", &arrow), ("_SUCCESS", b"")]);
    assert_eq!(reader.read(set.path()).unwrap().0, RowIds::Integers([5, 0, -9].repeat(2)));
}

#[test]
fn uuids_are_text_ids() {
    let bytes = 0x0123e456_7e89_12d3_a456_426614174abc_u128.to_be_bytes();
    let uuids = Arc::new(FixedSizeBinaryArray::try_from_iter([bytes].into_iter()).unwrap());
    let (columns, expected) =
        ([("id", uuids as ArrayRef), ("v", lists(&[&[1.0]]))], "0123e456-7e89-12d3-a456-426614174abc");
    for read in read_each(&VectorReader::new().id_column("id"), &columns) {
        assert_eq!(*read.unwrap().ids().unwrap().texts(), [expected]);
    }
    ids_of_each(&IdReader::new(), &columns).into_iter().for_each(|read| assert_eq!(*read.unwrap().texts(), [expected]));
}

#[test]
fn null_and_repeated_rows_are_passed_over_and_the_first_valid_holder_keeps_an_id() {
    let rows = [None, Some(vec![]), None, Some(vec![Some(0.1)]), Some(vec![None]), Some(vec![Some(f64::NAN)])];
    let rows = rows.into_iter().chain([0.2, 0.3, 0.4, 0.5].map(|value| Some(vec![Some(value)])));
    let ids = integers(&[0, 1, 2, 3, 4, 5, 5, 3, -1, 0].map(|id| Some(id).filter(|&id| id >= 0)));
    let columns = [("v", Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(rows)) as ArrayRef), ("id", ids)];
    let [(_, parquet), (_, arrow), _] = files(&table(&columns));
    let set = folder(&[("1.parquet", &parquet), ("2.arrow", &arrow)]);
    for reader in [VectorReader::new().skip_invalid(), VectorReader::new().id_column("id").skip_invalid()] {
        crate::streams::assert_streams_as_read(&reader, set.path());
    }
    for read in read_each(&VectorReader::new().id_column("id").skip_invalid(), &columns) {
        let read = read.unwrap();
        assert_eq!(
            (read.values(), read.ids()),
            (&Values::F32(vec![0.1, 0.2, 0.5]), Some(&RowIds::Integers(vec![3, 5, 0])))
        );
        assert_eq!(Vec::from_iter(read.row_numbers()), [3, 6, 9]);
    }
}

#[test]
fn arrow_columns_of_any_other_type_are_stepped_over() {
    let items = ListArray::from_iter_primitive::<Int32Type, _, _>([Some([Some(1)]), Some([Some(2)])]);
    let (item, _, values, _) = items.into_parts();
    let table = table(&[
        ("views", Arc::new(ListViewArray::new(item, vec![0, 1].into(), vec![1, 1].into(), values, None))),
        ("wide", integers(&[Some(1), Some(2)])),
        ("text", Arc::new(StringViewArray::from(vec!["longer than twelve bytes"; 2]))),
        ("kind", Arc::new(DictionaryArray::<Int8Type>::from_iter(["a", "b"]))),
        ("v", lists(&[&[1.5], &[2.5]])),
    ]);
    let mut writer = arrow_ipc::writer::StreamWriter::try_new(Vec::new(), &table.schema()).unwrap();
    writer.write(&table).unwrap();
    let mut bytes = writer.into_inner().unwrap();
    assert_eq!(vectors("a.arrow", &bytes).unwrap().into_values(), Values::F32(vec![1.5, 2.5]));

    // Polars writes integers of 128 bits, which Arrow's own writer cannot.
    let schema = arrow_ipc::root_as_message(&bytes[8..]).unwrap().header_as_schema().unwrap();
    let integer = schema.fields().unwrap().get(1).type_as_int().unwrap()._tab;
    let at = 8 + integer.loc() + usize::from(integer.vtable().get(arrow_ipc::Int::VT_BITWIDTH));
    assert_eq!(std::mem::replace(&mut bytes[at], 128), 64);
    assert_eq!(vectors("a.arrow", &bytes).unwrap().into_values(), Values::F32(vec![1.5, 2.5]));
}

#[test]
fn tables_without_vectors_are_no_shards_beside_arrays() {
    let [(_, names), ..] = files(&table(&[("name", Arc::new(StringArray::from(vec!["cat"])))]));
    let set = folder(&[("emb/0.npy", &npy("|u1", "(1, 2)", &[1, 2])), ("meta/0.parquet", &names)]);
    let read = read_vectors(set.path()).unwrap();
    assert_eq!(
        (read.values(), read.ignored_files()),
        (&Values::U8(vec![1, 2]), &[set.path().join("meta/0.parquet")][..])
    );
}

#[test]
fn an_index_that_could_hold_the_ids_needs_a_choice() {
    let (reader, values) = (IdReader::new(), integers(&[Some(100), Some(200)]));
    let beside = |index: [i64; 2]| [("n", values.clone()), ("__index_level_0__", integers(&index.map(Some)))];
    for read in ids_of_each(&reader, &beside([5, 7])) {
        assert_eq!(read.unwrap_err().setting(), Some(Setting::Column));
    }
    for (reader, index, ids) in [(&reader, [0, 1], [100, 200]), (&reader.clone().column("2"), [5, 7], [5, 7])] {
        for read in ids_of_each(reader, &beside(index)) {
            assert_eq!(read.unwrap(), RowIds::Integers(ids.into()));
        }
    }
}

#[test]
fn so_does_a_range_that_only_the_metadata_holds() {
    for (start, setting) in [(0, None), (5, Some(Setting::Column))] {
        let json = format!(r#"{{"index_columns": [{{"kind": "range", "start": {start}, "step": 1}}]}}"#);
        let rows = table(&[("n", integers(&[Some(100)]))]);
        let properties = parquet::file::properties::WriterProperties::builder()
            .set_key_value_metadata(Some(vec![parquet::file::metadata::KeyValue::new("pandas".into(), json.clone())]));
        let mut parquet =
            parquet::arrow::ArrowWriter::try_new(Vec::new(), rows.schema(), Some(properties.build())).unwrap();
        parquet.write(&rows).unwrap();
        let metadata = std::collections::HashMap::from([("pandas".to_owned(), json)]);
        let schema = rows.schema().as_ref().clone().with_metadata(metadata);
        let [_, arrow, _] = files(&rows.with_schema(schema.into()).unwrap());
        for (name, bytes) in [("a.parquet", parquet.into_inner().unwrap()), arrow] {
            let read = with_file(name, bytes, |path| IdReader::new().read(path));
            assert_eq!(read.err().and_then(|error| error.setting()), setting, "{name}");
        }
    }
}
