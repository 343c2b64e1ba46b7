//! A folder that checks Warpline on a GPU host with no Rust.
//!
//! It holds `run.sh`, the command as `warpline`, the test binaries in `tests/`, and in `oldest-nvrtc/` a kernel cache
//! that the oldest supported NVRTC has filled.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::suite::Suite;
use crate::bundle::{self, copy_stripped};
use crate::oldest_nvrtc::{self, OldestNvrtc};
use crate::{Result, process};

const SCRIPT: &str = include_str!("run.sh");

/// Fills `folder`, and returns the path of its script.
pub fn pack(folder: &Path, oldest: &OldestNvrtc) -> Result<PathBuf> {
    let (tests, cache) = (folder.join("tests"), folder.join("oldest-nvrtc"));
    let script = bundle::start(folder, SCRIPT)?;
    let suite = Suite::build()?;

    for stale in [&tests, &cache].into_iter().filter(|stale| stale.exists()) {
        fs::remove_dir_all(stale)?;
    }
    fs::create_dir_all(&tests).map_err(|cause| format!("cannot make {}: {cause}", tests.display()))?;
    let command = folder.join("warpline");
    copy_stripped(&suite.command, &command)?;
    for binary in suite.binaries.iter().filter(|binary| binary.uses_given_device()) {
        copy_stripped(&binary.path, &tests.join(&binary.name))?;
    }
    oldest.with(Command::new(command), |command| precompile(command, &cache))?;
    Ok(script)
}

/// Compiles for the GPU at hand, or for sm_90 if there is none.
fn precompile(command: &mut Command, cache: &Path) -> Result<()> {
    let output = process::output(command.args(["kernels", "--device=auto", "--json", "-o"]).arg(cache))?;
    let text = String::from_utf8_lossy(&output.stderr);
    let summary: Value = serde_json::from_str(&text).map_err(|_| format!("with the oldest NVRTC, {text}"))?;
    oldest_nvrtc::check(summary["nvrtc_version"].as_str().unwrap_or_default())?;
    Ok(fs::write(cache.join("architecture"), summary["architectures"][0].as_str().unwrap_or_default())?)
}

#[cfg(all(test, target_os = "linux"))]
mod tests;
