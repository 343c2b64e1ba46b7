//! The oldest supported NVRTC. A process can load only one NVRTC, so this one is given to a child.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use warpline_device::Nvrtc;

use crate::Result;

const VARIABLE: &str = "WARPLINE_OLDEST_NVRTC";

#[derive(clap::Args)]
pub struct OldestNvrtc {
    /// The folder that holds the oldest supported NVRTC's library.
    #[arg(long = "oldest-nvrtc", value_name = "DIR", env = VARIABLE)]
    folder: Option<PathBuf>,
}

impl OldestNvrtc {
    /// Calls `run` with `command` set to load this NVRTC. If none was named, says what is left unchecked.
    pub fn with(&self, mut command: Command, run: impl FnOnce(&mut Command) -> Result<()>) -> Result<()> {
        let Some(folder) = &self.folder else {
            eprintln!("warning: NVRTC {}, the oldest supported, was not checked; {}", Nvrtc::OLDEST, remedy());
            return Ok(());
        };
        let library = folder.join(format!("libnvrtc.so.{}", Nvrtc::OLDEST.major()));
        let library = fs::canonicalize(&library)
            .map_err(|cause| format!("cannot open {}: {cause}; {}", library.display(), remedy()))?;
        // The bare name is tried first. PyPI's package lacks it, so an installed toolkit would win.
        let alias = tempfile::tempdir()?;
        link(library, alias.path().join("libnvrtc.so"))?;
        run(command.env("LD_LIBRARY_PATH", env::join_paths([alias.path(), &fs::canonicalize(folder)?])?))
    }
}

/// Fails unless `version` is the oldest supported.
pub fn check(version: &str) -> Result<()> {
    if version == Nvrtc::OLDEST.to_string() {
        return Ok(());
    }
    Err(format!("the folder named for NVRTC {} holds {version}; {}", Nvrtc::OLDEST, remedy()).into())
}

fn remedy() -> String {
    let (version, major) = (Nvrtc::OLDEST, Nvrtc::OLDEST.major());
    format!(
        "`pip install --target DIR 'nvidia-cuda-nvrtc-cu{major}=={version}.*'`, and name DIR/nvidia/cuda_nvrtc/lib in \
         --oldest-nvrtc or {VARIABLE}"
    )
}

#[cfg(unix)]
use std::os::unix::fs::symlink as link;

#[cfg(not(unix))]
use std::fs::hard_link as link;
