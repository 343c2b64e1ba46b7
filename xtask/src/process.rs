//! Running other programs, with errors that name them.

use std::io;
use std::process::{Command, ExitStatus, Output};

use crate::Result;

/// Runs a program on our own standard streams.
pub fn status(command: &mut Command) -> Result<ExitStatus> {
    command.status().map_err(|cause| not_started(command, &cause).into())
}

/// Runs a program and keeps what it prints, whether or not it succeeds.
pub fn output(command: &mut Command) -> Result<Output> {
    command.output().map_err(|cause| not_started(command, &cause).into())
}

/// The standard output of a program that must succeed.
pub fn stdout(command: &mut Command) -> Result<String> {
    let Output { status, stdout, stderr } = output(command)?;
    if !status.success() {
        let (program, complaint) = (command.get_program().display(), String::from_utf8_lossy(&stderr));
        return Err(format!("{program} failed ({status})\n{complaint}").trim_end().into());
    }
    Ok(String::from_utf8_lossy(&stdout).into_owned())
}

fn not_started(command: &Command, cause: &io::Error) -> String {
    format!("cannot run {}: {cause}", command.get_program().display())
}
