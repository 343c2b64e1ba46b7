//! What folders for a GPU host with no Rust have in common: a script named `run.sh`, and stripped programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, process};

/// Writes the script into `folder`, and returns its path.
///
/// Packing deletes files, so it only ever replaces a bundle whose script starts with the same two lines.
pub fn start(folder: &Path, text: &str) -> Result<PathBuf> {
    let script = folder.join("run.sh");
    let is_bundle = fs::read_to_string(&script).is_ok_and(|old| old.lines().take(2).eq(text.lines().take(2)));
    if !is_bundle && fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(
            format!("{} holds files that are not such a bundle; name a new or empty folder", folder.display()).into()
        );
    }
    process::stdout(Command::new("strip").arg("--version"))
        .map_err(|error| format!("{error}; install it, as with `apt install binutils`"))?;
    fs::create_dir_all(folder).map_err(|cause| format!("cannot make {}: {cause}", folder.display()))?;
    fs::write(&script, text)?;
    Ok(script)
}

pub fn copy_stripped(from: &Path, to: &Path) -> Result<()> {
    process::stdout(Command::new("strip").arg("-o").args([to, from])).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bundle_or_nothing_is_replaced() {
        let (folder, ours) = (tempfile::tempdir().unwrap(), "#!/usr/bin/env bash\n# Ours.\n");
        let script = start(&folder.path().join("new"), ours).unwrap();
        assert_eq!(start(&folder.path().join("new"), ours).unwrap(), script);
        for (folder, text) in [(folder.path(), ours), (script.parent().unwrap(), "#!/usr/bin/env bash\n# Another.\n")] {
            assert!(start(folder, text).unwrap_err().to_string().contains("not such a bundle"));
        }
        assert_eq!(fs::read_to_string(script).unwrap(), ours);
    }
}
