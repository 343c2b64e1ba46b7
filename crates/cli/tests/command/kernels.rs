use std::collections::BTreeSet;
use std::fs;

use warpline_device::Nvrtc;

use crate::sandbox::{Run, Sandbox};

#[test]
fn bad_usage_and_an_old_architecture_are_refused() {
    let sandbox = Sandbox::new();
    for args in ["kernels", "kernels -o cache --arch 90", "kernels -o cache --arch sm_ninety"] {
        assert_eq!(Run::of(&mut sandbox.command(args)).code, Some(2), "{args}");
    }
    sandbox.fail("kernels -o cache --arch sm_75", &["sm_75", "sm_80 or newer"]);
}

#[test]
fn an_unknown_architecture_a_bad_folder_or_a_missing_compiler_is_named() {
    let sandbox = Sandbox::new();
    for (args, cause) in [("-o cache --arch sm_9999", "sm_9999"), ("-o base.csv/cache", "base.csv/cache")] {
        let cause = if Nvrtc::load().is_ok() { cause } else { "pip install nvidia-cuda-nvrtc" };
        sandbox.fail(&format!("kernels {args}"), &[cause]);
    }
}

#[test]
#[ignore = "needs a GPU and NVRTC"]
fn a_filled_folder_serves_a_search_with_no_further_compile() {
    let sandbox = Sandbox::new();
    let summary = sandbox.succeed("kernels -o cache --device cuda --json").summary();
    let entries = || -> BTreeSet<_> {
        let files = fs::read_dir(sandbox.path("cache")).unwrap().map(Result::unwrap);
        let files = files.filter(|file| file.path().extension().is_some_and(|extension| extension == "kernel"));
        files.map(|file| (file.file_name(), file.metadata().unwrap().modified().unwrap())).collect()
    };
    let filled = entries();
    assert_eq!(summary["variants"], filled.len());

    let mut search = sandbox.command("search base.csv queries.csv -k 2 --beam 8 --check --device cuda --json");
    assert_eq!(Run::of(search.env("WARPLINE_KERNEL_CACHE", sandbox.path("cache"))).summary()["recall"], 1.0);
    assert_eq!(entries(), filled);
}
