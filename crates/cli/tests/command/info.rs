use serde_json::Value;

use crate::sandbox::{Run, Sandbox};

#[test]
fn info_names_the_device_and_why() {
    let sandbox = Sandbox::new();
    let run = sandbox.succeed("info --json --memory-limit 1.5GiB");
    let facts: Value = serde_json::from_str(&run.stdout).unwrap();
    assert_eq!(facts["device"], warpline_device::Device::from_env().unwrap().choice().to_string());
    assert_eq!(facts["device"], run.summary()["device"]);
    assert_eq!(facts["memory_limit"], 3 << 29);
    assert!(sandbox.succeed("info").stdout.contains(facts["device_reason"].as_str().unwrap()));
}

#[test]
fn the_option_overrides_the_environment() {
    let sandbox = Sandbox::new();
    let run = |args, device| Run::of(sandbox.command(args).env("WARPLINE_DEVICE", device));
    assert!(run("info", "cpu").stdout.contains("set by WARPLINE_DEVICE"));
    assert!(run("--device cpu info", "cuda:999").stdout.contains("set by --device"));
    let refused = run("info", "tpu");
    assert_eq!((refused.code, refused.stderr.contains("WARPLINE_DEVICE")), (Some(1), true));
}

#[test]
fn info_describes_a_saved_index() {
    let sandbox = Sandbox::new();
    sandbox.write("first.txt", "1\n");
    sandbox.succeed("build base.csv -o base.index");
    sandbox.succeed("delete base.index first.txt");
    let facts: Value = serde_json::from_str(&sandbox.succeed("info base.index --json").stdout).unwrap();
    assert_eq!([&facts["rows"], &facts["deleted_rows"], &facts["segments"][0]["vector_bytes"]], [4, 1, 40]);
    assert_eq!((&facts["segments"][0]["codes"], &facts["audited_recall"]), (&"u8".into(), &Value::Null));
    assert!(sandbox.succeed("info base.index").stdout.contains("0: 4 rows, 1 deleted; vectors 40 B, u8 codes"));
    sandbox.fail("info base.csv", &["base.csv", "not a Warpline index"]);
}

#[test]
#[ignore = "needs a GPU and NVRTC"]
fn info_lists_each_nvrtc_that_was_passed_over() {
    let sandbox = Sandbox::new();
    sandbox.write("libnvrtc.so.99", "not a library");
    let broken = sandbox.path("libnvrtc.so.99");
    let run = |args| Run::of(sandbox.command(args).env("WARPLINE_NVRTC", &broken)).stdout;
    let facts: Value = serde_json::from_str(&run("info --json")).unwrap();
    assert_eq!(facts["nvrtc_passed_over"][0]["path"], broken.to_str().unwrap());
    assert!(facts["nvrtc_path"].is_string() && facts["nvrtc_version"].is_string(), "{facts}");
    assert!(run("info").contains(facts["nvrtc_passed_over"][0]["reason"].as_str().unwrap()));
}
