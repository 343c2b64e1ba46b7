use std::fs;
use std::process::Stdio;

use crate::sandbox::Sandbox;

/// `plain.index` and `named.index` hold `base.csv`; the second has the labels 10, 20, ... 50.
fn with_indexes() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("labels.txt", "10\n20\n30\n40\n50\n");
    sandbox.write("one.csv", "2,0\n");
    sandbox.succeed("build base.csv -o plain.index");
    sandbox.succeed("build base.csv -o named.index --labels labels.txt");
    sandbox
}

/// The ids of all the rows, nearest to (2, 0) first.
fn ids(sandbox: &Sandbox, args: &str) -> Vec<u64> {
    let lines = sandbox.succeed(&format!("search {args} one.csv -k 100")).stdout;
    lines.lines().skip(1).map(|line| line.split('\t').nth(2).unwrap().parse().unwrap()).collect()
}

#[test]
fn a_saved_index_answers_as_its_vectors_do() {
    let sandbox = Sandbox::new();
    for (metric, options) in [("l2", "--degree 2"), ("cosine", "--store f16"), ("dot", "")] {
        let summary =
            sandbox.succeed(&format!("build base.csv -o a.index --metric {metric} {options} --json")).summary();
        assert_eq!(summary["type"], if metric == "cosine" { "f16" } else { "f32" });
        let expected = sandbox.succeed(&format!("search base.csv queries.csv --metric {metric}")).stdout;
        assert_eq!(sandbox.succeed("search a.index queries.csv").stdout, expected);
    }
    sandbox.fail("search a.index queries.csv --metric l2", &["a.index was built for dot"]);
}

#[test]
fn a_folder_serves_every_command_as_a_file_does() {
    let sandbox = with_indexes();
    sandbox.write("two.txt", "2\n");
    sandbox.succeed("build base.csv -o folder/");
    for index in ["plain.index", "folder"] {
        sandbox.succeed(&format!("add {index} queries.csv"));
        sandbox.succeed(&format!("delete {index} two.txt"));
        sandbox.succeed(&format!("merge {index} -o {index} --map map.csv"));
    }
    assert_eq!(ids(&sandbox, "folder/"), ids(&sandbox, "plain.index"));
    assert_eq!(fs::read_dir(sandbox.path("folder")).unwrap().count(), 4);
    assert!(sandbox.succeed("info folder --device cpu").stdout.contains("vectors 48 B in a mapped file"));

    sandbox.fail("build base.csv -o ./", &["is a folder that holds", "no index"]);
    sandbox.fail("build absent.csv -o new/", &["absent.csv"]);
    fs::create_dir(sandbox.path("shards")).unwrap();
    sandbox.fail("build shards -o shards/index/", &["would be read as a shard"]);
    assert!(!sandbox.path("new").exists() && !sandbox.path("shards/index").exists());
}

#[test]
fn only_allowed_rows_are_found_and_unknown_ids_are_counted() {
    let sandbox = with_indexes();
    sandbox.write("allow.txt", "id\r\n50\r\n\r\n20\r\n3\r\n");
    assert_eq!(ids(&sandbox, "named.index --allow allow.txt"), [20, 50]);
    assert_eq!(ids(&sandbox, "base.csv --allow allow.txt"), [3]);
    let summary = sandbox.succeed("search named.index one.csv --allow allow.txt --check --json").summary();
    assert_eq!([&summary["allowed"], &summary["unknown_ids"]], [2, 1]);
    assert_eq!(summary["recall"], 1.0);
    sandbox.write("none.txt", "");
    assert_eq!(ids(&sandbox, "named.index --allow none.txt"), [0; 0]);
}

#[test]
fn rows_are_added_replaced_and_deleted() {
    let sandbox = with_indexes();
    assert_eq!(sandbox.succeed("add plain.index queries.csv --json").summary()["first_id"], 5);
    assert_eq!(ids(&sandbox, "plain.index"), [5, 0, 1, 3, 6, 4, 2]);

    sandbox.write("new.txt", "30\n60\n");
    assert_eq!(sandbox.succeed("add named.index queries.csv --labels new.txt --json").summary()["replaced"], 1);
    sandbox.write("gone.txt", "10\n11\n");
    let summary = sandbox.succeed("delete named.index gone.txt --json").summary();
    assert_eq!([&summary["deleted"], &summary["unknown_ids"], &summary["rows"]], [1, 1, 5]);
    assert_eq!(ids(&sandbox, "named.index"), [30, 20, 40, 60, 50]);

    sandbox.write("truth.txt", "30\n");
    assert_eq!(sandbox.succeed("search named.index one.csv -k 1 --truth truth.txt --json").summary()["recall"], 1.0);
}

#[test]
fn a_merge_erases_deleted_rows_and_maps_the_others() {
    let sandbox = with_indexes();
    sandbox.write("secret.csv", "123.456,0\n7,0\n");
    sandbox.write("first.txt", "0\n");
    sandbox.succeed("build secret.csv -o more.index");
    sandbox.succeed("delete more.index first.txt --no-header");
    let holds_secret = || {
        let bytes = fs::read(sandbox.path("more.index")).unwrap();
        bytes.windows(4).any(|word| word == 123.456f32.to_le_bytes())
    };
    assert!(!holds_secret());
    sandbox.succeed("merge more.index plain.index -o more.index --map map.csv");
    assert!(!holds_secret());
    assert_eq!(fs::read_to_string(sandbox.path("map.csv")).unwrap(), "0,1\n1,0\n1,1\n1,2\n1,3\n1,4\n");
    assert_eq!(ids(&sandbox, "more.index"), [1, 2, 4, 5, 3, 0]);
}

#[test]
fn commands_that_change_one_file_at_once_lose_nothing() {
    let sandbox = with_indexes();
    sandbox.write("gone.txt", "10\n");
    let mut commands = vec!["delete named.index gone.txt".into(), "merge named.index -o named.index".into()];
    for label in 1..=4 {
        sandbox.write(&format!("{label}.txt"), label.to_string());
        commands.push(format!("add named.index one.csv --labels {label}.txt"));
    }
    let running = Vec::from_iter(commands.iter().map(|args| sandbox.command(args).stderr(Stdio::null()).spawn()));
    assert!(running.into_iter().all(|child| child.unwrap().wait().unwrap().success()));
    let mut found = ids(&sandbox, "named.index");
    found.sort();
    assert_eq!(found, [1, 2, 3, 4, 20, 30, 40, 50]);
}

#[test]
fn an_export_has_the_live_rows() {
    let sandbox = with_indexes();
    sandbox.write("gone.txt", "10\n");
    sandbox.succeed("delete named.index gone.txt");
    assert_eq!(sandbox.succeed("export named.index -o out.hnsw --json").summary()["space"], "l2");
    let file = fs::read(sandbox.path("out.hnsw")).unwrap();
    let word = |at: usize| u64::from_le_bytes(file[at..at + 8].try_into().unwrap()) as usize;
    let (count, record, label) = (word(16), word(24), word(32));
    assert_eq!(Vec::from_iter((0..count).map(|row| word(96 + row * record + label))), [20, 30, 40, 50]);
}

#[test]
fn bad_input_is_named_and_changes_no_file() {
    let sandbox = with_indexes();
    let mut bytes = fs::read(sandbox.path("plain.index")).unwrap();
    sandbox.write("short.index", &bytes[..bytes.len() - 1]);
    *bytes.last_mut().unwrap() ^= 1;
    sandbox.write("flipped.index", &bytes);
    sandbox.write("words.index", "no index");
    sandbox.write("wide.csv", "1,2,3\n");
    sandbox.write("huge.csv", "1,2\n1e9,0\n");
    sandbox.write("twice.txt", "7\n7\n");
    sandbox.write("half.txt", "7\n1.5\n");
    sandbox.write("table.csv", "10,3\n20,4\n");
    sandbox.succeed("build wide.csv -o wide.index");
    for (args, words) in [
        ("search short.index one.csv", &["short.index", "truncated"][..]),
        ("search flipped.index one.csv", &["flipped.index", "damaged"]),
        ("search words.index one.csv", &["words.index", "Nor does it start as a Warpline index"]),
        ("search plain.index wide.csv", &["wide.csv has dimension 3", "plain.index has dimension 2"]),
        ("build base.csv -o base.csv", &["both an input and an output"]),
        ("build base.csv -o nowhere/new.index", &["nowhere"]),
        ("build base.csv -o new.index --degree 1", &["degree"]),
        ("build base.csv -o new.index --labels twice.txt", &["2 labels for 5 vectors"]),
        ("build queries.csv -o plain.index --labels twice.txt", &["twice.txt, row 1", "label 7", "row 0"]),
        ("build queries.csv -o plain.index --labels half.txt", &["half.txt, row 1"]),
        ("build huge.csv -o new.index --store f16", &["huge.csv", "f16"]),
        ("add absent.index one.csv", &["cannot read absent.index"]),
        ("add base.csv one.csv", &["base.csv", "not a Warpline index"]),
        ("add plain.index wide.csv", &["dimension 3"]),
        ("add named.index one.csv", &["--labels"]),
        ("add plain.index base.csv --labels labels.txt", &["has no labels"]),
        ("add plain.index base.csv --memory-limit 20", &["memory limit"]),
        ("delete named.index table.csv", &["table.csv", "one column"]),
        ("merge plain.index wide.index -o new.index --map map.csv", &["wide.index", "dimension 3"]),
        ("merge named.index named.index -o new.index", &["label 10"]),
        ("merge plain.index -o map.csv --map map.csv", &["two outputs"]),
        ("export plain.index -o plain.index", &["both an input and an output"]),
    ] {
        sandbox.fail(args, words);
    }
}
