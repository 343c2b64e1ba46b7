//! A process that starts with an empty kernel cache.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Instant;
use std::{env, thread};

use warpline_ann::{BuildParams, Index, Metric, SearchParams};

use crate::support::{Random, resources, sized};

const IS_CHILD: &str = "WARPLINE_TEST_FIRST_RUN";

fn cached_kernels() -> BTreeSet<String> {
    let files = std::fs::read_dir(env::var_os("WARPLINE_KERNEL_CACHE").unwrap()).unwrap();
    files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
#[ignore = "needs a GPU and NVRTC"]
fn a_build_compiles_all_that_it_and_a_search_need_before_its_first_step() {
    if env::var_os(IS_CHILD).is_none() {
        let (cache, mut child) = (tempfile::tempdir().unwrap(), Command::new(env::current_exe().unwrap()));
        child.args([thread::current().name().unwrap(), "--exact", "--ignored", "--nocapture"]).env(IS_CHILD, "1");
        child.env("WARPLINE_KERNEL_CACHE", cache.path()).env("CUDA_CACHE_DISABLE", "1");
        return assert!(child.status().unwrap().success());
    }
    let at_first_step = Arc::new(OnceLock::new());
    let seen = at_first_step.clone();
    let res = resources().with_threads(rayon::current_num_threads().max(2)).unwrap();
    let res = res.with_progress(move |_| _ = seen.get_or_init(cached_kernels));
    let (count, held_out) = sized((1_000_000, 10_000), (140, 10));
    let (rows, queries) = Random::new(1).clusters(count / 100, 0.5, count + held_out, 128).hold_out(held_out);
    let [rows, queries] = [rows, queries].map(|data| data.matrix(&res, |value| value).unwrap());

    let start = Instant::now();
    let index = Index::build(&res, &rows, &BuildParams::new(Metric::L2)).unwrap();
    for params in [SearchParams::new(10), SearchParams::new(10).beam(32), SearchParams::new(10).exact()] {
        index.search(&res, &queries, &params).unwrap().ids().to_vec(&res).unwrap();
    }
    eprintln!("the first build and searches took {:.1?}", start.elapsed());
    let late = &cached_kernels() - at_first_step.get().unwrap();
    assert!(late.is_empty(), "add these to src/segment/compile_ahead.rs: {late:?}");
}
