//! `warpline kernels`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use warpline_device::Nvrtc;

use crate::Result;
use crate::global::Global;
use crate::progress::Bar;
use crate::summary::{Summary, count};

/// The architecture that the kernels are tuned for.
const DEFAULT_ARCH: u32 = 90;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to fill. Name it in WARPLINE_KERNEL_CACHE to use it
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,

    /// The architecture to compile for. May be repeated [default: the GPU's, or else sm_90]
    #[arg(long, value_name = "sm_NN", value_parser = parse_arch)]
    arch: Vec<u32>,
}

fn parse_arch(text: &str) -> std::result::Result<u32, &'static str> {
    text.strip_prefix("sm_").and_then(|number| number.parse().ok()).ok_or("give a name such as sm_90")
}

pub fn run(args: &Args, global: &Global) -> Result<Summary> {
    let device = global.open_device()?;
    let own_arch = device.compute_capability().map(|capability| 10 * capability.major() + capability.minor());
    let mut archs = BTreeSet::from_iter(args.arch.iter().copied());
    if archs.is_empty() {
        archs.insert(own_arch.unwrap_or(DEFAULT_ARCH));
    }

    let bar = Bar::new(global.quiet);
    bar.stage("compile");
    let variants: usize =
        archs.iter().map(|&arch| warpline_ann::precompile(&args.output, arch)).sum::<warpline_ann::Result<_>>()?;

    let names: Vec<_> = archs.iter().map(|arch| format!("sm_{arch}")).collect();
    let versions = archs.iter().map(|&arch| Ok(Nvrtc::for_architecture(arch)?.version().to_string()));
    let nvrtc = Vec::from_iter(versions.collect::<Result<BTreeSet<_>>>()?).join(", ");
    let folder = args.output.display().to_string();
    let mut summary = Summary::default();
    summary.line("kernels", format!("{} for {}", count(variants, "variant", "variants"), names.join(", ")));
    summary.line("NVRTC", &nvrtc).line("folder", &folder);
    summary.field("variants", variants).field("architectures", names).field("nvrtc_version", nvrtc);
    summary.field("device", device.choice().to_string()).field("peak_bytes", device.peak_bytes());
    if args.arch.is_empty() && own_arch.is_none() {
        summary.note(format!("no GPU is in use, so sm_{DEFAULT_ARCH} was assumed; --arch names another"));
    }
    Ok(summary)
}
