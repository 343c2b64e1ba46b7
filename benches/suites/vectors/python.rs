//! Searches through the Python package. `peers/warpline_package.py` times them, all in one run for each set.

use std::cell::OnceCell;

use serde::Deserialize;
use warpline_benches::{Bench, Outcome, python};

use super::search::TARGETS;
use super::set::{Data, Set};

#[derive(Deserialize)]
struct Answer {
    workload: String,
    seconds: f64,
    items: usize,
    recall: f64,
    is_right: bool,
}

pub fn run(bench: &Bench) {
    let is_gpu = bench.res.device().is_gpu();
    for set in Set::each(bench) {
        let answers = OnceCell::new();
        // `job` names the peers' job and its part, where they do the same work.
        let measure = |name: &str, modules: &str, job: Option<(&str, &str)>| {
            if !set.is_chosen(name) {
                return;
            }
            if let Err(why) = python::require(modules) {
                return bench.leave_out(format!("some of the suite python ({why}); see docs/benchmarks.md"));
            }
            set.measure(name, |case, data| {
                let answers = answers.get_or_init(|| ask(&set, data)).as_ref().map_err(ToString::to_string)?;
                let answer = answers.iter().find(|answer| answer.workload == name).ok_or("it was not timed")?;
                if let Some((kind, part)) = job {
                    case.job(&[&kind, &data.folder.display()]).part(part);
                }
                case.items(answer.items).took(answer.seconds).recall(answer.recall);
                Ok(answer.is_right)
            });
        };
        measure("one query", "warpline", Some(("one", "")));
        for target in TARGETS.map(|target| format!("{target:.2}")) {
            // A GPU's peers start and end on the device.
            let job = Some(("batch", &*target));
            measure(&format!("arrays, asking for {target}"), "warpline", job.filter(|_| !is_gpu));
            if is_gpu {
                measure(&format!("tensors, asking for {target}"), "warpline torch", job);
            }
        }
    }
}

fn ask(set: &Set, data: &Data) -> Outcome<Vec<Answer>> {
    let (script, path) = (set.bench.peers.join("warpline_package.py"), set.whole_file().unwrap_or(&data.folder));
    let length = if set.bench.options.quick { "--quick" } else { "--" };
    python::run(&[&script, &length, &path])?.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}
