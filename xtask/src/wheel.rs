//! `cargo xtask wheel`: the Python wheel, with every kernel compiled ahead of time.

use std::fs;
use std::path::Path;
use std::process::Command;

use warpline_device::Nvrtc;

use crate::kernels::parse_arch;
use crate::{Result, cargo, process};

/// `pyproject.toml` packs this folder, and the extension module looks in it.
const KERNELS: &str = "crates/python/python/warpline/_kernels";

#[derive(clap::Args)]
pub struct Args {
    /// An architecture to compile for. May be repeated.
    #[arg(long, value_name = "sm_NN", required = true, value_parser = parse_arch)]
    arch: Vec<u32>,
    /// The arguments of `maturin build`.
    #[arg(last = true, default_value = "--release")]
    maturin: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    process::stdout(Command::new("maturin").arg("--version"))
        .map_err(|error| format!("{error}; install it, as with `pip install maturin`"))?;
    args.arch.iter().try_for_each(|&arch| Nvrtc::for_architecture(arch).map(drop))?;

    // Kernels that were left there would go into every later wheel.
    let folder = cargo::workspace().join(KERNELS);
    remove(&folder)?;
    let built = build(args, &folder);
    built.and(remove(&folder))
}

fn build(args: &Args, folder: &Path) -> Result<()> {
    for &arch in &args.arch {
        let nvrtc = Nvrtc::for_architecture(arch)?.version();
        eprintln!("Compiling for sm_{arch} with NVRTC {nvrtc}, for drivers of CUDA {} and newer", nvrtc.major());
        warpline_ann::precompile(folder, arch)?;
    }
    let mut maturin = Command::new("maturin");
    let status = process::status(maturin.arg("build").args(&args.maturin).current_dir(cargo::workspace()))?;
    if status.success() { Ok(()) } else { Err(format!("maturin failed ({status})").into()) }
}

fn remove(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder).map_err(|cause| format!("cannot remove {}: {cause}", folder.display()))?;
    }
    Ok(())
}
