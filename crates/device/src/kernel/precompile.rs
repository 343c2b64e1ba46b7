//! Compiling ahead of time, which needs NVRTC but no GPU.

use std::path::Path;

use rayon::prelude::*;

use super::nvrtc::Compiled;
use super::{AnyKernel, DiskCache, Nvrtc, Program};
use crate::{Error, Result};

const OLDEST_ARCH: u32 = 80;

/// Compiles a variant for `sm_{arch}`, and adds it to the kernel cache in `folder` if there is one.
///
/// An entry that is already there is replaced, since its key does not say which NVRTC made it.
pub fn compile(kernel: &dyn AnyKernel, variant: usize, arch: u32, folder: Option<&Path>) -> Result<Compiled> {
    let (program, nvrtc) = (Program::new(kernel, variant, arch)?, Nvrtc::for_architecture(arch)?);
    let compiled = nvrtc.compile(&program, &["--ptxas-options=-v"])?;
    if let Some(folder) = folder {
        DiskCache::at(folder.to_owned()).write(&program, nvrtc.version(), &compiled.cubin).map_err(|cause| {
            Error::invalid("folder", format!("{} cannot be written: {cause}; choose another", folder.display()))
        })?;
    }
    Ok(compiled)
}

/// Compiles every variant in these registries for `sm_{arch}` into `folder`, and returns how many there are.
pub fn precompile(registries: &[&[&dyn AnyKernel]], folder: &Path, arch: u32) -> Result<usize> {
    if arch < OLDEST_ARCH {
        return Err(Error::invalid("arch", format!("is sm_{arch}, but Warpline needs sm_{OLDEST_ARCH} or newer")));
    }
    let jobs: Vec<_> =
        registries.concat().into_iter().flat_map(|kernel| (0..kernel.variants()).map(move |n| (kernel, n))).collect();
    jobs.par_iter().with_max_len(1).try_for_each(|&(kernel, n)| compile(kernel, n, arch, Some(folder)).map(drop))?;
    Ok(jobs.len())
}
