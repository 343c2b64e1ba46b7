//! The `warpline` command.

fn main() -> std::process::ExitCode {
    warpline::main(std::env::args_os()).into()
}
