//! Warpline's development chores. Run them with `cargo xtask`.

mod kernels;
mod registry;
mod report;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about)]
enum Chore {
    /// Compile every kernel variant with NVRTC, and fail on any error or warning. Needs no GPU.
    Kernels(kernels::Args),
}

fn main() -> ExitCode {
    let outcome = match Chore::parse() {
        Chore::Kernels(args) => kernels::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
