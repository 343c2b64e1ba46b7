//! k-means of a set's first rows, by L2 whatever the set's metric.

use warpline_ann::{Clustering, KMeansParams, Matrix, kmeans};
use warpline_benches::{Bench, Case, Outcome};

use super::gap;
use super::set::{Data, Set};

const MOST_ROWS: usize = 2_000_000;
/// A round takes the difference between runs of 1 and of 1 + this many, over this many. As in `flash_kmeans_rounds.py`.
const TIMED_ROUNDS: usize = 10;
const CHECKED_ROWS: usize = 16;

pub fn run(bench: &Bench) {
    for set in Set::each(bench).map(|set| set.at_most(MOST_ROWS)) {
        let counts = [1024, 16_384].map(|usual| if bench.res.device().is_gpu() { usual } else { usual / 16 });
        for clusters in counts.into_iter().filter(|clusters| 8 * clusters <= set.rows) {
            set.measure(&format!("a round into {clusters}"), |case, data| a_round(case, data, clusters));
            set.measure(&format!("all the way into {clusters}"), |case, data| all_the_way(case, data, clusters));
        }
    }
}

/// The median seconds of a few calls after a first, and their result.
fn timed(case: &Case, data: &Data, params: &KMeansParams, calls: usize) -> Outcome<(f64, Clustering)> {
    let (mut found, mut times) = (kmeans(data.res, &data.base, params)?, Vec::new());
    for _ in 0..calls {
        times.push(case.once(&mut || Ok(kmeans(data.res, &data.base, params).map(|again| found = again)?))?);
    }
    times.sort();
    Ok((times[calls / 2].as_secs_f64(), found))
}

/// Starts from the first rows, as the peer does.
fn a_round(case: &mut Case, data: &Data, clusters: usize) -> Outcome<bool> {
    let start = Matrix::from_host(data.res, &data.file.floats(0..clusters)?, data.base.dim())?;
    let params = |rounds| KMeansParams::new(clusters).start(&start).tolerance(0.0).max_rounds(rounds);
    let (short, first) = timed(case, data, &params(1), 3)?;
    let (long, last) = timed(case, data, &params(1 + TIMED_ROUNDS), 3)?;
    // On a tiny set, noise can hide the difference. The whole of the longer run then counts.
    let seconds = if long > short { long - short } else { long };
    case.job(&[&"kmeans", &data.folder.display(), &clusters]).took(seconds / TIMED_ROUNDS as f64);
    case.note(format!("inertia {:.5e} after {} rounds, {long:.3} s with the labels", last.inertia, last.rounds));
    Ok(last.inertia < first.inertia && last.rounds == 1 + TIMED_ROUNDS && labels_are_nearest(data, &last)?)
}

/// The default call: seeding, rounds until the centres settle, and the labels.
fn all_the_way(case: &mut Case, data: &Data, clusters: usize) -> Outcome<bool> {
    let (seconds, found) = timed(case, data, &KMeansParams::new(clusters), 1)?;
    case.took(seconds).note(format!("inertia {:.5e} after {} rounds", found.inertia, found.rounds));
    labels_are_nearest(data, &found)
}

fn labels_are_nearest(data: &Data, found: &Clustering) -> Outcome<bool> {
    let (dim, checked) = (data.base.dim(), data.base.rows() - CHECKED_ROWS..data.base.rows());
    let (centres, labels) = (found.centres.matrix().to_vec(data.res)?, found.labels.slice(checked.clone()));
    Ok(data.file.floats(checked)?.chunks(dim).zip(labels.to_vec(data.res)?).all(|(row, label)| {
        let gaps = Vec::from_iter(centres.chunks(dim).map(|centre| gap(row, centre)));
        gaps.iter().all(|other| gaps[label as usize] <= other * (1.0 + 1e-6))
    }))
}
