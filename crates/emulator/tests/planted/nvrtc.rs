//! Finding NVRTC, among stand-ins that do not suit the emulator's CUDA 13 driver and its sm_90 GPU.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use warpline_device::{Device, Kernel, Out, add_nvrtc_folder, kernel_params, precompile};

use crate::harness::{assert_clean, emulator, role, run_child};

/// Makes a library that gives this version, knows this one architecture, and cannot compile.
fn stand_in(folder: &Path, [major, minor]: [u32; 2], arch: u32) {
    let mut source = format!(
        "int nvrtcVersion(int* major, int* minor) {{ *major = {major}; *minor = {minor}; return 0; }}
         int nvrtcGetNumSupportedArchs(int* count) {{ *count = 1; return 0; }}
         int nvrtcGetSupportedArchs(int* archs) {{ *archs = {arch}; return 0; }}"
    );
    for name in
        "CreateProgram CompileProgram DestroyProgram GetProgramLogSize GetProgramLog GetCUBINSize GetCUBIN".split(' ')
    {
        source += &format!("int nvrtc{name}() {{ return 1; }}");
    }
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("nvrtc.c"), source).unwrap();
    let arguments = ["-xc", "-shared", "-fPIC", "nvrtc.c", "-o", &format!("libnvrtc.so.{major}")];
    assert!(Command::new("g++").args(arguments).current_dir(folder).status().unwrap().success());
}

#[test]
#[ignore = "needs g++; `cargo xtask sanitize` runs it"]
fn the_first_suitable_nvrtc_is_taken_and_the_others_are_listed() {
    const PACKAGES: &str = "lib/python3.12/site-packages/nvidia";
    if let Some(root) = role() {
        let root = Path::new(&root);
        add_nvrtc_folder(root.join("added"));
        let search = Device::gpus().unwrap()[0].nvrtc();
        let short = |path: &Path| path.strip_prefix(root).unwrap().display().to_string();
        let passed_over = Vec::from_iter(search.passed_over().iter().map(|(path, why)| (short(path), why)));
        let expected = [
            ("absent".to_owned(), "No such file"),
            ("stated/libnvrtc.so.12".to_owned(), "12.1 is too old"),
            ("added/nvidia/cu13/lib/libnvrtc.so.14".to_owned(), "14.0 is too new"),
            (format!("venv/{PACKAGES}/cuda_nvrtc/lib/libnvrtc.so.12"), "12.4 cannot compile for sm_90"),
        ];
        assert_eq!(passed_over.len(), expected.len(), "{search:?}");
        for ((path, why), (expected_path, cause)) in passed_over.iter().zip(&expected) {
            assert!(path == expected_path && why.contains(cause), "{search:?}");
        }
        let (path, version) = search.chosen().unwrap();
        assert_eq!((&*short(path), &*version.to_string()), ("conda/lib/libnvrtc.so.12", "12.8"));
        return assert_eq!(Device::cuda(0).unwrap().nvrtc_version(), Some(version));
    }
    let (folder, emulator) = (tempfile::tempdir().unwrap(), emulator());
    let at = |name: &str| format!("{}/{name}", folder.path().display());
    stand_in(at("stated").as_ref(), [12, 1], 90);
    stand_in(at("added/nvidia/cu13/lib").as_ref(), [14, 0], 90);
    stand_in(at(&format!("venv/{PACKAGES}/cuda_nvrtc/lib")).as_ref(), [12, 4], 80);
    stand_in(at("conda/lib").as_ref(), [12, 8], 90);
    // The driver alone, without the emulator's own NVRTC.
    let links = emulator.env().into_iter().find(|(name, _)| *name == "WARPLINE_NVRTC").unwrap().1;
    std::os::unix::fs::symlink(Path::new(&links).join("libcuda.so"), at("libcuda.so")).unwrap();
    let variables = [
        ("WARPLINE_NVRTC", &*format!("{}:{}", at("absent"), at("stated"))),
        ("LD_LIBRARY_PATH", &at("")),
        ("VIRTUAL_ENV", &at("venv")),
        ("CONDA_PREFIX", &at("conda")),
        ("HOME", &at("home")),
        ("PATH", &at("bin")),
    ];
    assert_clean(&run_child(&emulator, &at(""), &variables));
}

#[test]
#[ignore = "needs g++; `cargo xtask sanitize` runs it"]
fn with_no_nvrtc_only_a_cache_for_this_gpu_keeps_it_in_use() {
    kernel_params! {
        struct ClearParams<'a> {
            out: Out<'a, u32>,
        }
    }
    if let Some(role) = role() {
        let source = r#"extern "C" __global__ void clear(const ClearParams p) { *p.out = 0; }"#;
        let kernel = Kernel::<ClearParams>::from_source("clear", source);
        let cache = env::var("WARPLINE_KERNEL_CACHE").unwrap();
        return match role.parse() {
            Ok(arch) => assert_eq!(precompile(&[&[kernel]], cache.as_ref(), arch), Ok(1)),
            Err(_) => assert_eq!(Device::auto().unwrap().choice().to_string(), role),
        };
    }
    let (folder, emulator) = (tempfile::tempdir().unwrap(), emulator());
    let cache = ("WARPLINE_KERNEL_CACHE", folder.path().to_str().unwrap());
    for (arch, device) in [("80", "cpu"), ("90", "cuda:0")] {
        assert_clean(&run_child(&emulator, arch, &[cache]));
        assert_clean(&run_child(&emulator, device, &[cache, ("WARPLINE_NVRTC", "none")]));
    }
}
