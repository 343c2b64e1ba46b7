//! A list of ids gives those that were meant, or a refusal.

use bytemuck::cast_slice;
use warpline_io::{IdReader, IdsWriter, Result, RowIds, Setting};

use crate::{assert_refused, npy, with_file};

const KNOWN: [&str; 14] = [
    "word",
    "animal",
    "cat",
    "dog",
    "0",
    "1",
    "d1",
    " pad ",
    "pad",
    "a\"b",
    "a,b",
    "\"Weird\" Al",
    "\"open",
    "two\nlines",
];

fn is_known(id: &str) -> bool {
    KNOWN.contains(&id)
}

fn read(reader: &IdReader, name: &str, bytes: impl AsRef<[u8]>) -> Result<Vec<String>> {
    with_file(name, bytes, |path| Ok(reader.read(path)?.0.texts().into()))
}

#[track_caller]
fn assert_lists(reader: &IdReader, name: &str, text: &str, expected: &[&str]) {
    assert_eq!(read(reader, name, text).unwrap_or_else(|error| panic!("{text:?}: {error}")), expected, "{text:?}");
}

#[track_caller]
fn assert_needs(reader: &IdReader, name: &str, text: &str, setting: Setting) {
    assert_eq!(read(reader, name, text).expect_err(text).setting(), Some(setting), "{text:?}");
}

#[test]
fn integers_read_the_same_however_they_were_saved() {
    for text in [
        "5\n0\n9\n",
        "\u{feff} 5\r\n\r\n0 \r\n+9",
        "5,\r0,\r9,\r,\r",
        "id\n5\n\"\"\n0\n9\n",
        "Rows to drop, March\n\nid\n5\n0\n9\n",
        ",0\n0,5\n1,0\n2,9\n",
        ";id\n17;5\n3;0\n4;9\n",
        ",Unnamed: 0,id\n0,0,5\n1,1,0\n2,2,9\n",
        "# ids\n5.000000000000000000e+00\n0.000000000000000000e+00\n9.0\n",
    ] {
        for name in ["a.csv", "a.TXT", "ids"] {
            assert_lists(&IdReader::new().integers(), name, text, &["5", "0", "9"]);
        }
    }
    for text in ["", "\n", "id\n", ",0\n"] {
        assert_lists(&IdReader::new().integers(), "a.csv", text, &[]);
    }
}

#[test]
fn a_first_0_needs_a_setting_or_a_count() {
    for reader in [IdReader::new(), IdReader::new().integers(), IdReader::new().texts(&is_known)] {
        for (text, rest) in [("0\n5\n7\n9\n", &["5", "7", "9"][..]), ("0\n", &[])] {
            let all = [&["0"], rest].concat();
            assert_needs(&reader, "a.txt", text, Setting::Header);
            assert_lists(&reader.clone().header(true), "a.csv", text, rest);
            assert_lists(&reader.clone().header(false), "a.csv", text, &all);
            assert_lists(&reader.clone().for_rows(rest.len()), "a.csv", text, rest);
            assert_lists(&reader.clone().for_rows(all.len()), "a.csv", text, &all);
        }
    }
    assert_lists(&IdReader::new().header(true), "a.csv", "3\n5\n", &["5"]);
}

#[test]
fn several_columns_need_a_choice() {
    let integers = IdReader::new().integers();
    for text in ["17,5\n", "17 5\n", "17\t5\n18\t6\n", "17,5,2\n"] {
        assert_needs(&integers, "a.csv", text, Setting::ColumnOrAll);
    }
    assert_lists(&integers.clone().column("2"), "a.csv", "17,5\n", &["5"]);
    assert_lists(&integers.clone().column("id"), "a.csv", "title,id,score\n\"A, b\",5,0.5\nc d,7,1\n", &["5", "7"]);
    assert_lists(&integers.clone().column("id"), "a.csv", "ID;score\n5;0,5\n7;1,5\n", &["5", "7"]);
    assert_lists(&integers.clone().column("all"), "a.txt", "17\t5\n3\t-1\n", &["17", "5", "3", "-1"]);
    assert_needs(&integers.clone().column("2"), "a.csv", "doc,0\n17,5\n", Setting::Header);
    assert_needs(&integers.clone().column("all"), "a.csv", "0,1\n17,5\n", Setting::Header);
    assert_refused(read(&integers.clone().column("key"), "a.csv", "id\n5\n"), &["no column \"key\"", "\"id\""]);

    assert_needs(&integers.clone().column("id"), "a.csv", "id\n0,5\n1,7\n", Setting::Column);
    assert_refused(read(&integers, "a.csv", ",0\n0,5\n,0\n1,7\n"), &["line 3", "repeated"]);

    let table = npy("<i8", "(2, 2)", cast_slice(&[7i64, 8, 9, 10]));
    assert_eq!(read(&integers, "a.npy", &table).unwrap_err().setting(), Some(Setting::ColumnOrAll));
    assert_eq!(read(&integers.column("2"), "a.npy", &table).unwrap(), ["8", "10"]);
}

#[test]
fn a_mask_is_refused() {
    for reader in [IdReader::new().integers(), IdReader::new().texts(&is_known)] {
        for text in ["0\n1\n1\n0\n", "keep\n1\n0\n0\n", "True\nFalse\nTrue\n", ",0\n0,1\n1,0\n2,1\n"] {
            assert_refused(read(&reader, "a.csv", text), &["flatnonzero"]);
        }
        for descr in ["|b1", "|u1"] {
            assert_refused(read(&reader, "a.npy", npy(descr, "(3,)", &[1, 0, 1])), &["flatnonzero"]);
        }
        assert_lists(&reader, "a.txt", "1\n0\n", &["1", "0"]);
    }
}

#[test]
fn an_id_that_may_have_lost_digits_is_refused() {
    for reader in [IdReader::new(), IdReader::new().integers()] {
        for id in ["1.23457E+11", "1E+11", "1.2346e+05", "9007199254740993.0"] {
            assert_refused(read(&reader, "a.csv", format!("7\n{id}\n")), &["row 1 (line 2)", id, "last digits"]);
        }
        assert_refused(read(&reader, "a.csv", "id\n7\n1.5\n"), &["1.5"]);
        assert_lists(&reader, "a.csv", "1.23457E+05\n", &["123457"]);
    }
}

#[test]
fn a_header_that_is_also_a_text_id_needs_a_setting() {
    let texts = IdReader::new().texts(&is_known);
    for (name, header) in [("a.csv", "word"), ("a.txt", "word"), ("a.csv", "animal"), ("a.csv", "Old words\nword")] {
        let text = format!("{header}\ncat\ndog\n");
        assert_needs(&texts, name, &text, Setting::Header);
        assert_lists(&texts.clone().header(true), name, &text, &["cat", "dog"]);
    }
    for (name, text) in [
        ("a.txt", "cat\ndog\n"),
        ("a.csv", "\"cat\"\n\"dog\"\n"),
        ("a.csv", "doc_id\ncat\ndog\n"),
        ("a.csv", ",word\n0,cat\n1,dog\n"),
        ("a.txt", ",word\n0,cat\n1,dog\n"),
        ("a.csv", ";word\n0;cat\n1;dog\n"),
    ] {
        assert_lists(&texts, name, text, &["cat", "dog"]);
    }
    assert_needs(&texts, "a.csv", "word,count\ncat,1\n", Setting::Column);
    assert_lists(&texts.column("word"), "a.csv", "word,count\ncat,1\n", &["cat"]);
}

#[test]
fn a_line_counts_as_it_stands_unless_only_its_bare_form_is_an_id() {
    let (texts, lines) =
        (IdReader::new().texts(&is_known), "d1 \n pad \nnew \n\"d1 \"\na\"b\n\"Weird\" Al\n\"open\na,b\n");
    for name in ["a.txt", "a.csv"] {
        let expected = ["d1", " pad ", "new ", "d1 ", "a\"b", "\"Weird\" Al", "\"open", "a,b"];
        assert_lists(&texts, name, lines, &expected);
    }
}

#[test]
fn written_ids_read_back() {
    let folder = tempfile::tempdir().unwrap();
    let ids = Vec::from_iter(KNOWN[2..].iter().copied().map(Some).chain([None, None]));
    for (name, columns) in ["a.txt", "a.tsv", "a.csv"].into_iter().flat_map(|name| [(name, 1), (name, 2)]) {
        let path = folder.path().join(name);
        IdsWriter::new(&path).unwrap().stage_texts(&ids, columns).unwrap().publish().unwrap();
        let reader = IdReader::new().texts(&is_known);
        let reader = if columns > 1 { reader.column("all") } else { reader };
        assert_eq!(*reader.read(&path).unwrap().0.texts(), KNOWN[2..], "{name}, {columns}");
    }
}

#[test]
fn labels_are_integers_only_if_all_are_written_as_such() {
    let read = |text| with_file("a.csv", text, |path| IdReader::new().for_rows(2).read(path).map(|read| read.0));
    assert_eq!(read("id\n7\n-8\n").unwrap(), RowIds::Integers(vec![7, -8]));
    for (text, ids) in [
        ("7\nd8\n", ["7", "d8"]),
        ("007\n008\n", ["007", "008"]),
        ("0\nNew York\nParis\n", ["New York", "Paris"]),
        (",name\n0,cat\n1,dog\n", ["cat", "dog"]),
    ] {
        assert_eq!(read(text).unwrap(), RowIds::Texts(ids.map(String::from).into()));
    }
    assert_refused(read("0\n\"\"\n8\n"), &["line 2", "empty"]);
    assert_refused(read("7\nNaN\n"), &["NaN"]);
}

#[test]
fn arrays_of_strings_are_ids_and_other_types_get_advice_for_ids() {
    let (reader, letters) = (IdReader::new(), ['a', 'ż', '7', '\0'].map(u32::from));
    assert_eq!(read(&reader, "a.npy", npy("<U2", "(2,)", cast_slice(&letters))).unwrap(), ["aż", "7"]);
    assert_eq!(read(&reader.clone().integers(), "a.npy", npy("|S2", "(2,)", b"127\0")).unwrap(), ["12", "7"]);
    assert_eq!(read(&reader, "a.npy", npy("<f8", "(0,)", &[])).unwrap(), [""; 0]);
    assert_refused(read(&reader, "a.npy", npy("<U2", "(3,)", cast_slice(&letters))), &["truncated"]);
    assert_refused(read(&reader, "a.npy", npy("|O", "(1,)", &[0])), &["objects", ".astype(str)"]);
    assert_refused(read(&reader, "a.npy", npy("<f4", "(1,)", &[0; 4])), &["floats", "int64"]);
}

#[test]
fn an_index_that_could_hold_the_ids_needs_a_choice() {
    let late = String::from_iter((0..100).chain([250]).map(|row| format!("{row},7\n")));
    for reader in [IdReader::new(), IdReader::new().integers(), IdReader::new().texts(&is_known)] {
        for header in [",n", "index,n", ",0"] {
            let text = format!("{header}\n5,100\n7,200\n");
            assert_needs(&reader, "a.csv", &text, Setting::Column);
            assert_needs(&reader, "a.csv", &format!("{header}\n{late}"), Setting::Column);
            assert_lists(&reader.clone().column("1"), "a.csv", &text, &["5", "7"]);
            assert_lists(&reader.clone().column("2"), "a.csv", &text, &["100", "200"]);
        }
        for text in [",doc_id\n8,5\n3,7\n", ",n\n0,5\n1,7\n,\n", ",0\n5,5\n7,7\n", "\"\",\"x\"\n\"1\",5\n\"2\",7\n"] {
            assert_lists(&reader, "a.csv", text, &["5", "7"]);
        }
    }
}

#[test]
fn numbered_columns_could_be_a_header_whichever_is_picked() {
    let second = IdReader::new().integers().column("2");
    assert_needs(&second, "a.csv", "0,1\na,70\nb,90\n", Setting::Header);
    assert_needs(&second.clone().column("3"), "a.csv", "doc,0,1\na,6,70\n", Setting::Header);
    assert_lists(&second.clone().header(true), "a.csv", "0,1\na,70\nb,90\n", &["70", "90"]);
    assert_lists(&second.clone().for_rows(2), "a.csv", "0,1\na,70\nb,90\n", &["70", "90"]);
    assert_lists(&second, "a.csv", "4,1\n5,70\n", &["1", "70"]);
}

#[test]
fn columns_with_names_are_never_all_ids() {
    for reader in [IdReader::new().integers(), IdReader::new().texts(&is_known)] {
        for text in ["query,rank,id,distance\n3,0,17,0\n4,1,18,2\n", "id\tgroup\n3\t3\n"] {
            assert_needs(&reader, "a.csv", text, Setting::Column);
            assert_needs(&reader.clone().column("all"), "a.csv", text, Setting::Column);
        }
        assert_lists(&reader.column("all"), "a.csv", ",0,1\n0,50,70\n", &["50", "70"]);
    }
    let hits = IdReader::new().texts(&is_known).column("all");
    assert_lists(&hits, "a.txt", "d7\tword\t\" pad \"\n", &["d7", "word", " pad "]);
    assert_lists(&hits.header(false), "a.txt", "id\tcat\n", &["id", "cat"]);
}

#[test]
fn a_blank_line_between_labels_is_refused() {
    let labels = IdReader::new().for_rows(3);
    for text in ["doc_id\nd1\n\nd3\n", "animal\r\ncat\r\n \r\ndog\r\n", "0\r5\r\r7\r"] {
        assert_refused(read(&labels, "a.txt", text), &["line 4", "blank"]);
    }
    for text in ["id\n\na\nb\nc\n\n\n", "a\r\r\nb\r\r\nc\r\r\n"] {
        assert_lists(&labels, "a.txt", text, &["a", "b", "c"]);
    }
}

#[test]
fn quoted_numbers_are_text_labels() {
    let read = |text| with_file("a.csv", text, |path| IdReader::new().for_rows(2).read(path).map(|read| read.0));
    for (text, ids) in [("\"10\"\n\"20\"\n", ["10", "20"]), ("0\n\"2301.00001\"\n\"1e5\"\n", ["2301.00001", "1e5"])] {
        assert_eq!(read(text).unwrap(), RowIds::Texts(ids.map(String::from).into()));
    }
    for text in ["\"0\"\n1\n2\n", "\"\",\"x\"\n\"1\",1\n\"2\",2\n"] {
        assert_eq!(read(text).unwrap(), RowIds::Integers(vec![1, 2]));
    }
    assert_refused(read("2301.00001\n2301.00002\n"), &["double quotes"]);
    assert_refused(read("id\na\n\"\"\nb\n"), &["line 3", "empty"]);
}

#[test]
fn a_line_that_is_an_id_with_and_without_its_quotes_is_refused() {
    let texts = IdReader::new().texts(&|id| ["Heroes", "\"Heroes\""].contains(&id));
    assert_refused(read(&texts, "a.txt", "\"Heroes\"\n"), &["line 1", "\"\"\"Heroes\"\"\"", ".csv"]);
    assert_lists(&texts, "a.txt", "Heroes\n\"\"\"Heroes\"\"\"\n", &["Heroes", "\"Heroes\""]);
    assert_lists(&texts, "a.csv", "\"Heroes\"\n\"\"\"Heroes\"\"\"\n", &["Heroes", "\"Heroes\""]);
}

#[test]
fn an_empty_id_is_told_from_a_missing_hit() {
    let hits = IdReader::new().texts(&|id| ["", "a"].contains(&id)).column("all");
    assert_lists(&hits, "a.tsv", "\"\"\ta\t\na\t\"\"\t\n", &["", "a", "a", ""]);
    assert_lists(&hits, "a.csv", "\"\"\n", &[""]);
}
