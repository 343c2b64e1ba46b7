//! The parts that ask about a whole collection. Each time includes the build.

use warpline_ann::{BuildParams, Index, Matrix, SearchParams, WithinParams};

use crate::{Bench, Outcome};

const NEIGHBORS: usize = 15;
/// The first rows, on which recall is counted by id, as `cuvs_search.py` counts it.
const CHECKED_ROWS: usize = 5000;
/// One near-copy is planted for this many rows: 50,000 in a million.
const ROWS_PER_COPY: f64 = 19.7;
/// A copy's squared distance from its row, and the one within which rows are joined, as shares of the squared length.
const NOISE: f32 = 0.02;
const WITHIN: f32 = 0.04;

impl Bench {
    pub fn neighbors(&self) -> Outcome {
        let (res, params) = (&self.res, BuildParams::new(self.metric));
        let checked = self.copy_rows(&self.base, 0..CHECKED_ROWS.min(self.base.rows()))?;
        let exact = Index::build(res, &self.base, &params.clone().exact_only())?;
        let truth = exact.search(res, &checked, &SearchParams::new(NEIGHBORS + 1))?.ids().to_vec(res)?;
        let ask = SearchParams::new(NEIGHBORS);
        let (graph, seconds) = self.time(3, || Index::build(res, &self.base, &params)?.neighbors(res, &ask))?;
        let found = graph.matrix().pattern().columns().to_vec(res)?;
        let rows = (0..).zip(truth.chunks(NEIGHBORS + 1)).zip(found.chunks(NEIGHBORS));
        let matched = rows.map(|((row, truth), found)| {
            let others = truth.iter().filter(|&&id| id != row).take(NEIGHBORS);
            others.filter(|&&id| found.contains(&(id as u32))).count()
        });
        let recall = matched.sum::<usize>() as f64 / (checked.rows() * NEIGHBORS) as f64;
        println!("{NEIGHBORS} neighbours of every row: {seconds:.3} s, recall {recall:.4}, {:?}", graph.method());
        Ok(())
    }

    /// Plants near-copies of random rows after the rest. It fails if the graph joins rows that exact search does not.
    pub fn groups(&self) -> Outcome {
        let (res, rows, dim) = (&self.res, self.base.rows(), self.base.dim());
        let (mut values, mut rng) = (self.base.to_vec(res)?, fastrand::Rng::with_seed(1));
        let square = values[..dim].iter().map(|value| value * value).sum::<f32>();
        let spread = (12.0 * NOISE * square / dim as f32).sqrt();
        let sources = Vec::from_iter((0..(rows as f64 / ROWS_PER_COPY) as usize).map(|_| rng.usize(..rows)));
        for at in sources.iter().flat_map(|source| source * dim..(source + 1) * dim) {
            values.push(values[at] + spread * (rng.f32() - 0.5));
        }
        let (planted, within) = (Matrix::from_host(res, &values, dim)?, WithinParams::new(WITHIN * square));
        let params = BuildParams::new(self.metric);
        let (groups, seconds) = self.time(1, || Index::build(res, &planted, &params)?.groups(res, &within))?;
        let firsts = groups.firsts();
        let found = sources.iter().zip(&firsts[rows..]).filter(|&(&source, &first)| firsts[source] == first).count();
        let exact = Index::build(res, &planted, &params.exact_only())?.groups(res, &within.exact())?;
        let wrong = firsts.iter().zip(exact.firsts()).filter(|&(&first, &own)| exact.firsts()[first as usize] != own);
        let count = |firsts: &[u32]| (0..).zip(firsts).filter(|&(row, &first)| row == first).count();
        println!(
            "groups: {seconds:.3} s, {found} of {} near-copies found; {} groups, and {} by exact search",
            sources.len(),
            count(firsts),
            count(exact.firsts())
        );
        match wrong.count() {
            0 => Ok(()),
            wrong => Err(format!("{wrong} rows were joined that exact search keeps apart").into()),
        }
    }
}
