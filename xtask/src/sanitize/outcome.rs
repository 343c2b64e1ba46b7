//! What one run of one test showed.

use std::collections::BTreeSet;
use std::process::Output;

/// Where an oracle allows several answers, a test prints this and a digest of the one that it got.
const FINGERPRINT: &str = "fingerprint: ";

pub enum Outcome {
    Passed { fingerprints: BTreeSet<String> },
    Failed { output: String },
}

impl Outcome {
    pub fn of(Output { status, stdout, stderr }: &Output) -> Self {
        let (stdout, stderr) = (String::from_utf8_lossy(stdout), String::from_utf8_lossy(stderr));
        if status.success() && stdout.contains("test result: ok. 1 passed") {
            return Self::passed(&stdout);
        }
        let lines = stdout.lines().chain(stderr.lines()).filter(|line| !line.is_empty() && !line.contains(FINGERPRINT));
        Self::Failed { output: format!("{}\n({status})", lines.collect::<Vec<_>>().join("\n")) }
    }

    fn passed(stdout: &str) -> Self {
        let digests = stdout.lines().filter_map(|line| line.split_once(FINGERPRINT)).map(|(_, digest)| digest.into());
        Self::Passed { fingerprints: digests.collect() }
    }

    /// Whether both passed, with different answers.
    pub fn differs_from(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Passed { fingerprints: a }, Self::Passed { fingerprints: b }) if a != b)
    }
}

#[cfg(test)]
mod tests {
    use std::process::ExitStatus;

    use super::*;

    #[test]
    fn answers_are_compared_whatever_order_threads_print_them_in() {
        let first = Outcome::passed("test a ... fingerprint: 1\nfingerprint: 2\nfinished in 1s");
        assert!(!first.differs_from(&Outcome::passed("test a ... fingerprint: 2\nfingerprint: 1\nfinished in 2s")));
        assert!(first.differs_from(&Outcome::passed("fingerprint: 1\nfingerprint: 3")));
    }

    #[test]
    fn a_process_that_ran_no_test_has_not_passed() {
        let of =
            |text: &str| Outcome::of(&Output { status: ExitStatus::default(), stdout: text.into(), stderr: vec![] });
        assert!(matches!(of("test result: ok. 1 passed; 0 failed"), Outcome::Passed { .. }));
        assert!(matches!(of("test result: ok. 0 passed; 0 failed"), Outcome::Failed { .. }));
    }
}
