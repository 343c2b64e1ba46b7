//! The benchmarks' program on a few tiny workloads. Nothing here judges a time.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// Runs in `folder`, and returns whether it succeeded, and all that it printed.
fn bench(folder: &Path, arguments: &[&str]) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpline-bench"));
    // With no PATH, no peer is installed.
    command.current_dir(folder).env("WARPLINE_DEVICE", "cpu").env("PATH", "").args(arguments);
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_run_leaves_a_report_that_the_next_compares_with() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, workload) = (folder.path(), "sparse/stencil times a vector");
    let (succeeded, text) = bench(folder, &["--quick", workload, "--scale", "1,8", "-o", "first"]);
    assert!(succeeded && text.contains("SciPy is missing") && text.contains("pip install scipy"), "{text}");
    let report: Value = serde_json::from_slice(&fs::read(folder.join("first/report.json")).unwrap()).unwrap();
    let sizes = report["figures"].as_array().unwrap().iter().map(|figure| figure["size"].as_u64().unwrap());
    assert_eq!(Vec::from_iter(sizes), [13 * 13 * 13, 25 * 25 * 25]);
    assert!(fs::read_to_string(folder.join("first/sizes.svg")).unwrap().contains(workload));

    let (succeeded, text) = bench(folder, &["--show", "first/report.json", "--baseline", "first/report.json"]);
    assert!(succeeded && text.matches(" 1.00x ").count() == 2, "{text}");
}

#[test]
fn a_set_of_bytes_is_cut_to_several_sizes() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, mut random) = (folder.path(), fastrand::Rng::with_seed(1));
    fs::create_dir(folder.join("bytes")).unwrap();
    let header = |rows: u32| [rows, 4].map(u32::to_le_bytes).concat();
    fs::write(folder.join("bytes/base.u8bin"), [header(900), (0..3600).map(|_| random.u8(..)).collect()].concat())
        .unwrap();
    fs::write(folder.join("bytes/query.fbin"), [header(5), 9f32.to_le_bytes().repeat(20)].concat()).unwrap();
    let (succeeded, text) =
        bench(folder, &["--quick", ", exact", "all the way", "--set", "bytes", "--rows", "600,900"]);
    let plot = fs::read_to_string(folder.join("bench/sizes.svg")).unwrap();
    assert!(succeeded && plot.contains("search/bytes, exact") && plot.contains("kmeans/bytes, all the way"), "{text}");
}

#[test]
fn bad_input_is_named() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("notes.npz"), "{}").unwrap();
    let cases: [(&[&str], &str); 8] = [
        (&["--quick", "nothing"], "no workload's name contains"),
        (&["--baseline", "notes.npz"], "notes.npz is not a benchmark's report.json"),
        (&["--set", "absent"], "base.fbin"),
        (&["--set", "notes.npz"], "h5py cannot read"),
        (&["--set", "5x5"], "a set needs 200 rows"),
        (&["--scale", "1,0"], "above 0"),
        (&["--documents", "absent.npz"], "absent.npz"),
        (&["--quick", "cosine", "--documents", "notes.npz"], "FAILED: "),
    ];
    for (arguments, cause) in cases {
        let (succeeded, text) = bench(folder.path(), arguments);
        assert!(!succeeded && text.contains(cause), "{arguments:?}: {text}");
    }
}
