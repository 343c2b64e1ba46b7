use std::fs;

use warpline_io::{Reals, SparseMatrix, read_sparse};

use crate::sandbox::{Run, Sandbox};

/// The points 0, 10, 0, 1 and 3 on a line: as vectors, as a sparse matrix, and as a saved index.
const SOURCES: [&str; 3] = ["line.csv", "line.mtx", "line.index"];

fn with_line() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("line.csv", "0.0\n10\n0\n1\n3\n");
    sandbox.write("line.mtx", "%%MatrixMarket matrix coordinate real general\n5 1 3\n2 1 10\n4 1 1\n5 1 3\n");
    sandbox.succeed("build line.csv -o line.index");
    sandbox
}

#[test]
fn vectors_sparse_rows_and_an_index_give_the_same_lines() {
    let sandbox = with_line();
    for (question, lines) in [
        ("-k 1", "query rank id distance|0 0 2 0|1 0 4 49|2 0 0 0|3 0 0 1|4 0 3 4|"),
        ("--within 1 --exact", "query rank id distance|0 0 2 0|0 1 3 1|2 0 0 0|2 1 3 1|3 0 0 1|3 1 2 1|"),
        ("--within 4 --groups", "id group|0 0|1 1|2 0|3 0|4 0|"),
    ] {
        for source in SOURCES {
            let printed = sandbox.succeed(&format!("neighbors {source} {question}")).stdout;
            assert_eq!(printed, lines.replace(' ', "\t").replace('|', "\n"), "{source}");
        }
    }
}

#[test]
fn files_hold_what_is_printed() {
    let sandbox = with_line();
    let summary = sandbox.succeed("neighbors line.csv --within 0 --groups -o groups.CSV --check --json").summary();
    assert_eq!([&summary["groups"], &summary["rows"]], [4, 5]);
    assert_eq!(summary["recall"], 1.0);
    assert_eq!(fs::read_to_string(sandbox.path("groups.CSV")).unwrap(), "id,group\n0,0\n1,1\n2,0\n3,3\n4,4\n");
    assert_eq!(sandbox.succeed("neighbors line.csv -k 1 -o graph.npz --check --json").summary()["recall"], 1.0);
    // Each row lists itself first.
    let values = Reals::F32(vec![0.0, 0.0, 0.0, 49.0, 0.0, 0.0, 0.0, 1.0, 0.0, 4.0]);
    let expected =
        SparseMatrix::new((0..=10).step_by(2).collect(), vec![0, 2, 1, 4, 2, 0, 3, 0, 4, 3], values, 5).unwrap();
    assert_eq!(read_sparse(sandbox.path("graph.npz")).unwrap(), expected);
}

#[test]
fn bad_questions_are_refused() {
    let sandbox = with_line();
    for (args, words) in [
        ("line.csv -k 0", &["k "][..]),
        ("line.csv --within -1", &["-1", "never below 0"]),
        ("line.mtx --within nan", &["NaN"]),
        ("line.csv -k 1 --metric jaccard", &["only sparse"]),
        ("line.index -k 1 --metric cosine", &["was built for l2"]),
        ("line.index -k 1 --id-column id", &["--id-column"]),
        ("line.csv -k 1 -o out.npy", &[".parquet", ".npz"]),
        ("line.csv --within 1 --groups -o out.npz", &[".tsv"]),
        ("line.csv -k 1 -o line.csv", &["both an input and an output"]),
    ] {
        sandbox.fail(&format!("neighbors {args}"), words);
    }
    for options in ["", "-k 1 --within 1", "-k 1 --groups", "--groups"] {
        assert_eq!(Run::of(&mut sandbox.command(&format!("neighbors line.csv {options}"))).code, Some(2), "{options}");
    }
}

#[test]
fn rows_that_are_not_allowed_are_left_out() {
    let sandbox = with_line();
    sandbox.write("allow.txt", "4\n2\n1\n2\n9\n");
    for (question, lines) in [
        ("-k 1", "query rank id distance|1 0 4 49|2 0 4 9|4 0 2 9|"),
        ("--within 9", "query rank id distance|2 0 4 9|4 0 2 9|"),
        // Row 3 would have joined 2 and 4.
        ("--within 4 --groups", "id group|1 1|2 2|4 4|"),
    ] {
        for source in SOURCES {
            let run = sandbox.succeed(&format!("neighbors {source} {question} --allow allow.txt --check --json"));
            assert_eq!(run.stdout, lines.replace(' ', "\t").replace('|', "\n"), "{source}");
            assert_eq!([&run.summary()["allowed"], &run.summary()["unknown_ids"]], [3, 1]);
        }
    }
}

#[test]
fn a_matrix_of_products_has_each_rows_own() {
    let sandbox = Sandbox::new();
    sandbox.write("two.csv", "3,4\n-1,0\n");
    sandbox.write("two.mtx", "%%MatrixMarket matrix coordinate real general\n2 2 4\n1 1 1\n1 2 4\n1 1 2\n2 1 -1\n");
    let products = [25.0, -3.0, 1.0, -3.0];
    for (source, values) in
        [("two.csv", Reals::F32(products.into())), ("two.mtx", Reals::F64(products.map(f64::from).into()))]
    {
        sandbox.succeed(&format!("neighbors {source} -k 1 --metric dot -o graph.npz"));
        assert_eq!(read_sparse(sandbox.path("graph.npz")).unwrap().values(), &values);
    }
}
