//! Lists of ids, and vectors with doubtful layouts or invalid rows.

use warpline_io::{List, NpyWriter, bf16, read_list};

use crate::sandbox::Sandbox;

/// `a.index` holds `base.csv`.
fn with_index(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("one.csv", "2,0\n");
    sandbox.write("words.txt", "cat\nword\na\"b\nd1\ndog\n");
    sandbox.succeed(&format!("build base.csv -o a.index {options}"));
    sandbox
}

/// The ids of all the rows, sorted and joined by spaces.
fn ids(sandbox: &Sandbox, args: &str) -> String {
    let lines = sandbox.succeed(&format!("search {args} one.csv -k 100")).stdout;
    let mut ids = Vec::from_iter(lines.lines().skip(1).map(|line| line.split('\t').nth(2).unwrap()));
    ids.sort();
    ids.join(" ")
}

#[test]
fn delete_removes_only_what_was_listed() {
    let sandbox = with_index("");
    for (list, words) in [
        ("0\n2\n4\n", &["\"0\"", "--header", "--no-header"][..]),
        ("0\n", &["--header"]),
        ("1,2\n", &["--list-column"]),
        ("0\n1\n1\n0\n0\n", &["mask"]),
        ("1.23457E+11\n", &["last digits"]),
    ] {
        sandbox.write("list.csv", list);
        sandbox.fail("delete a.index list.csv", words);
    }
    for (list, options, left) in
        [("0\n4\n", "--header", "0 1 2 3"), ("1,2\n", "--list-column 2", "0 1 3"), ("0\n3\n", "--no-header", "1")]
    {
        sandbox.write("list.csv", list);
        sandbox.succeed(&format!("delete a.index list.csv {options}"));
        assert_eq!(ids(&sandbox, "a.index"), left);
    }
    sandbox.fail("delete a.index list.csv --header --no-header", &["disagree"]);
}

#[test]
fn an_answer_about_one_text_file_takes_no_row_from_another() {
    let sandbox = with_index("");
    sandbox.write("allow.csv", "0\n2\n");
    sandbox.fail("search base.csv one.csv --allow allow.csv", &["--header=allow.csv"]);
    for (options, found) in [("--header", "2"), ("--header=allow.csv", "2"), ("--no-header", "0 2")] {
        assert_eq!(ids(&sandbox, &format!("base.csv --allow allow.csv {options}")), found);
    }
    assert_eq!(ids(&sandbox, "base.csv --header=base.csv"), "0 1 2 3");

    sandbox.write("indexed.csv", "0,0.5,1.5\n1,2.5,3.5\n");
    sandbox.fail("search indexed.csv one.csv", &["column 1", "--index-columns 1", "--index-columns 0"]);
    assert_eq!(ids(&sandbox, "indexed.csv --index-columns 1"), "0 1");
}

#[test]
fn the_count_of_vectors_tells_a_header_from_a_label() {
    let sandbox = with_index("");
    for (labels, expected) in
        [("0\n5\n6\n7\n8\n9\n", "5 6 7 8 9"), ("0\n5\n6\n7\n8\n", "0 5 6 7 8"), ("word\na\nb\nc\nd\ne\n", "a b c d e")]
    {
        sandbox.write("labels.csv", labels);
        sandbox.succeed("build base.csv -o a.index --labels labels.csv");
        assert_eq!(ids(&sandbox, "a.index"), expected);
    }
}

#[test]
fn text_ids_are_read_alike_by_every_command() {
    let sandbox = with_index("--labels words.txt");
    sandbox.write("list.csv", "word\ndog\n");
    sandbox.fail("delete a.index list.csv", &["\"word\"", "--header"]);
    sandbox.succeed("delete a.index list.csv --header");

    sandbox.write("padded.txt", "d1 \n");
    assert_eq!(sandbox.succeed("add a.index one.csv --labels padded.txt --json").summary()["replaced"], 1);
    sandbox.succeed("delete a.index padded.txt");

    sandbox.write("near.csv", "3,4\n");
    sandbox.succeed("search a.index near.csv -k 1 -o hits.txt");
    sandbox.succeed("delete a.index hits.txt");
    assert_eq!(ids(&sandbox, "a.index"), "cat word");
}

#[test]
fn rows_keep_their_numbers_and_labels_when_invalid_ones_are_skipped() {
    let sandbox = with_index("");
    sandbox.write("gaps.csv", ",\n0.5,1\nnan,1\n2.5,1\n3.5,1\n");
    sandbox.fail("build gaps.csv -o b.index", &["row 0", "--skip-invalid"]);
    let summary = sandbox.succeed("build gaps.csv -o b.index --skip-invalid --json").summary();
    assert_eq!([&summary["rows"], &summary["invalid_rows"]], [3, 2]);
    assert_eq!(ids(&sandbox, "b.index"), "1 3 4");
    assert_eq!(ids(&sandbox, "gaps.csv --skip-invalid"), "1 3 4");
    assert_eq!(sandbox.succeed("add b.index gaps.csv --skip-invalid --json").summary()["added"], 3);
    assert_eq!(ids(&sandbox, "b.index"), "1 3 4 6 8 9");
    let groups = sandbox.succeed("neighbors gaps.csv --skip-invalid --within 1.5 --groups").stdout;
    assert_eq!(groups, "id\tgroup\n1\t1\n3\t3\n4\t3\n");

    sandbox.write("labels.txt", "10\n11\n12\n10\n11\n");
    sandbox.fail("build base.csv -o b.index --labels labels.txt", &["row 3", "--skip-invalid"]);
    let summary = sandbox.succeed("build gaps.csv -o b.index --labels labels.txt --skip-invalid --json").summary();
    assert_eq!(summary["invalid_rows"], 3);
    assert_eq!(sandbox.succeed("search b.index one.csv -k 1").stdout, "query\trank\tid\tdistance\n0\t0\t10\t1.25\n");
    assert_eq!(ids(&sandbox, "b.index"), "10 11");
}

#[test]
fn queries_keep_their_numbers_when_invalid_ones_are_skipped() {
    let sandbox = with_index("");
    sandbox.write("gaps.csv", "nan,1\n6.5,0\n,\n0,2.5\n");
    sandbox.write("truth.txt", "3\n4\n3\n1\n");
    sandbox.fail("search a.index gaps.csv", &["row 0", "--skip-invalid"]);
    let run = sandbox.succeed("search a.index gaps.csv -k 1 --skip-invalid --truth truth.txt --json");
    assert_eq!(run.stdout, "query\trank\tid\tdistance\n1\t0\t4\t0.25\n3\t0\t1\t0.25\n");
    assert_eq!((&run.summary()["invalid_queries"], &run.summary()["recall"]), (&2.into(), &1.0.into()));
    sandbox.succeed("search a.index gaps.csv -k 2 --skip-invalid -o hits.csv");
    assert_eq!(std::fs::read_to_string(sandbox.path("hits.csv")).unwrap(), "-1,-1\n4,2\n-1,-1\n1,0\n");
    assert_eq!(sandbox.succeed("calibrate a.index gaps.csv --skip-invalid --json").summary()["queries"], 2);
}

#[test]
fn times_sort_with_nat_last_and_keep_their_unit() {
    let (sandbox, late) = (Sandbox::new(), 1_700_000_000_000_000_000);
    let times = |values: [i64; 4]| List::Times("M8[ns]".into(), values.into());
    NpyWriter::new(sandbox.path("t.npy"))
        .unwrap()
        .stage(&times([late + 1, i64::MIN, late, -5]))
        .unwrap()
        .publish()
        .unwrap();
    sandbox.succeed("sort t.npy -o sorted.npy");
    assert_eq!(read_list(sandbox.path("sorted.npy")).unwrap(), times([-5, late, late + 1, i64::MIN]));
}

#[test]
fn bf16_vectors_keep_their_type_in_an_index() {
    let sandbox = with_index("");
    let header = br#"{"x":{"dtype":"BF16","shape":[2,2],"data_offsets":[0,8]}}"#;
    let values = [1e10, 0.0, 2.0, 1.0].map(|value| bf16::from_f32(value).to_le_bytes());
    sandbox.write("x.safetensors", [&(header.len() as u64).to_le_bytes()[..], header, values.as_flattened()].concat());
    assert_eq!(sandbox.succeed("build x.safetensors -o x.index --json").summary()["type"], "bf16");
    assert_eq!(sandbox.succeed("search x.index one.csv -k 1").stdout, "query\trank\tid\tdistance\n0\t0\t1\t1\n");
}

#[test]
fn a_faiss_index_is_named() {
    let sandbox = with_index("");
    sandbox.write("faiss.index", b"IxF2\x02\0\0\0\0\0\0\0\0\0\0\0");
    sandbox.fail("search faiss.index one.csv", &["Faiss", "faiss.read_index(p)"]);
}

#[test]
fn labels_that_are_one_short_or_one_over_are_refused() {
    let sandbox = with_index("");
    for (labels, option) in [("id\na\nb\nc\nd\n", "--no-header"), ("apple\npear\nfig\nplum\nlime\ndate\n", "--header")]
    {
        sandbox.write("labels.csv", labels);
        let (build, option) = ("build base.csv -o a.index --labels labels.csv", format!("{option}=labels.csv"));
        sandbox.fail(build, &["for 5 vectors", &option]);
        sandbox.succeed(&format!("{build} {option}"));
    }
}

#[test]
fn every_cell_is_offered_for_rows_of_hits_but_not_for_a_table() {
    let sandbox = with_index("");
    sandbox.succeed("search a.index queries.csv -k 2 -o hits.csv");
    sandbox.fail("delete a.index hits.csv", &["--list-column all"]);
    sandbox.succeed("search a.index queries.csv --within 1 -o near.csv");
    sandbox.fail("delete a.index near.csv", &["its number from 1\n"]);
    sandbox.fail("delete a.index near.csv --list-column all", &["have names"]);
}
