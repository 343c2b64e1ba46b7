//! The classes of search that are audited apart, and what is kept of each.

/// What, beside its queries, decides how hard a search is.
#[derive(Clone, Copy)]
pub(crate) struct Workload {
    pub k: usize,
    pub recall: f64,
    /// The share of the segment's rows that may be found.
    pub share: f64,
    /// Whether it scans lists, and not the graph.
    pub is_ivf: bool,
    /// Whether each query gets a block of a GPU.
    pub is_by_block: bool,
    /// Only hits as near as this count. A dot product is negated.
    pub within: Option<f32>,
    /// Whether the queries lie far out from the others of their kind. What they need is not saved.
    pub is_outlier: bool,
}

/// Requests that differ by less than about 40% in each number. Their calibrated efforts allow for the rest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Class([i32; 3], [bool; 3], Option<i32>);

impl Workload {
    pub(super) fn class(&self) -> Class {
        let step = |value: f64| (2.0 * value.log2()).floor() as i32;
        let numbers = [self.k as f64, 1.0 - self.recall, self.share].map(step);
        Class(
            numbers,
            [self.is_ivf, self.is_by_block, self.is_outlier],
            self.within.map(|distance| step(distance.abs().into())),
        )
    }
}

/// The outcome of a class's audits.
#[derive(Clone, Copy)]
pub(crate) struct Learned {
    /// The latest that was audited.
    pub workload: Workload,
    pub widening: f64,
    /// The number of audited queries, and their recall at that widening.
    pub queries: usize,
    pub recall: f64,
}

impl Learned {
    /// As the index file has it.
    pub(crate) fn to_row(self) -> [f64; 8] {
        let Workload { k, recall, share, is_by_block, within, .. } = self.workload;
        let within = within.map_or(f64::NAN, f64::from);
        [k as f64, recall, share, is_by_block.into(), within, self.widening, self.queries as f64, self.recall]
    }

    /// `None` if the row is no such thing.
    pub(crate) fn from_row(row: [f64; 8], is_ivf: bool) -> Option<Self> {
        let [k, asked, share, is_by_block, within, widening, queries, recall] = row;
        let within = (!within.is_nan()).then_some(within as f32);
        let workload = Workload {
            k: k as usize,
            recall: asked,
            share,
            is_ivf,
            is_by_block: is_by_block != 0.0,
            within,
            is_outlier: false,
        };
        let are_shares = [asked, share, recall].iter().all(|share| (0.0..=1.0).contains(share));
        let learned = Self { workload, widening, queries: queries as usize, recall };
        (are_shares && k >= 1.0 && widening >= 1.0).then_some(learned)
    }
}
