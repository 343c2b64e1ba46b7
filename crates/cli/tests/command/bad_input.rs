use crate::sandbox::{Run, Sandbox};

const OUTPUTS: &str = "-o ids.npy --distances distances.npy";

#[test]
fn a_bad_file_is_named_with_its_row_in_either_position() {
    let sandbox = Sandbox::new();
    let bytes = |values: [f32; 4]| values.into_iter().flat_map(f32::to_le_bytes);
    sandbox.write("empty.npy", "");
    sandbox.write("ragged.csv", "1,2\n3\n");
    sandbox.write("nan.csv", "1,2\n3,NaN\n");
    sandbox.write("wide.csv", "1,2,3\n");
    sandbox.write_bin("short.fbin", 3, 2, bytes([0.0; 4]));
    sandbox.write_bin("huge.fbin", u32::MAX, u32::MAX, bytes([0.0; 4]));
    sandbox.write_bin("nan.fbin", 2, 2, bytes([0.0, 0.0, 0.0, f32::NAN]));
    sandbox.write_bin("infinite.fbin", 2, 2, bytes([0.0, 0.0, f32::NEG_INFINITY, 0.0]));
    for (file, cause) in [
        ("absent.npy", "cannot read"),
        ("empty.npy", "is empty"),
        ("ragged.csv", "row 1 (line 2)"),
        ("nan.csv", "row 1 (line 2)"),
        ("wide.csv", "dimension 3"),
        ("short.fbin", "truncated at row 2"),
        ("huge.fbin", "promises"),
        ("nan.fbin", "row 1"),
        ("infinite.fbin", "row 1"),
    ] {
        sandbox.fail(&format!("search {file} queries.csv {OUTPUTS}"), &[file, cause]);
        sandbox.fail(&format!("search base.csv {file} {OUTPUTS}"), &[file, cause]);
    }
}

#[test]
fn bad_options_are_refused_before_any_file_is_read() {
    let sandbox = Sandbox::new();
    for (option, word) in [
        ("-k 0", "k "),
        ("--recall 0", "recall"),
        ("--recall -0.5", "recall"),
        ("--recall 95", "recall"),
        ("--recall nan", "recall"),
        ("--beam 0", "beam"),
        ("--device cuda:999", "driver"),
        ("-o ids.json", "use .npy"),
        ("-o nowhere/ids.npy", "nowhere"),
        ("-o ids.npy --distances d.ivecs", "not a format for distances"),
        ("-o same.npy --distances ./same.npy", "two outputs"),
    ] {
        sandbox.fail(&format!("search absent.npy absent.npy {option}"), &[word]);
    }
}

#[test]
fn an_input_is_never_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write("truth.csv", "0\n1\n");
    for option in ["-o ./base.csv", "--distances queries.csv", "--truth truth.csv -o truth.csv"] {
        sandbox.fail(&format!("search base.csv queries.csv -k 1 {option}"), &["both an input and an output"]);
    }
}

#[test]
fn a_truth_file_must_fit_the_search() {
    let sandbox = Sandbox::new();
    for (truth, cause) in [("0,1\n", "1 row for 2 queries"), ("0\n1\n", "use -k 1"), ("0,1\n1,5\n", "row 1: the id 5")]
    {
        sandbox.write("truth.csv", truth);
        sandbox.fail(&format!("search base.csv queries.csv -k 2 --truth truth.csv {OUTPUTS}"), &["truth.csv", cause]);
    }
}

#[test]
fn the_memory_limit_holds() {
    Sandbox::new().fail(&format!("search base.csv queries.csv --memory-limit 20 {OUTPUTS}"), &["memory limit"]);
}

#[test]
fn bad_usage_exits_with_2() {
    let sandbox = Sandbox::new();
    for options in [
        "--exact --recall 0.9",
        "--beam 8 --recall 0.9",
        "--check --truth base.csv",
        "--metric jaccard",
        "--device tpu",
        "--memory-limit lots",
        "-k many",
        "-k 3 --within 1",
        "--within 1 --distances d.npy",
        "--threads 0",
    ] {
        let run = Run::of(&mut sandbox.command(&format!("search base.csv queries.csv {options}")));
        assert_eq!((run.code, run.stdout.as_str()), (Some(2), ""), "{options}");
    }
}
