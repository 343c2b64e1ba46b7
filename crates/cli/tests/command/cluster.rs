use warpline_io::{List, Values, read_list, read_vectors};

use crate::sandbox::Sandbox;

fn with_pairs() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("pairs.csv", "0.0,1\n10,1\n2,1\n12,1\n");
    sandbox
}

#[test]
fn stored_centres_give_the_same_labels_again() {
    let sandbox = with_pairs();
    let summary = sandbox.succeed("cluster pairs.csv -k 2 -o labels.csv --centres centres.npy --json").summary();
    assert_eq!([&summary["rows"], &summary["clusters"]], [4, 2]);
    assert_eq!(summary["inertia"], 4.0);
    let Values::F32(centres) = read_vectors(sandbox.path("centres.npy")).unwrap().into_values() else { panic!() };
    let (low, high) = if centres == [1.0, 1.0, 11.0, 1.0] { (0, 1) } else { (1, 0) };
    assert_eq!([centres[2 * low], centres[2 * high]], [1.0, 11.0]);
    let table = format!("id,cluster\n0,{low}\n1,{high}\n2,{low}\n3,{high}\n");
    assert_eq!(sandbox.read("labels.csv"), table);
    assert_eq!(sandbox.succeed("cluster pairs.csv --predict centres.npy").stdout, table.replace(',', "\t"));
    sandbox.succeed("cluster pairs.csv -k 2 -o labels.csv --centres centres.npy --metric cosine --seed 3");
}

#[test]
fn a_skipped_row_keeps_its_place() {
    let sandbox = Sandbox::new();
    sandbox.write("gap.csv", "1.5\nnan\n2.5\n");
    sandbox.fail("cluster gap.csv -k 1", &["gap.csv", "--skip-invalid"]);
    assert_eq!(sandbox.succeed("cluster gap.csv -k 1 --skip-invalid").stdout, "id\tcluster\n0\t0\n2\t0\n");
    sandbox.succeed("cluster gap.csv -k 1 --skip-invalid -o labels.npy");
    assert_eq!(read_list(sandbox.path("labels.npy")).unwrap(), List::I64(vec![0, -1, 0]));
}

#[test]
fn mistakes_are_named() {
    let sandbox = with_pairs().on_cpu();
    sandbox.write("narrow.csv", "0.5\n");
    sandbox.fail("cluster pairs.csv -k 5", &["pairs.csv", "at most the number of rows, 4"]);
    sandbox.fail("cluster pairs.csv -k 0", &["clusters must be from 1"]);
    sandbox.fail("cluster pairs.csv -k 2 --metric dot", &["l2 or cosine"]);
    sandbox.fail("cluster pairs.csv --predict narrow.csv", &["narrow.csv has dimension 1"]);
    sandbox.fail("cluster pairs.csv -k 2 -o labels.png", &["labels.png", ".npy"]);
    sandbox.fail("cluster pairs.csv -k 2 --centres centres.png", &["centres.png", "vectors"]);
    sandbox.fail("cluster pairs.csv -k 2 --centres pairs.csv", &["both an input and an output"]);
    sandbox.fail("cluster pairs.csv -k 2 -o same.npy --centres same.npy", &["two outputs"]);
    sandbox.fail("cluster pairs.csv -k 2 -o base.csv", &["would be overwritten"]);
}
