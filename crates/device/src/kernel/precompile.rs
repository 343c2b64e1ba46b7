//! Filling a kernel cache ahead of time.

use std::path::Path;

use rayon::prelude::*;

use super::{AnyKernel, DiskCache, Nvrtc, Program};
use crate::{Error, Result};

const OLDEST_ARCH: u32 = 80;

/// Compiles every variant in these registries for `sm_{arch}` into `folder`, and returns how many there are.
///
/// Entries that are already there are replaced, since their key does not say which NVRTC made them.
pub fn precompile(registries: &[&[&dyn AnyKernel]], folder: &Path, arch: u32) -> Result<usize> {
    if arch < OLDEST_ARCH {
        return Err(Error::invalid("arch", format!("is sm_{arch}, but Warpline needs sm_{OLDEST_ARCH} or newer")));
    }
    let (nvrtc, cache) = (Nvrtc::load()?.targeting(arch)?, DiskCache::at(folder.to_owned()));
    let programs = registries
        .iter()
        .flat_map(|kernels| kernels.iter())
        .flat_map(|&kernel| (0..kernel.variants()).map(move |variant| Program::new(kernel, variant, arch)))
        .collect::<Result<Vec<_>>>()?;
    programs.par_iter().with_max_len(1).try_for_each(|program| {
        cache.write(program, nvrtc.version(), &nvrtc.compile(program, &[])?.cubin).map_err(|cause| {
            Error::invalid("folder", format!("{} cannot be written: {cause}; choose another", folder.display()))
        })
    })?;
    Ok(programs.len())
}
