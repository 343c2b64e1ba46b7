//! A whole run: each suite, then the peers, then the report.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::env;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use clap::Parser;
use warpline_device::{Buffer, Device, Resources};

use crate::bench::Verdict;
use crate::case::Job;
use crate::peers::Peers;
use crate::report::Report;
use crate::{Bench, Options, Outcome, Suite, plots, sampling, table};

#[derive(Parser)]
#[command(about)]
struct Args {
    #[command(flatten)]
    options: Options,
    /// The folder of the peers' programs.
    #[arg(long, env = "WARPLINE_BENCH_PEERS", hide = true, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/peers"))]
    peers: PathBuf,
    #[arg(long, env = "WARPLINE_BENCH_COMMIT", hide = true)]
    commit: Option<String>,
    /// Be the process of this suite.
    #[arg(long, env = "WARPLINE_BENCH_SUITE", hide = true, requires = "scratch")]
    suite: Option<String>,
    #[arg(long, env = "WARPLINE_BENCH_SCRATCH", hide = true)]
    scratch: Option<PathBuf>,
}

/// The program that runs `suites`.
pub fn main(suites: &[Suite]) -> ExitCode {
    let args = Args::parse();
    let outcome = match (suites.iter().find(|suite| args.suite.as_deref() == Some(suite.0)), &args.scratch) {
        (Some(suite), Some(scratch)) => be_suite(suite, &args, scratch),
        _ => report(suites, &args),
    };
    outcome.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn be_suite(&(suite, measure): &Suite, Args { options, peers, .. }: &Args, scratch: &Path) -> Outcome {
    let (res, done) = (&Resources::new(&Device::from_env()?)?, &RefCell::default());
    let send = &|verdict| println!("\n{}", serde_json::json!(verdict));
    options.scale.iter().for_each(|&scale| measure(&Bench { res, options, scale, peers, suite, scratch, done, send }));
    Ok(())
}

fn report(suites: &[Suite], args: &Args) -> Outcome {
    let options = &args.options;
    let baseline = options.baseline.as_deref().map(Report::read).transpose()?;
    let output = options.output.as_deref().unwrap_or("bench".as_ref());
    fs::create_dir_all(output).map_err(|cause| format!("cannot make {}: {cause}", output.display()))?;
    let report = match &options.show {
        Some(path) => Report::read(path)?,
        None => measure(suites, args, output)?,
    };
    println!("{}", table::render(&report, baseline.as_ref()));
    plots::draw(&report, output)?;
    eprintln!("The results are in {}", output.display());
    match report.failures.len() {
        0 => Ok(()),
        count => Err(format!("{count} of the run's parts failed, as listed above").into()),
    }
}

fn measure(suites: &[Suite], args: &Args, output: &Path) -> Outcome<Report> {
    let sets = &args.options.sets;
    let has_twin = |at: &usize| sets[..*at].iter().any(|set| set.name == sets[*at].name && set.path.is_some());
    if let Some(at) = (0..sets.len()).find(has_twin) {
        return Err(format!("two sets are named {}; rename one", sets[at].name).into());
    }
    let device = Device::from_env()?;
    let (mut report, is_gpu, threads) = (describe(&device, args)?, device.is_gpu(), device.cpu_threads());
    drop(device);
    eprintln!("{}", report.heading());

    let (scratch, log, mut jobs) = (tempfile::tempdir()?, File::create(output.join("log.txt"))?, Vec::new());
    // The report is saved as it grows, as a GPU's time may run out at any point.
    let save =
        |report: &Report| -> Outcome { Ok(fs::write(output.join("report.json"), serde_json::to_vec_pretty(report)?)?) };
    for (suite, _) in suites {
        run_suite(suite, scratch.path(), &log, &mut report, &mut jobs, &save)?;
    }
    if report.figures.is_empty() && report.failures.is_empty() && report.left_out.is_empty() {
        let names = Vec::from_iter(suites.iter().map(|suite| suite.0)).join(", ");
        return Err(
            format!("no workload's name contains any of {:?}; the suites are {names}", args.options.filters).into()
        );
    }
    if !args.options.no_peers {
        save(&report)?;
        Peers { folder: &args.peers, chosen: &args.options.chosen_peers, is_gpu, threads, log: &log }.run(
            &jobs,
            &mut report,
            &save,
        )?;
    }
    save(&report).map(|()| report)
}

/// Adds the suite's figures to `report`, and a job to `jobs` for each.
fn run_suite(
    suite: &str,
    scratch: &Path,
    mut log: &File,
    report: &mut Report,
    jobs: &mut Vec<Job>,
    save: &dyn Fn(&Report) -> Outcome,
) -> Outcome {
    let mut command = Command::new(env::current_exe()?);
    command.args(env::args_os().skip(1)).env("WARPLINE_BENCH_SUITE", suite).env("WARPLINE_BENCH_SCRATCH", scratch);
    command.env(sampling::FOLDER_VARIABLE, scratch).stdout(Stdio::piped()).stderr(log.try_clone()?);
    let mut child = command.spawn()?;
    for line in BufReader::new(child.stdout.take().ok_or("the suite has no output")?).lines() {
        let line = line?;
        writeln!(log, "{line}")?;
        match serde_json::from_str(&line) {
            Ok(Verdict::Measured(figure, job)) => {
                eprintln!("{}, size {}: {}", figure.workload, figure.size, table::time(figure.ours.seconds));
                report.figures.push(*figure);
                jobs.push(job);
                save(report)?;
            }
            Ok(Verdict::LeftOut(why)) if report.left_out.contains(&why) => {}
            Ok(Verdict::LeftOut(why)) => report.left_out.push(why),
            Ok(Verdict::Failed(why)) => report.failures.push(why),
            // Criterion's own lines.
            Err(_) => {}
        }
    }
    let status = child.wait()?;
    report
        .failures
        .extend((!status.success()).then(|| format!("the suite {suite} ended early ({status}); see log.txt")));
    Ok(())
}

/// A report with no figures yet.
fn describe(device: &Device, args: &Args) -> Outcome<Report> {
    let mut ours = vec![env!("CARGO_PKG_VERSION").to_owned()];
    ours.extend(args.commit.iter().map(|commit| format!("at {commit}")));
    ours.extend(cfg!(debug_assertions).then(|| "(a debug build)".to_owned()));
    let mut versions = BTreeMap::from([("Warpline".to_owned(), ours.join(" "))]);
    for (name, version) in [("CUDA", device.driver_version()), ("NVRTC", device.nvrtc_version())] {
        versions.extend(version.map(|version| (name.to_owned(), version.to_string())));
    }
    if device.is_gpu()
        && let Ok(answer) = Command::new("nvidia-smi").args(["--query-gpu=driver_version", "--format=csv"]).output()
        && let Some(version) = String::from_utf8_lossy(&answer.stdout).lines().nth(1)
    {
        versions.insert("driver".to_owned(), version.to_owned());
    }

    let (res, bytes) = (Resources::new(device)?, if args.options.quick { 1 << 20 } else { 1 << 29 });
    let (from, mut to) = (Buffer::filled(&res, bytes, 1u8)?, Buffer::filled(&res, bytes, 2u8)?);
    let mut times = Vec::new();
    for _ in 0..11 {
        let start = res.record()?;
        to.view_mut().copy_from(&res, from.view())?;
        times.push(res.record()?.duration_since(&start)?);
    }
    times.sort();
    let bandwidth = 2.0 * bytes as f64 / times[times.len() / 2].as_secs_f64();
    let device = format!("{}, with {} host threads", device.name(), device.cpu_threads());
    Ok(Report { device, bandwidth, versions, ..Report::default() })
}
