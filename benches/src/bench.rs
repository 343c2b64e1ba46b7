//! What a suite is given: the device, the sizes, and the way to measure a workload.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use warpline_device::{Error, Resources};

use crate::case::Job;
use crate::report::Figure;
use crate::{Case, Failure, Options, Outcome};

/// How much smaller than a GPU's the sizes are on a CPU, and with `--quick`.
const CPU_DIVISOR: f64 = 16.0;
const QUICK_DIVISOR: f64 = 1024.0;

/// A name, and the function that measures its workloads.
pub type Suite = (&'static str, fn(&Bench));

/// What a suite's process says of a workload, as a line of JSON.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Verdict {
    Measured(Box<Figure>, Job),
    LeftOut(String),
    Failed(String),
}

/// One suite's run at one scale.
pub struct Bench<'a> {
    /// The device under test.
    pub res: &'a Resources,
    /// The command line.
    pub options: &'a Options,
    /// The factor of `--scale` for this run.
    pub scale: f64,
    /// The folder of the peers' programs.
    pub peers: &'a Path,
    pub(crate) suite: &'static str,
    pub(crate) scratch: &'a Path,
    /// Some workloads have the same size at every scale.
    pub(crate) done: &'a RefCell<HashSet<(String, usize)>>,
    pub(crate) send: &'a dyn Fn(Verdict),
}

impl Bench<'_> {
    /// What to use in place of a length that suits a GPU.
    pub fn len(&self, usual: usize) -> usize {
        ((usual as f64 * self.factor()) as usize).max(1)
    }

    /// As [`len`](Self::len), where the work grows with the length to the power `dimensions`.
    pub fn side(&self, usual: usize, dimensions: u8) -> usize {
        ((usual as f64 * self.factor().powf(1.0 / f64::from(dimensions))).round() as usize).max(2)
    }

    fn factor(&self) -> f64 {
        match (self.options.quick, self.res.device().is_gpu()) {
            (true, _) => self.scale / QUICK_DIVISOR,
            (false, false) => self.scale / CPU_DIVISOR,
            (false, true) => self.scale,
        }
    }

    /// A place for a file that peers or later suites read. It lasts until the whole run ends.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.scratch.join(name)
    }

    /// Resources whose peak memory is their own.
    pub fn metered(&self) -> Outcome<Resources> {
        Ok(Resources::new(&self.res.device().with_memory_limit(usize::MAX))?)
    }

    /// Reports what keeps workloads from even being named, such as a bad file.
    pub fn fail(&self, why: Failure) {
        (self.send)(Verdict::Failed(why.to_string()));
    }

    /// Reports workloads that cannot run here, which is no failure.
    pub fn leave_out(&self, why: String) {
        (self.send)(Verdict::LeftOut(why));
    }

    /// Whether the command line asks for this workload.
    pub fn is_chosen(&self, name: &str) -> bool {
        let (workload, filters) = (format!("{}/{name}", self.suite), &self.options.filters);
        filters.is_empty() || filters.iter().any(|filter| workload.contains(filter))
    }

    /// Runs a workload, if it is chosen. `body` returns whether its result was right: only then is its time reported.
    pub fn measure(&self, name: &str, size: usize, body: impl FnOnce(&mut Case) -> Outcome<bool>) {
        let workload = format!("{}/{name}", self.suite);
        if !self.is_chosen(name) || !self.done.borrow_mut().insert((workload.clone(), size)) {
            return;
        }
        let label = format!("{workload}, size {size}");
        let length = Duration::from_millis(if self.options.quick { 20 } else { 150 });
        let mut case = Case::new(self.res, length, workload, size);
        (self.send)(match body(&mut case) {
            Ok(true) if case.figure.ours.seconds > 0.0 => Verdict::Measured(Box::new(case.figure), case.job),
            Ok(true) => Verdict::Failed(format!("{label}: it was not timed")),
            Ok(false) => Verdict::Failed(format!("{label}: the result is wrong")),
            // Under a limit that the workload set itself, running out is a failure.
            Err(error) if let Some(Error::OutOfMemory { limit: None, .. }) = error.downcast_ref() => {
                Verdict::LeftOut(format!("{label}: {error}"))
            }
            Err(error) => Verdict::Failed(format!("{label}: {error}")),
        });
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};
    use warpline_device::{Buffer, Device};

    use super::*;

    fn verdicts(arguments: &[&str], suite: impl Fn(&Bench)) -> Vec<String> {
        let matches =
            Options::augment_args(clap::Command::new("bench").no_binary_name(true)).get_matches_from(arguments);
        let (options, res) = (&Options::from_arg_matches(&matches).unwrap(), &Resources::new(&Device::cpu()).unwrap());
        let (said, done) = (RefCell::new(Vec::new()), &RefCell::default());
        let send = &|verdict| {
            said.borrow_mut().push(match verdict {
                Verdict::Measured(figure, _) => format!("{} took {}", figure.workload, figure.ours.seconds),
                Verdict::LeftOut(_) => "too large".to_owned(),
                Verdict::Failed(why) => why,
            });
        };
        suite(&Bench {
            res,
            options,
            scale: 1.0,
            peers: Path::new(""),
            suite: "sort",
            scratch: Path::new(""),
            done,
            send,
        });
        said.take()
    }

    fn timed(is_right: bool) -> impl Fn(&mut Case) -> Outcome<bool> {
        move |case| {
            case.took(2.0);
            Ok(is_right)
        }
    }

    #[test]
    fn only_a_right_result_has_a_time() {
        let said = verdicts(&[], |bench| {
            bench.measure("wrong", 1, timed(false));
            bench.measure("untimed", 1, |_| Ok(true));
            bench.measure("right", 1, timed(true));
        });
        let expected = ["sort/wrong, size 1: the result is wrong", "sort/untimed, size 1: it was not timed"];
        assert_eq!(said, [expected[0], expected[1], "sort/right took 2"]);
    }

    #[test]
    fn a_full_device_is_no_failure_but_a_broken_limit_is() {
        let said = verdicts(&[], |bench| {
            let limited = Resources::new(&bench.res.device().with_memory_limit(8)).unwrap();
            bench.measure("large", 1, |_| Err(Error::exhausted(9).into()));
            bench.measure("large", 2, |_| Ok(Buffer::<u8>::with_capacity(&limited, 9)?.is_empty()));
        });
        assert!(said[0] == "too large" && said[1].starts_with("sort/large, size 2: cannot allocate"), "{said:?}");
    }

    #[test]
    fn a_workload_runs_once_for_each_size_and_only_if_chosen() {
        let said = verdicts(&["rt/keys"], |bench| {
            [("keys", 1), ("pairs", 1), ("keys", 1), ("keys", 2)]
                .into_iter()
                .for_each(|(name, size)| bench.measure(name, size, timed(true)));
        });
        assert_eq!(said, ["sort/keys took 2"; 2]);
    }
}
