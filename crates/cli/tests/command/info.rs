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
