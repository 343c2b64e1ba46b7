//! Sets that are read in chunks, since they are large beside the memory limit, and results that are written as they come.

use crate::sandbox::Sandbox;

const DIM: u32 = 64;

/// Three shards of rows in four far clusters. Row 5 of the second may not be finite.
fn with_shards(rows: u32, is_flawed: bool) -> Sandbox {
    let sandbox = Sandbox::new().on_cpu();
    std::fs::create_dir(sandbox.path("set")).unwrap();
    for shard in 0..3 {
        let noise = |at: u32| ((at + shard * rows * DIM).wrapping_pow(3).wrapping_mul(2_654_435_761) >> 28) as f32;
        let value = |at| {
            if is_flawed && (shard, at) == (1, 5 * DIM) { f32::NAN } else { noise(at) + (at / DIM % 4 * 100) as f32 }
        };
        sandbox.write_bin(
            &format!("set/{shard}.fbin"),
            rows,
            DIM,
            (0..rows * DIM).flat_map(|at| value(at).to_le_bytes()),
        );
    }
    sandbox
}

#[test]
fn a_set_in_chunks_gives_the_hits_of_the_whole() {
    let sandbox = with_shards(6000, true);
    sandbox.write_bin("query.u8bin", 2, DIM, (0..2 * DIM).map(|at| (at / DIM * 100 + at % 16) as u8));
    let search = "search set query.u8bin --exact -k 5000";
    sandbox.fail(&format!("{search} --memory-limit 4MB"), &["1.fbin", "row 5", "--skip-invalid"]);
    let whole = sandbox.succeed(&format!("{search} --skip-invalid")).stdout;
    assert!(sandbox.succeed(&format!("{search} --skip-invalid --memory-limit 4MB")).stdout == whole);
}

#[test]
fn a_set_that_does_not_fit_is_clustered_on_a_sample_and_labelled_whole() {
    let sandbox = with_shards(6000, false);
    let run = sandbox.succeed("cluster set -k 4 --memory-limit 2MB --centres centres.npy -o labels.tsv --json");
    assert_eq!(run.summary()["rows"], 18_000);
    let table = sandbox.read("labels.tsv");
    let labels = Vec::from_iter(table.lines().skip(1).map(|line| line.split_once('\t').unwrap().1));
    assert!(labels.chunks(4).all(|four| four == &labels[..4]));
    assert_eq!(std::collections::HashSet::<&str>::from_iter(labels).len(), 4);
    assert!(sandbox.succeed("cluster set --predict centres.npy --memory-limit 2MB").stdout == table);
    with_shards(6000, true).fail("cluster set -k 4 --memory-limit 2MB", &["1.fbin", "row 5 "]);
}

#[test]
fn neighbours_in_batches_make_the_table_of_the_whole() {
    let sandbox = with_shards(500, false);
    let run = sandbox.succeed("neighbors set -k 100 --exact --memory-limit 2MB -o pairs.tsv --json");
    assert_eq!(run.summary()["pairs"], 150_000);
    assert!(sandbox.read("pairs.tsv") == sandbox.succeed("neighbors set -k 100 --exact").stdout);
    sandbox.write("one.csv", "0.5,1\n");
    sandbox.succeed("neighbors one.csv -k 3 -o none.tsv");
    assert_eq!(sandbox.read("none.tsv"), "query\trank\tid\tdistance\n");
}
