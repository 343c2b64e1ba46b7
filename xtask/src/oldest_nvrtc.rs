//! The oldest supported NVRTC. A process keeps the NVRTC that it first chose, so this one is given to a child.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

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
        run(command.env("WARPLINE_NVRTC", library))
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
