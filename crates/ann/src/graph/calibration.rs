//! Measuring recall against beam, and reading a beam off the measurements.

use std::ops::RangeInclusive;

use warpline_device::{Resources, Result, View};

use super::Graph;
use super::trial::{TRIAL_K, Trial};
use crate::params::MAX_BEAM;
use crate::rows::Rows;

const KS: [usize; 5] = [1, 3, 10, 30, TRIAL_K];
const BEAMS: [usize; 19] = [4, 6, 8, 10, 13, 16, 22, 30, 44, 64, 100, 140, 200, 280, 400, 560, 800, 1120, 1600];
/// A recall is trusted to this many standard errors below its mean.
const CAUTION: f64 = 2.0;
/// A trial cannot see recalls above this.
const SATURATED: f64 = 0.9995;

/// For each of [`KS`], rising beams with the share of hits that each is trusted to miss at most.
#[derive(Default)]
pub(crate) struct Calibration([Vec<(usize, f64)>; KS.len()]);

impl Calibration {
    pub(crate) fn measure(
        res: &Resources,
        graph: &Graph,
        rows: Rows,
        trial: &Trial,
        hidden: Option<View<u32>>,
    ) -> Result<Self> {
        let (mut curves, mut saturated) = (Self::default(), [false; KS.len()]);
        let nodes = graph.node_rows.len();
        for (step, beam) in BEAMS.into_iter().enumerate() {
            res.report("calibrating", step, BEAMS.len())?;
            // A walk that meets every node loses to exact search on any device.
            if beam > 4 * TRIAL_K && beam * graph.degree > nodes {
                break;
            }
            let open: Vec<usize> = (0..KS.len()).filter(|&at| !saturated[at] && KS[at] <= beam).collect();
            let Some(&last) = open.last() else { continue };
            let found = graph.search(res, rows, trial.queries(), KS[last], beam, hidden)?;
            let keys = found.buffer.to_vec(res)?;
            for at in open {
                let recall = trial.recall(&keys, found.width, graph.quantiser.depth(KS[at], beam.min(nodes)), KS[at]);
                // Half a query more, since a trial without a miss does not show that there are none.
                let unseen = 0.5 / trial.queries().len() as f64;
                curves.0[at].push((beam, 1.0 - recall.mean + CAUTION * recall.error + unseen));
                saturated[at] = recall.mean >= SATURATED;
            }
        }
        Ok(curves)
    }

    pub(crate) fn beam_for(&self, k: usize, recall: f64) -> Option<usize> {
        let beam = |at: usize| beam_on(&self.0[at], 1.0 - recall);
        let beam = match KS.iter().position(|&measured| measured >= k) {
            Some(at) if at == 0 || KS[at] == k => beam(at)?,
            Some(at) => between((KS[at - 1] as f64, beam(at - 1)?), (KS[at] as f64, beam(at)?), k as f64, 0.0..=1.0),
            // The beam needed grows more slowly than k, so this errs on the side of recall.
            None => beam(KS.len() - 1)? * k as f64 / TRIAL_K as f64,
        };
        Some((beam.ceil() as usize).max(k)).filter(|&beam| beam <= MAX_BEAM)
    }
}

fn beam_on(curve: &[(usize, f64)], allowed: f64) -> Option<f64> {
    let at = curve.iter().position(|&(_, missed)| missed <= allowed)?;
    let point = |at: usize| (curve[at].1, curve[at].0 as f64);
    Some(if at == 0 { point(at).1 } else { between(point(at - 1), point(at), allowed, f64::MIN..=-1.0 / 3.0) })
}

/// The beam at `x` on the power law through two points. If its exponent is not a `usual` one, a cliff lies somewhere
/// between them, as where a beam outgrows a cluster, and only the wider beam is safe.
fn between((x0, beam0): (f64, f64), (x1, beam1): (f64, f64), x: f64, usual: RangeInclusive<f64>) -> f64 {
    let exponent = (beam1 / beam0).ln() / (x1 / x0).ln();
    if usual.contains(&exponent) { beam0 * (x / x0).powf(exponent) } else { beam0.max(beam1) }
}
