//! Lloyd's rounds, from the first centres until they settle.

use warpline_device::{Buffer, Resources, Result};
use warpline_sort::{Operator, reduce};

use super::assign::{group, run_in_slices};
use super::means::Means;
use super::seeding::draw_candidates;
use super::ward::merge_down;
use super::{Buckets, KMeansParams, update};
use crate::Metric;
use crate::common::{Scratch, mix};
use crate::distance::Nearest;
use crate::quantize::{Codes, CodesView, Encoder, Encoding, Scaling, TrainingSample};
use crate::vectors::Rows;

/// Halves blur the clusters if the inertia is less than this share of the codes' squared lengths.
const LEAST_HALF_INERTIA: f64 = 1e-3;
/// A half code whose bias is this large may have been clamped.
const CLAMPED_BIAS: f32 = (1 << 28) as f32;
/// Reading the inertia waits for the device, so it is done once in this many rounds.
const CHECK_ROUNDS: usize = 4;

pub(super) struct Settled {
    /// Under cosine, only their directions count.
    pub means: Vec<f32>,
    pub rounds: usize,
}

/// Gives `None` if `encoding`, which is fp16 or fp32, proves too coarse for these rows.
pub(super) fn settle(
    res: &Resources,
    rows: Rows,
    sample: &TrainingSample,
    encoding: Encoding,
    params: &KMeansParams,
) -> Result<Option<Settled>> {
    let (plain, is_cosine) = (Encoder::plain(encoding), params.metric == Metric::Cosine);
    let scaling = (!is_cosine).then(|| Scaling::fit(res, sample, &[plain])).transpose()?;
    let unit = Encoder { length: 1.0, ..plain };
    let (for_rows, for_means) = scaling.as_ref().map_or((unit, unit), |scaling| (scaling.apply(plain), plain));
    let codes = for_rows.encode(res, rows)?;
    let codes = codes.view();
    let mut least_inertia = 0.0;
    if encoding == Encoding::Fp16 {
        let biases = codes.biases.cast::<f32>().to_vec(res)?;
        if biases.iter().any(|&bias| -bias >= CLAMPED_BIAS) {
            return Ok(None);
        }
        least_inertia = LEAST_HALF_INERTIA * biases.into_iter().map(|bias| -f64::from(bias)).sum::<f64>();
    }

    let lloyd = Lloyd { codes, for_means, least_inertia, params };
    let mut best: Option<Run> = None;
    for attempt in 0..params.tries_for(rows.len(), rows.dim) {
        let centres = match &params.start {
            Some(start) => for_rows.encode(res, Rows::of_floats(start.view(), rows.dim))?,
            // Inverted, since `mix` leaves 0 as it is.
            None => lloyd.seed(res, mix(mix(!params.seed).wrapping_add(attempt as u64)))?,
        };
        let Some(run) = lloyd.run(res, centres)? else { return Ok(None) };
        best = best.filter(|best| best.inertia <= run.inertia).or(Some(run));
    }
    let Run { groups, rounds, .. } = best.expect("there is at least one try");

    // Under L2 the rows themselves give the last means, which no code has then rounded.
    let last = if is_cosine { Means::of_codes(codes) } else { Means::of_rows(rows) };
    let mut means = last.run(res, &groups)?.to_vec(res)?;
    if last.rows.dim > rows.dim {
        means = means.chunks(last.rows.dim).flat_map(|mean| &mean[..rows.dim]).copied().collect();
    }
    Ok(Some(Settled { means, rounds }))
}

struct Lloyd<'a> {
    codes: CodesView<'a>,
    for_means: Encoder<'a>,
    /// Below this, the codes are too coarse.
    least_inertia: f64,
    params: &'a KMeansParams,
}

struct Run {
    groups: Buckets,
    /// In the codes' units.
    inertia: f64,
    rounds: usize,
}

impl Lloyd<'_> {
    fn seed(&self, res: &Resources, seed: u64) -> Result<Codes> {
        let (codes, clusters) = (self.codes, self.params.clusters);
        let means = merge_down(res, codes, &draw_candidates(res, codes, clusters, seed)?, clusters)?;
        self.for_means.encode(res, Rows::of_floats(means.view(), codes.encoding.columns(codes.code_bytes)))
    }

    fn run(&self, res: &Resources, mut centres: Codes) -> Result<Option<Run>> {
        let (codes, &KMeansParams { clusters, max_rounds, tolerance, .. }) = (self.codes, self.params);
        let (mut separations, mut last_inertia, mut rounds) = (Buffer::scratch(res, codes.len())?, f64::INFINITY, 0);
        loop {
            let report = || res.report("clustering", rounds, max_rounds);
            let keys = run_in_slices(res, Nearest::new(codes, centres.view(), 1), &report)?;
            let groups = group(res, codes, keys, clusters, None, Some(&mut separations))?;
            rounds += 1;
            if rounds % CHECK_ROUNDS == 1 || rounds == max_rounds {
                let inertia = reduce(res, &separations, Operator::Sum)?.unwrap_or_default();
                if inertia < self.least_inertia {
                    return Ok(None);
                }
                let has_settled =
                    tolerance > 0.0 && last_inertia - inertia <= CHECK_ROUNDS as f64 * tolerance * inertia;
                if has_settled || rounds == max_rounds {
                    return Ok(Some(Run { groups, inertia, rounds }));
                }
                last_inertia = inertia;
            }
            centres = update(res, codes, &groups, rounds, &self.for_means)?;
        }
    }
}
