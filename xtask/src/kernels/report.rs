//! What the compiler's log says about a kernel.

/// The figures that `ptxas -v` prints.
#[derive(Debug, PartialEq, Eq)]
pub struct Report {
    pub registers: u64,
    pub spilled_bytes: u64,
    /// Spills, and local arrays that did not fit in registers.
    pub stack_bytes: u64,
    pub static_shared_bytes: u64,
}

impl Report {
    /// Returns `None` if the log has no such figures.
    pub fn parse(log: &str) -> Option<Self> {
        // A function that was not inlined has figures of its own, so a unit may appear more than once.
        let figures = |unit| {
            log.match_indices(unit).filter_map(|(at, _)| log[..at].split_whitespace().next_back()?.parse::<u64>().ok())
        };
        Some(Self {
            registers: figures(" registers").max()?,
            spilled_bytes: figures(" bytes spill stores").sum(),
            stack_bytes: figures(" bytes stack frame").sum(),
            static_shared_bytes: figures(" bytes smem").sum(),
        })
    }
}

/// ptxas logs it only as information when it has had to serialize `wgmma`s.
pub fn has_warning(log: &str) -> bool {
    [": warning", "ptxas warning", "Potential Performance Loss"].iter().any(|text| log.contains(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "\
ptxas info    : 0 bytes gmem
ptxas info    : Compiling entry function 'walk' for 'sm_90'
ptxas info    : Function properties for walk
ptxas         .     24 bytes stack frame, 16 bytes spill stores, 20 bytes spill loads
ptxas info    : Used 64 registers, used 1 barriers, 24 bytes cumulative stack size, 4096 bytes smem";

    #[test]
    fn figures_are_read_from_the_log() {
        let expected = Report { registers: 64, spilled_bytes: 16, stack_bytes: 24, static_shared_bytes: 4096 };
        assert_eq!(Report::parse(LOG), Some(expected));
        assert_eq!(Report::parse(""), None);
    }

    #[test]
    fn warnings_from_either_stage_are_seen() {
        assert!(!has_warning(LOG));
        assert!(has_warning("ann/walk.cu(3): warning #177-D: variable \"x\" was declared but never referenced"));
        assert!(has_warning("ptxas warning : Value of threads per SM for entry walk is out of range"));
    }
}
