//! `cargo xtask kernels`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rayon::prelude::*;
use warpline_device::{AnyKernel, Error, compile_verbose};

use crate::registry;
use crate::report::{Report, has_warning};

#[derive(clap::Args)]
pub struct Args {
    /// Compile for this architecture. May be repeated.
    #[arg(long, value_name = "sm_NN", default_value = "sm_90", value_parser = parse_arch)]
    arch: Vec<u32>,
    /// Fill this folder as a kernel cache, for WARPLINE_KERNEL_CACHE.
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Compile only the kernels whose name or file contains this.
    filter: Option<String>,
}

fn parse_arch(text: &str) -> Result<u32, &'static str> {
    text.strip_prefix("sm_").and_then(|number| number.parse().ok()).ok_or("expected a name such as sm_90")
}

pub fn run(args: &Args) -> Result<(), String> {
    let filter = args.filter.as_deref().unwrap_or_default();
    let mut jobs = Vec::new();
    for kernel in registry::kernels() {
        if kernel.name().contains(filter) || kernel.source().path.contains(filter) {
            for &arch in &args.arch {
                jobs.extend((0..kernel.variants()).map(|variant| Job { kernel, variant, arch }));
            }
        }
    }
    if jobs.is_empty() {
        return Err(format!("no kernel's name or file contains {filter:?}"));
    }

    let outcomes: Vec<_> = jobs.par_iter().with_max_len(1).map(|job| job.run(args)).collect();
    let width = jobs.iter().map(|job| job.label().len()).max().unwrap_or(0);
    // A set, because a missing compiler fails every job with the same message.
    let mut failures = BTreeSet::new();
    for (job, outcome) in jobs.iter().zip(&outcomes) {
        match outcome {
            Ok(Report { registers, spilled_bytes, stack_bytes, static_shared_bytes }) => println!(
                "{:width$}  {registers:3} registers  {spilled_bytes:4} B spilled  {stack_bytes:4} B stack  \
                 {static_shared_bytes:5} B static shared",
                job.label()
            ),
            Err(failure) => drop(failures.insert(failure)),
        }
    }
    failures.iter().for_each(|failure| eprintln!("{failure}\n"));
    match outcomes.iter().filter(|outcome| outcome.is_err()).count() {
        0 => Ok(()),
        failed => Err(format!("{failed} of {} variants failed", jobs.len())),
    }
}

struct Job {
    kernel: &'static dyn AnyKernel,
    variant: usize,
    arch: u32,
}

impl Job {
    fn label(&self) -> String {
        let defines = self.kernel.defines(self.variant).unwrap_or_default();
        let defines: String = defines.iter().map(|(name, value)| format!(" {name}={value}")).collect();
        format!("sm_{} {}{defines}", self.arch, self.kernel.name())
    }

    fn run(&self, args: &Args) -> Result<Report, String> {
        let failure = |log: &str| format!("{}:\n{log}", self.label());
        let compiled = compile_verbose(self.kernel, self.variant, self.arch).map_err(|error| match error {
            Error::Compile { log, .. } => failure(&log),
            other => other.to_string(),
        })?;
        let (log, name) = (compiled.log(), self.kernel.name());
        if has_warning(log) {
            return Err(failure(log));
        }
        let report = Report::parse(log).filter(|_| log.contains(&format!("entry function '{name}'")));
        let report = report.ok_or_else(|| failure(&format!("there is no `extern \"C\" __global__ void {name}`")))?;
        if let Some(folder) = &args.output {
            compiled.store(folder).map_err(|error| format!("cannot write to {}: {error}", folder.display()))?;
        }
        Ok(report)
    }
}
