//! Finding NVRTC, among stand-ins that do not suit the emulator's CUDA 13 driver and its sm_90 GPU.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use warpline_device::{
    Buffer, Device, Grid, Kernel, Out, Resources, add_kernel_folder, add_nvrtc_folder, kernel_params, precompile,
};

use crate::harness::{assert_clean, emulator, role, run_child};

kernel_params! {
    struct ClearParams<'a> {
        out: Out<'a, u32>,
    }
}

fn clear() -> &'static Kernel<ClearParams<'static>> {
    Kernel::from_source("clear", r#"extern "C" __global__ void clear(const ClearParams p) { *p.out = 0; }"#)
}

/// Makes a library that gives this version, knows this one architecture, and makes code that no driver loads.
fn stand_in(folder: &Path, [major, minor]: [u32; 2], arch: u32) {
    let mut source = format!(
        "int nvrtcVersion(int* major, int* minor) {{ *major = {major}; *minor = {minor}; return 0; }}
         int nvrtcGetNumSupportedArchs(int* count) {{ *count = 1; return 0; }}
         int nvrtcGetSupportedArchs(int* archs) {{ *archs = {arch}; return 0; }}
         int nvrtcGetCUBINSize(void* program, unsigned long* size) {{ *size = 64; return 0; }}"
    );
    for name in "CreateProgram CompileProgram DestroyProgram GetProgramLogSize GetProgramLog GetCUBIN".split(' ') {
        source += &format!("int nvrtc{name}() {{ return 0; }}");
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
    if let Some(role) = role() {
        let cache = env::var("WARPLINE_KERNEL_CACHE").unwrap();
        return match role.parse() {
            Ok(arch) => assert_eq!(precompile(&[&[clear()]], cache.as_ref(), arch), Ok(1)),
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

#[test]
#[ignore = "needs g++; `cargo xtask sanitize` runs it"]
fn a_shipped_kernel_is_used_only_if_it_is_right_and_is_otherwise_compiled() {
    if let Some(role) = role() {
        let shipped = env::var("SHIPPED").unwrap();
        if let Ok(arch) = role.parse() {
            return assert_eq!(precompile(&[&[clear()]], shipped.as_ref(), arch), Ok(1));
        }
        add_kernel_folder(shipped);
        let res = Resources::new(&Device::auto().unwrap()).unwrap();
        let Ok(gpu) = res.gpu() else { return assert_eq!(role, "cpu") };
        let mut out = Buffer::from_host(&res, &[7u32]).unwrap();
        // SAFETY: One thread writes the buffer's one value.
        unsafe { gpu.launch(clear(), 0, Grid::covering(1, 1, 1), ClearParams { out: out.write(gpu).unwrap() }) }
            .unwrap();
        assert_eq!(out.to_vec(&res).unwrap(), [0]);
        let was_compiled = res.device().kernel_cache().unwrap().exists();
        return assert_eq!(role, if was_compiled { "compiled" } else { "shipped" });
    }
    let (folder, emulator) = (tempfile::tempdir().unwrap(), emulator());
    let at = |name: &str| format!("{}/{name}", folder.path().display());
    let run = |role: &str, nvrtc: Option<&str>| {
        let variables = [("SHIPPED", &*at("shipped")), ("WARPLINE_KERNEL_CACHE", &at("cache"))];
        let variables = Vec::from_iter(variables.into_iter().chain(nvrtc.map(|nvrtc| ("WARPLINE_NVRTC", nvrtc))));
        assert_clean(&run_child(&emulator, role, &variables));
        let _ = fs::remove_dir_all(at("cache"));
    };
    run("80", None);
    run("compiled", None);
    run("cpu", Some("none"));

    run("90", None);
    run("shipped", None);
    run("shipped", Some("none"));

    for file in fs::read_dir(at("shipped")).unwrap().map(|file| file.unwrap().path()) {
        let bytes = fs::read(&file).unwrap();
        fs::write(file, &bytes[..bytes.len() / 2]).unwrap();
    }
    run("compiled", None);

    stand_in(at("unloadable").as_ref(), [13, 0], 90);
    run("90", Some(&at("unloadable")));
    run("compiled", None);
}
