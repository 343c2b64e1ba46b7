//! Criterion, as a function from a workload to its time.

use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use criterion::{Criterion, SamplingMode};
use serde_json::Value;

use crate::Outcome;

/// Names the folder in which Criterion leaves its estimates.
pub const FOLDER_VARIABLE: &str = "CRITERION_HOME";
/// The fewest that Criterion takes.
const SAMPLES: usize = 10;

/// The median seconds of `run`, which times itself. Sampling takes about `length`, or one run for each sample.
pub fn median_seconds(length: Duration, run: &mut dyn FnMut() -> Outcome<Duration>) -> Outcome<f64> {
    let folder = env::var_os(FOLDER_VARIABLE).ok_or("a suite must be started by the benchmark's own program")?;
    let folder = Path::new(&folder).join("workload");
    // This run compiles the kernels, which would mislead Criterion about the length of the rest.
    run()?;

    let criterion = Criterion::default().without_plots().nresamples(2000).sample_size(SAMPLES);
    let mut criterion = criterion.warm_up_time(length / 5).measurement_time(length);
    let (mut group, mut failure) = (criterion.benchmark_group("workload"), None);
    group.sampling_mode(SamplingMode::Flat).bench_function("time", |bencher| {
        bencher.iter_custom(|runs| {
            if failure.is_none() {
                match (0..runs).map(|_| run()).collect::<Outcome<Vec<_>>>() {
                    // A sample is the median of its runs, as each peer's time is.
                    Ok(mut times) => return times.select_nth_unstable(runs as usize / 2).1.mul_f64(runs as f64),
                    Err(error) => failure = Some(error),
                }
            }
            // Criterion cannot be stopped, and ends its warm-up by the clock.
            std::thread::sleep(length / 50);
            length
        });
    });
    group.finish();

    let estimates = fs::read(folder.join("time/new/estimates.json"));
    fs::remove_dir_all(folder).map_err(|_| "Criterion left no estimate; a run may have taken no time")?;
    if let Some(error) = failure {
        return Err(error);
    }
    let nanoseconds = serde_json::from_slice::<Value>(&estimates?)?["median"]["point_estimate"].as_f64();
    Ok(nanoseconds.ok_or("Criterion's estimates have no median")? / 1e9)
}
