//! Whatever one command writes, the others read back alike.

use std::fs;

use warpline_io::{IdReader, NpyWriter, RowIds, Values, read_vectors};

use crate::sandbox::Sandbox;

const AWKWARD: [&str; 19] = [
    "a\"b",
    "\"q\"",
    "d1 ",
    "d1",
    " d1",
    "a,b",
    "a;b",
    "a\tb",
    "two\nlines",
    "cr\r",
    "=1+1",
    "'=1+1",
    "@SUM(A1)",
    "-3",
    "@name",
    "007",
    "# note",
    "żółw",
    "2101.00001",
];

/// `all.index` has the points 0.5, 1.5 and so on, with these ids.
fn with_ids(ids: &RowIds) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("line.csv", String::from_iter((0..ids.texts().len()).map(|row| format!("{row}.5\n"))));
    sandbox.write("origin.csv", "0.25\n");
    NpyWriter::new(sandbox.path("labels.npy")).unwrap().stage_ids(ids).unwrap().publish().unwrap();
    sandbox.succeed("build line.csv --labels labels.npy -o all.index");
    sandbox
}

fn texts(ids: &[&str]) -> RowIds {
    RowIds::Texts(ids.iter().map(|&id| id.into()).collect())
}

#[test]
fn ids_that_one_command_writes_serve_as_labels_and_to_allow_and_delete() {
    let sets = [&AWKWARD[..], &["2101.00001", "2101.0001", "x"], &["\"Heroes\"", "Heroes"]].map(texts);
    for ids in sets.into_iter().chain([RowIds::Integers(vec![5, 0, -1, 1 << 60])]) {
        let (sandbox, rows) = (with_ids(&ids).on_cpu(), ids.texts().len());
        let hits = |index: &str| sandbox.succeed(&format!("search {index} origin.csv -k {rows}")).stdout;
        let expected = hits("all.index");
        let writers = [
            ("search all.index line.csv -k 1 -o hits", "", &["csv", "tsv", "txt"][..]),
            ("search all.index line.csv --within 0 -o near", "--list-column id", &["csv", "tsv", "txt", "parquet"]),
            ("neighbors all.index --within 0 --groups -o groups", "--list-column group", &["csv", "tsv", "parquet"]),
            ("export all.index -o vectors.npy --ids ids", "", &["csv", "tsv", "txt", "parquet", "npy"]),
        ];
        for (command, column, extensions) in writers {
            for extension in extensions {
                // The second time, over its own output.
                (0..2).for_each(|_| _ = sandbox.succeed(&format!("{command}.{extension}")));
                let list = format!("{}.{extension} {column}", command.rsplit(' ').next().unwrap());
                sandbox.succeed(&format!("build line.csv -o again.index --labels {list}"));
                assert_eq!(hits("again.index"), expected, "{list}");
                assert_eq!(hits(&format!("all.index --allow {list}")), expected, "{list}");
                let summary = sandbox.succeed(&format!("delete again.index {list} --json")).summary();
                assert_eq!([&summary["deleted"], &summary["unknown_ids"]], [rows, 0], "{list}");
            }
        }
    }
}

#[test]
fn a_hit_deletes_its_own_row_and_no_other_however_often() {
    let sandbox = with_ids(&texts(&["d1 ", "d1", "=1", "'=1"]));
    for (row, name) in [(0, "hit.txt"), (0, "hit.csv"), (3, "hit.tsv"), (3, "hit.txt")] {
        fs::copy(sandbox.path("all.index"), sandbox.path("copy.index")).unwrap();
        sandbox.write("query.csv", format!("{row}.5\n"));
        sandbox.succeed(&format!("search copy.index query.csv -k 1 -o {name}"));
        for deleted in [1, 0] {
            assert_eq!(sandbox.succeed(&format!("delete copy.index {name} --json")).summary()["deleted"], deleted);
        }
        assert_eq!(sandbox.succeed("search copy.index query.csv --within 0 --json").summary()["pairs"], 0);
    }
}

#[test]
fn text_ids_replace_those_of_another_index_but_no_table() {
    let sandbox = with_ids(&texts(&["cat", "dog"]));
    sandbox.write("hits.tsv", "ant\tbee\nbee\tant\n");
    sandbox.succeed("search all.index line.csv -k 2 -o hits.tsv");
    sandbox.succeed("neighbors all.index -k 1 -o pairs.parquet");
    sandbox.write("names.tsv", "doc_id\tsound\ncat\tmew\n");
    sandbox.write("sizes.txt", "animal\tlegs\ncat\t4\n");
    sandbox.write("vectors.tsv", "0.5\t3\t1\n");
    for name in ["names.tsv", "sizes.txt", "vectors.tsv", "pairs.parquet"] {
        sandbox.fail(&format!("export all.index -o v.npy --ids {name}"), &[name, "would be overwritten"]);
    }
}

#[test]
fn a_formula_stays_text_in_a_spreadsheet_and_ordinary_ids_are_unchanged() {
    let sandbox = with_ids(&texts(&["=1+1", "-3", "@name"]));
    for (name, line) in
        [("a.csv", "\"'=1+1\",\"-3\",\"@name\"\n"), ("a.tsv", "'=1+1\t-3\t@name\n"), ("a.txt", "=1+1\t-3\t@name\n")]
    {
        sandbox.succeed(&format!("search all.index origin.csv -k 3 -o {name}"));
        assert_eq!(sandbox.read(name), line);
    }
}

#[test]
fn an_export_as_npy_has_the_vectors_and_needs_a_list_of_any_other_ids() {
    let sandbox = Sandbox::new();
    let exported = || read_vectors(sandbox.path("v.npy")).unwrap().into_values();
    sandbox.succeed("build base.csv -o a.index --store i8");
    sandbox.succeed("export a.index -o v.npy");
    assert_eq!(exported(), Values::I8(vec![1, 0, 0, 2, 3, 4, -1, 0, 6, 0]));

    sandbox.write("gone.txt", "1\n2\n");
    sandbox.succeed("delete a.index gone.txt");
    sandbox.fail("export a.index -o v.npy", &["--ids"]);
    sandbox.succeed("export a.index -o v.npy --ids ids.txt");
    assert_eq!((exported(), sandbox.read("ids.txt")), (Values::I8(vec![1, 0, -1, 0, 6, 0]), "id\n0\n3\n4\n".into()));

    sandbox.succeed("delete a.index ids.txt");
    sandbox.succeed("export a.index -o v.npy");
    assert_eq!(exported(), Values::I8(Vec::new()));
    for output in ["v.parquet", "v.csv", "v.safetensors", "v.hnsw --ids ids.txt"] {
        sandbox.fail(&format!("export a.index -o {output}"), &["use .npy"]);
    }
}

#[test]
fn exported_ids_keep_their_type_even_if_they_look_like_numbers_or_are_empty() {
    for ids in [&["2301.00001", "2301.00010"][..], &["10", "20"], &["x", "7"], &["a", "", "b"], &["a", ""], &[""]] {
        let sandbox = with_ids(&texts(ids)).on_cpu();
        for list in ["ids.csv", "ids.tsv", "ids.txt"] {
            sandbox.succeed(&format!("export all.index -o v.npy --ids {list}"));
            sandbox.succeed(&format!("build v.npy -o again.index --labels {list}"));
            sandbox.succeed("export again.index -o v.npy --ids again.npy");
            let again = IdReader::new().read(sandbox.path("again.npy")).unwrap().0;
            let RowIds::Texts(again) = again else { panic!("{ids:?} in {list} became integers") };
            assert_eq!(again, ids, "{list}");
            let summary = sandbox.succeed(&format!("delete again.index {list} --json")).summary();
            assert_eq!(summary["deleted"], ids.len(), "{ids:?} in {list}");
        }
        sandbox.succeed("search all.index line.csv --within 0 -o near.csv");
        assert_eq!(
            sandbox.succeed("delete all.index near.csv --list-column id --json").summary()["deleted"],
            ids.len()
        );
    }
}

#[test]
fn hits_replace_no_notes_labels_or_metadata() {
    for ids in [texts(&["cat", "dog"]), RowIds::Integers(vec![5, 7])] {
        let sandbox = with_ids(&ids).on_cpu();
        for (name, text) in [
            ("notes.txt", "my notes\nabout things\n"),
            ("note.txt", "to do"),
            ("meta.csv", "\"cat\",\"mew\"\n\"dog\",\"woof\"\n"),
            ("meta.tsv", "cat\tmew\ndog\twoof\n"),
            ("labels.txt", "a\nb\nc\n"),
            ("labels.csv", "id\n\"cat\"\n\"dog\"\n"),
        ] {
            sandbox.write(name, text);
            sandbox.fail(&format!("search all.index line.csv -o {name}"), &[name, "would be overwritten"]);
        }
    }
}

#[test]
fn hits_replace_those_that_have_since_been_deleted() {
    for name in ["hits.csv", "hits.txt"] {
        let sandbox = with_ids(&texts(&["ant", "bee", "cat", "dog"]));
        for _ in 0..2 {
            sandbox.succeed(&format!("search all.index origin.csv -k 3 -o {name}"));
            sandbox.succeed(&format!("delete all.index {name} --list-column all"));
        }
    }
}
