//! Times the build and the searches on a set of vectors, on the device in `WARPLINE_DEVICE`.
//!
//! `bench SET_FOLDER [build] [search] [exact] [dial] [graph-dial] [neighbors] [groups] [l2|cosine|dot]`, and for an
//! index in service, `[one] [searcher] [filters] [churn] [open] [soak=SECONDS] [export=FILE]`
//!
//! The folder holds `base.fbin` and `query.fbin`. With a `truth.ibin`, `search` counts recall by id, as the peers'
//! programs do; all else is counted by distance against exact search. Times are warm medians with the data on the
//! device, and include checking the queries and waiting for the result.

mod neighbors;
mod service;
mod soak;

use std::error::Error;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use warpline_ann::{BuildParams, Device, Hits, Index, Matrix, Metric, Resources, SearchParams};
use warpline_io::{Ids, Values, read_ids, read_vectors};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const K: usize = 10;
const TARGETS: [f64; 3] = [0.90, 0.95, 0.99];
const EXACT_BATCH: usize = 1000;

struct Bench {
    res: Resources,
    base: Matrix<f32>,
    queries: Matrix<f32>,
    true_ids: Option<Ids>,
    metric: Metric,
    index: Option<Arc<Index>>,
}

fn main() -> Outcome {
    let mut args = std::env::args().skip(1);
    let folder = args.next().ok_or("usage: bench SET_FOLDER PART...; the top of its source lists the parts")?;
    let mut bench = Bench::load(Path::new(&folder))?;
    println!("{folder}: {} x {} on {}", bench.base.rows(), bench.base.dim(), bench.res.device().name());
    for part in args {
        match part.as_str() {
            "build" => bench.build()?,
            "search" => bench.search()?,
            "exact" => bench.exact()?,
            "dial" => bench.dial(false)?,
            "graph-dial" => bench.dial(true)?,
            "neighbors" => bench.neighbors()?,
            "groups" => bench.groups()?,
            "one" => bench.one()?,
            "searcher" => bench.searcher()?,
            "filters" => bench.filters()?,
            "churn" => bench.churn()?,
            "open" => bench.open()?,
            _ if let Some(seconds) = part.strip_prefix("soak=") => bench.soak(Duration::from_secs(seconds.parse()?))?,
            _ if let Some(path) = part.strip_prefix("export=") => bench.export(path)?,
            metric => (bench.metric, bench.true_ids) = (metric.parse()?, None),
        }
    }
    Ok(())
}

impl Bench {
    fn load(folder: &Path) -> Outcome<Self> {
        let res = Resources::new(&Device::from_env()?)?;
        let matrix = |name: &str| -> Outcome<Matrix<f32>> {
            let vectors = read_vectors(folder.join(name))?;
            let Values::F32(values) = vectors.values() else { return Err("the vectors must be f32".into()) };
            Ok(Matrix::from_host(&res, values, vectors.dim())?)
        };
        let (base, queries, truth) = (matrix("base.fbin")?, matrix("query.fbin")?, folder.join("truth.ibin"));
        let true_ids = truth.exists().then(|| read_ids(truth)).transpose()?;
        Ok(Self { res, base, queries, true_ids, metric: Metric::L2, index: None })
    }

    /// The last result of `run`, and the median time of `repeats` runs after a first.
    fn time<T, E>(&self, repeats: usize, mut run: impl FnMut() -> Result<T, E>) -> Outcome<(T, f64)>
    where
        Box<dyn Error>: From<E> + From<warpline_ann::Error>,
    {
        let (mut result, mut seconds) = (run()?, Vec::new());
        for _ in 0..repeats {
            drop(result);
            self.res.synchronize()?;
            let start = Instant::now();
            result = run()?;
            self.res.synchronize()?;
            seconds.push(start.elapsed().as_secs_f64());
        }
        seconds.sort_by(f64::total_cmp);
        Ok((result, seconds[repeats / 2]))
    }

    fn copy_rows(&self, matrix: &Matrix<f32>, rows: Range<usize>) -> Outcome<Matrix<f32>> {
        Ok(Matrix::from_buffer(matrix.slice_rows(rows).to_buffer(&self.res)?, matrix.dim())?)
    }

    fn index(&self) -> Outcome<&Arc<Index>> {
        Ok(self.index.as_ref().ok_or("put `build` before this part")?)
    }

    fn build(&mut self) -> Outcome {
        self.index = None;
        let (index, seconds) = self.time(3, || Index::build(&self.res, &self.base, &BuildParams::new(self.metric)))?;
        let peak = self.res.device().peak_bytes() as f64 / f64::from(1 << 30);
        println!("build {seconds:.3} s, peak {peak:.2} GiB, {index:?}");
        self.index = Some(Arc::new(index));
        Ok(())
    }

    /// For each target, the narrowest beam whose measured recall reaches it, and that beam's speed.
    fn search(&self) -> Outcome {
        let index = self.index()?;
        let truth = index.search(&self.res, &self.queries, &SearchParams::new(K).exact())?;
        let search = |beam| index.search(&self.res, &self.queries, &SearchParams::new(K).beam(beam));
        let mut beam = K;
        print!("search");
        for target in TARGETS {
            while self.recall(&search(beam)?, &truth)? < target && beam < 2048 {
                beam += beam.div_ceil(32);
            }
            let (hits, seconds) = self.time(7, || search(beam))?;
            let rate = self.queries.rows() as f64 / seconds;
            print!(" | {target}: {rate:.0} q/s, beam {beam}, recall {:.4}", self.recall(&hits, &truth)?);
        }
        println!();
        Ok(())
    }

    fn recall(&self, hits: &Hits, truth: &Hits) -> Outcome<f64> {
        let Some(true_ids) = &self.true_ids else { return Ok(hits.recall(&self.res, truth)?) };
        let found = hits.ids().to_vec(&self.res)?;
        let pairs = found.chunks(K).zip(true_ids.values().chunks(true_ids.columns()));
        let matched: usize =
            pairs.map(|(found, right)| right[..K].iter().filter(|id| found.contains(id)).count()).sum();
        Ok(matched as f64 / found.len() as f64)
    }

    fn exact(&self) -> Outcome {
        let index = Index::build(&self.res, &self.base, &BuildParams::new(self.metric).exact_only())?;
        let batch = self.copy_rows(&self.queries, 0..self.queries.rows().min(EXACT_BATCH))?;
        for queries in [&batch, &self.queries] {
            let (hits, seconds) = self.time(7, || index.search(&self.res, queries, &SearchParams::new(K).exact()))?;
            let (rate, recall) = (queries.rows() as f64 / seconds, self.recall(&hits, &hits)?);
            println!("exact, batch {}: {rate:.0} q/s, recall {recall:.4}", queries.rows());
        }
        Ok(())
    }

    /// What asking for a recall gives. With `graph`, the calibrated beam is used even where exact search is quicker.
    fn dial(&self, graph: bool) -> Outcome {
        let index = self.index()?;
        for k in [1, 10, 100] {
            let truth = index.search(&self.res, &self.queries, &SearchParams::new(k).exact())?;
            print!("dial k {k}");
            for target in TARGETS {
                let params = match index.beam_for(k, target).filter(|_| graph) {
                    Some(beam) => SearchParams::new(k).beam(beam),
                    None => SearchParams::new(k).recall(target),
                };
                let (hits, seconds) = self.time(3, || index.search(&self.res, &self.queries, &params))?;
                let (rate, recall) = (self.queries.rows() as f64 / seconds, hits.recall(&self.res, &truth)?);
                print!(" | {target}: {recall:.4}, {rate:.0} q/s, {:?}", hits.method());
            }
            println!();
        }
        Ok(())
    }
}
