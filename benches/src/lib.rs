//! What times Warpline's benchmarks, runs their peers and reports on both. The workloads are in `suites/`.
//!
//! Each suite and each peer runs in a process of its own, in turn, so that it has the whole device to itself.

mod bench;
mod case;
mod options;
mod peers;
mod plots;
pub mod python;
mod report;
mod run;
mod sampling;
mod table;

pub use bench::{Bench, Suite};
pub use case::Case;
pub use options::{Options, SetSource};
pub use run::main;

/// Any error here is one message for the user.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

/// The result of a step of a benchmark.
pub type Outcome<T = ()> = Result<T, Failure>;
