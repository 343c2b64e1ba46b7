//! A folder that checks Warpline on a GPU host with no Rust.
//!
//! It holds `run.sh`, the command as `warpline`, the test binaries in `tests/`, and in `oldest-nvrtc/` a kernel cache
//! that the oldest supported NVRTC has filled.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::suite::Suite;
use crate::oldest_nvrtc::{self, OldestNvrtc};
use crate::{Result, process};

const SCRIPT: &str = include_str!("run.sh");

/// Fills `folder`, and returns the path of its script.
pub fn pack(folder: &Path, oldest: &OldestNvrtc) -> Result<PathBuf> {
    process::stdout(Command::new("strip").arg("--version"))
        .map_err(|error| format!("{error}; install it, as with `apt install binutils`"))?;
    let (script, tests, cache) = (folder.join("run.sh"), folder.join("tests"), folder.join("oldest-nvrtc"));
    check_replaceable(folder, &script)?;
    let suite = Suite::build()?;

    for stale in [&tests, &cache].into_iter().filter(|stale| stale.exists()) {
        fs::remove_dir_all(stale)?;
    }
    fs::create_dir_all(&tests).map_err(|cause| format!("cannot make {}: {cause}", tests.display()))?;
    fs::write(&script, SCRIPT)?;
    let command = folder.join("warpline");
    copy_stripped(&suite.command, &command)?;
    for binary in suite.binaries.iter().filter(|binary| binary.uses_given_device()) {
        copy_stripped(&binary.path, &tests.join(&binary.name))?;
    }
    oldest.with(Command::new(command), |command| precompile(command, &cache))?;
    Ok(script)
}

/// Packing deletes files, so it must only ever replace an earlier bundle.
fn check_replaceable(folder: &Path, script: &Path) -> Result<()> {
    let is_bundle = fs::read_to_string(script).is_ok_and(|text| text.lines().take(2).eq(SCRIPT.lines().take(2)));
    if !is_bundle && fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(
            format!("{} holds files that are not a bundle; name a new or empty folder", folder.display()).into()
        );
    }
    Ok(())
}

fn copy_stripped(from: &Path, to: &Path) -> Result<()> {
    process::stdout(Command::new("strip").arg("-o").args([to, from])).map(drop)
}

/// Compiles for the GPU at hand, or for sm_90 if there is none.
fn precompile(command: &mut Command, cache: &Path) -> Result<()> {
    let output = process::output(command.args(["kernels", "--device=auto", "--json", "-o"]).arg(cache))?;
    let text = String::from_utf8_lossy(&output.stderr);
    let summary: Value = serde_json::from_str(&text).map_err(|_| format!("with the oldest NVRTC, {text}"))?;
    oldest_nvrtc::check(summary["nvrtc_version"].as_str().unwrap_or_default())?;
    Ok(fs::write(cache.join("architecture"), summary["architectures"][0].as_str().unwrap_or_default())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bundle_or_nothing_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let (folder, script) = (folder.path(), folder.path().join("run.sh"));
        check_replaceable(&folder.join("new"), &folder.join("new/run.sh")).unwrap();
        check_replaceable(folder, &script).unwrap();
        fs::write(&script, "#!/usr/bin/env bash\n# Someone else's.\n").unwrap();
        assert!(check_replaceable(folder, &script).unwrap_err().to_string().contains("not a bundle"));
        fs::write(&script, SCRIPT).unwrap();
        check_replaceable(folder, &script).unwrap();
    }
}
