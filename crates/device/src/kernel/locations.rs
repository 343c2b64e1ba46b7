//! Where NVRTC may be installed: stated paths, then Python and conda environments, then the system.

use std::collections::HashSet;
use std::env;
use std::path::{self, Path, PathBuf};
use std::sync::Mutex;

use crate::lock;

const VARIABLE: &str = "WARPLINE_NVRTC";

/// Left to the system's loader, which also finds a copy that the process has loaded already.
const NAMES: &[&str] = match cfg!(windows) {
    true => &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"],
    false => &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"],
};

/// Where pip's packages put it, under `site-packages`: NVIDIA's for CUDA 13 and 12, and PyTorch's on Windows.
const IN_PACKAGES: &[&str] = match cfg!(windows) {
    true => &["nvidia/cu13/bin/x86_64", "nvidia/cuda_nvrtc/bin", "torch/lib"],
    false => &["nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"],
};

/// Where a toolkit or a conda environment keeps it.
const IN_TOOLKIT: &[&str] = if cfg!(windows) { &["bin/x64", "bin", "Library/bin"] } else { &["lib64", "lib"] };

static ADDED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Has NVRTC looked for in this folder, and in NVIDIA's pip packages under it. Call it before a GPU is opened.
///
/// The folder comes after those in `WARPLINE_NVRTC` and `LD_LIBRARY_PATH`, and before all others.
pub fn add_nvrtc_folder(folder: impl Into<PathBuf>) {
    lock(&ADDED).push(folder.into());
}

/// Each library once, in the order in which to try them. All but [`NAMES`] are absolute paths.
pub(super) fn candidates() -> Vec<PathBuf> {
    if env::var_os(VARIABLE).is_some_and(|value| value == "none") {
        return Vec::new();
    }
    let stated = paths_in(VARIABLE).into_iter().flat_map(|path| {
        // What was stated and holds nothing is tried too, so that the report names it.
        Some(libraries_under(&path)).filter(|found| !found.is_empty()).unwrap_or_else(|| vec![path])
    });
    let mut folders = paths_in("LD_LIBRARY_PATH");
    folders.extend_from_slice(&lock(&ADDED));
    folders
        .extend(python_prefixes().iter().flat_map(|prefix| [site_packages(prefix), library_folders(prefix)].concat()));
    folders.extend(toolkits().iter().flat_map(|toolkit| library_folders(toolkit)));

    let mut seen = HashSet::new();
    let files = stated.chain(folders.iter().flat_map(|folder| libraries_under(folder)));
    let files = files.flat_map(path::absolute).filter(|file| seen.insert(file.canonicalize().unwrap_or(file.clone())));
    files.chain(NAMES.iter().map(PathBuf::from)).collect()
}

fn paths_in(variable: &str) -> Vec<PathBuf> {
    env::split_paths(&env::var_os(variable).unwrap_or_default()).filter(|path| !path.as_os_str().is_empty()).collect()
}

/// What a folder holds with a name that starts with `prefix`, highest version first.
fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let named = entries.filter(|entry| entry.file_name().to_str().is_some_and(|name| name.starts_with(prefix)));
    let mut paths = Vec::from_iter(named.map(|entry| entry.path()));
    paths.sort_by(|a, b| b.cmp(a));
    paths
}

fn libraries_under(folder: &Path) -> Vec<PathBuf> {
    let prefix = if cfg!(windows) { "nvrtc64_" } else { "libnvrtc.so" };
    let folders = [folder.to_owned()].into_iter().chain(IN_PACKAGES.iter().map(|package| folder.join(package)));
    folders.flat_map(|folder| entries(&folder, prefix)).collect()
}

/// The environment that this program was installed into, the active ones, those of each Python on the `PATH`, and where
/// pip installs without one.
fn python_prefixes() -> Vec<PathBuf> {
    let prefix_of = |bin: PathBuf| {
        let has_python = bin.is_absolute() && bin.join(if cfg!(windows) { "python.exe" } else { "python3" }).exists();
        let is_prefix = cfg!(windows) && !bin.ends_with("Scripts");
        has_python.then(|| if is_prefix { bin } else { bin.with_file_name("") })
    };
    let own = env::current_exe().ok().and_then(|program| prefix_of(program.parent()?.to_owned()));
    let mut prefixes = Vec::from_iter(own);
    prefixes.extend(["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().flat_map(paths_in));
    prefixes.extend(paths_in("PATH").into_iter().filter_map(prefix_of));
    if cfg!(unix) {
        prefixes.extend(env::home_dir().map(|home| home.join(".local")).into_iter().chain(["/usr/local".into()]));
    }
    prefixes
}

fn site_packages(prefix: &Path) -> Vec<PathBuf> {
    let versions = if cfg!(windows) { vec![prefix.join("Lib")] } else { entries(&prefix.join("lib"), "python3") };
    versions.iter().flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name))).collect()
}

fn library_folders(prefix: &Path) -> Vec<PathBuf> {
    IN_TOOLKIT.iter().map(|folder| prefix.join(folder)).collect()
}

fn toolkits() -> Vec<PathBuf> {
    let mut toolkits = ["CUDA_HOME", "CUDA_PATH"].map(paths_in).concat();
    if cfg!(unix) {
        toolkits.push("/usr/local/cuda".into());
        toolkits.extend(["/usr/local", "/opt"].into_iter().flat_map(|folder| entries(Path::new(folder), "cuda")));
    }
    toolkits
}
