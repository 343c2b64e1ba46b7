//! `warpline sparse`.

mod algebra;
pub mod distance;

use crate::Result;
use crate::global::Global;
use crate::summary::Summary;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add two matrices of one shape
    Add(algebra::Args),
    /// Multiply two matrices
    Multiply(algebra::Args),
    /// Write the distance from each row of A to each row of B, or of A
    Distance(distance::Args),
}

pub fn run(command: &Command, global: &Global) -> Result<Summary> {
    match command {
        Command::Add(args) => algebra::run(algebra::Operation::Add, args, global),
        Command::Multiply(args) => algebra::run(algebra::Operation::Multiply, args, global),
        Command::Distance(args) => distance::run(args, global),
    }
}
