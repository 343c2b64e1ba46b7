//! Running Python, for what only it reads or offers.

use std::ffi::OsStr;
use std::process::Command;

use crate::Outcome;

/// Finds the modules without importing them, which would take seconds.
const FIND_MODULES: &str = "import sys, importlib.util as u
for name in sys.argv[1].split(): u.find_spec(name) or sys.exit(f'python3 has no module {name}')";

/// What `python3` prints. If it fails, the error is its last complaint.
pub fn run(arguments: &[&dyn AsRef<OsStr>]) -> Outcome<String> {
    let output = Command::new("python3").args(arguments).output().map_err(|cause| format!("python3: {cause}"))?;
    if output.status.success() {
        return Ok(String::from_utf8(output.stdout)?);
    }
    let last = String::from_utf8_lossy(&output.stderr).trim_end().lines().last().map(str::to_owned);
    Err(last.unwrap_or(output.status.to_string()).into())
}

/// Fails unless `python3` has these modules, whose names are separated by spaces.
pub fn require(modules: &str) -> Outcome {
    run(&[&"-c", &FIND_MODULES, &modules]).map(drop)
}
