use warpline_io::{List, NpyWriter, read_list};

use crate::sandbox::Sandbox;

fn with_lists(lists: &[(&str, List)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, list) in lists {
        NpyWriter::new(sandbox.path(name)).unwrap().stage(list).unwrap().publish().unwrap();
    }
    sandbox
}

fn sorted(sandbox: &Sandbox, args: &str) -> List {
    sandbox.succeed(&format!("sort {args} -o out.npy"));
    read_list(sandbox.path("out.npy")).unwrap()
}

#[test]
fn keys_keep_their_type_and_their_order_is_stable() {
    let sandbox = with_lists(&[
        ("short.npy", vec![5i16, -7, 5, 0].into()),
        ("floats.npy", vec![0.0, f64::NAN, -0.0, f64::NEG_INFINITY].into()),
        ("none.npy", List::U8(Vec::new())),
    ]);
    assert_eq!(sorted(&sandbox, "short.npy"), List::I16(vec![-7, 0, 5, 5]));
    assert_eq!(sorted(&sandbox, "floats.npy --order --descending"), List::I64(vec![1, 0, 2, 3]));
    assert_eq!(sorted(&sandbox, "none.npy"), List::U8(Vec::new()));
    let summary = sandbox.succeed("sort short.npy -o out.npy --json").summary();
    assert_eq!((&summary["keys"], &summary["type"]), (&4.into(), &"i16".into()));
}

#[test]
fn segments_sort_apart_and_rows_outside_them_stay_put() {
    let sandbox =
        with_lists(&[("keys.npy", List::Bool(vec![1, 1, 0, 1, 0, 0])), ("offsets.npy", vec![1u8, 3, 3, 5].into())]);
    assert_eq!(sorted(&sandbox, "keys.npy --offsets offsets.npy"), List::Bool(vec![1, 0, 1, 0, 1, 0]));
    assert_eq!(sorted(&sandbox, "keys.npy --offsets offsets.npy --order"), List::I64(vec![0, 2, 1, 4, 3, 5]));
}

#[test]
fn bad_offsets_are_named_with_their_file_and_position() {
    let sandbox = with_lists(&[
        ("keys.npy", vec![3u32, 2, 1].into()),
        ("falling.npy", vec![0i32, 2, 1].into()),
        ("long.npy", vec![0u64, 4, 9].into()),
        ("floats.npy", vec![0f32, 3.0].into()),
        ("none.npy", List::I64(Vec::new())),
    ]);
    for (name, words) in
        [("falling.npy", "position 2"), ("long.npy", "position 1"), ("floats.npy", "integers"), ("none.npy", "empty")]
    {
        sandbox.fail(&format!("sort keys.npy --offsets {name} -o out.npy"), &[name, words]);
    }
    sandbox.fail("sort keys.npy -o keys.npy", &["both an input and an output"]);
    sandbox.fail("sort keys.npy -o out.csv", &["out.csv", ".npy"]);
}
