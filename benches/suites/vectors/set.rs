//! A set of vectors, with its queries and its index. Each is made when a workload first needs it.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::Write;
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use warpline_ann::{AnyMatrix, BuildParams, Hits, Index, Matrix, Metric, Resources, SearchParams};
use warpline_benches::{Bench, Case, Outcome, SetSource, python};
use warpline_io::{Values, read_ids, read_vectors};

use super::base_file::BaseFile;
use super::{K, SMALL_BATCH, made_up};

/// Names a set's metric, if that is not L2.
const METRIC_FILE: &str = "metric.txt";

pub struct Set<'a> {
    pub bench: &'a Bench<'a>,
    source: SetSource,
    /// It may be cut short.
    pub rows: usize,
    data: OnceCell<Data<'a>>,
}

pub struct Data<'a> {
    pub res: &'a Resources,
    /// Where a peer finds these very vectors.
    pub folder: PathBuf,
    pub metric: Metric,
    /// It may have more rows than `base`.
    pub file: BaseFile,
    pub base: AnyMatrix,
    pub queries: Matrix<f32>,
    /// A search for a recall is timed once its index has served so many queries.
    pub warm_queries: usize,
    /// The K nearest of each query, where the folder has them.
    true_ids: Option<Vec<u64>>,
    index: OnceCell<Arc<Index>>,
}

impl<'a> Set<'a> {
    /// The sets of the command line, or else a made-up one that suits the device.
    pub fn each(bench: &'a Bench) -> impl Iterator<Item = Self> {
        let (rows, dim) = match (bench.options.quick, bench.res.device().is_gpu()) {
            (true, _) => (5_000.0, 32),
            (false, false) => (100_000.0, 128),
            (false, true) => (1_000_000.0, 128),
        };
        let usual = bench.options.sets.is_empty().then(|| SetSource::made_up((rows * bench.scale) as usize, dim));
        bench.options.sets.iter().cloned().chain(usual).flat_map(move |source| {
            let cuts = bench.options.rows.iter().filter(|_| source.path.is_some());
            let mut sizes = Vec::from_iter(cuts.map(|&rows| rows.min(source.rows)));
            sizes.extend(sizes.is_empty().then_some(source.rows));
            sizes.into_iter().map(move |rows| Self { bench, source: source.clone(), rows, data: OnceCell::new() })
        })
    }

    pub fn at_most(self, rows: usize) -> Self {
        Self { rows: self.rows.min(rows), data: OnceCell::new(), ..self }
    }

    pub fn is_chosen(&self, name: &str) -> bool {
        self.bench.is_chosen(&format!("{}, {name}", self.source.name))
    }

    /// Its HDF5 file, unless it has none or is cut short.
    pub fn whole_file(&self) -> Option<&Path> {
        self.source.path.as_deref().filter(|path| path.is_file() && self.rows == self.source.rows)
    }

    pub fn measure(&self, name: &str, body: impl FnOnce(&mut Case, &Data) -> Outcome<bool>) {
        self.bench.measure(&format!("{}, {name}", self.source.name), self.rows, |case| {
            body(case.on_host_clock(), get_or_make(&self.data, || self.load())?)
        });
    }

    fn load(&self) -> Outcome<Data<'a>> {
        let (res, whole) = (self.bench.res, self.source.base.as_deref().filter(|_| self.rows == self.source.rows));
        let scratch = self.bench.scratch(&format!("{}-{}", self.source.name, self.rows));
        let folder = whole.and_then(Path::parent).map_or(scratch, Path::to_owned);
        if !folder.exists() {
            self.write_to(&folder)?;
        }
        let path = self.source.base.clone().unwrap_or(folder.join("base.fbin"));
        let (file, (queries, query_dim)) = (BaseFile { path, dim: self.source.dim }, read(&folder.join("query.fbin"))?);
        let (base, queries) = (file.matrix(res, 0..self.rows)?, Matrix::from_host(res, &queries, query_dim)?);
        let (metric, truth) = (metric_of(&folder)?, folder.join("truth.ibin"));
        if whole.is_none() && !truth.exists() {
            let exact = Index::build_any(res, &base, None, &BuildParams::new(metric).exact_only())?;
            let ids = exact.search(res, &queries, &SearchParams::new(K))?.ids().to_vec(res)?;
            write(&truth, &Vec::from_iter(ids.into_iter().map(|id| id as u32)), K)?;
        }
        let true_ids = truth.exists().then(|| read_truth(&truth, queries.rows())).transpose()?;
        let warm_queries = if self.bench.options.quick { 200 } else { 20_000 };
        Ok(Data { res, folder, file, metric, base, queries, warm_queries, true_ids, index: OnceCell::new() })
    }

    /// Makes the set up, converts it or, with no copy of its rows, cuts it short.
    fn write_to(&self, folder: &Path) -> Outcome {
        let (dim, queries) = (self.source.dim, if self.bench.options.quick { 200 } else { 10_000 });
        if let Some(file) = self.source.path.as_ref().filter(|path| path.is_file()) {
            let script = self.bench.peers.join("vector_set.py");
            return python::run(&[&script, file, &folder, &self.rows.to_string()]).map(drop);
        }
        fs::create_dir(folder)?;
        let Some(base) = &self.source.base else {
            write(&folder.join("base.fbin"), &made_up::rows(queries..queries + self.rows, dim), dim)?;
            return write(&folder.join("query.fbin"), &made_up::rows(0..queries, dim), dim);
        };
        for path in [base.clone(), base.with_file_name("query.fbin"), base.with_file_name(METRIC_FILE)] {
            symlink(&path, folder.join(path.file_name().unwrap_or_default()))?;
        }
        Ok(fs::write(folder.join("rows.txt"), self.rows.to_string())?)
    }
}

impl Data<'_> {
    pub fn build_params(&self) -> BuildParams {
        BuildParams::new(self.metric)
    }

    pub fn index(&self) -> Outcome<&Arc<Index>> {
        get_or_make(&self.index, || Ok(Arc::new(self.build(&self.build_params())?)))
    }

    pub fn build(&self, params: &BuildParams) -> warpline_ann::Result<Index> {
        Index::build_any(self.res, &self.base, None, params)
    }

    /// What `measure` makes of each row, on the host.
    pub fn map_rows<T: Send>(&self, measure: impl Fn(&[f32]) -> T + Sync) -> Outcome<Vec<T>> {
        let mut results = Vec::with_capacity(self.base.rows());
        for piece in self.file.pieces(0..self.base.rows()) {
            results.par_extend(self.file.floats(piece)?.par_chunks(self.base.dim()).map(&measure));
        }
        Ok(results)
    }

    pub fn small_batch(&self) -> Outcome<Matrix<f32>> {
        let values = self.queries.slice_rows(..self.queries.rows().min(SMALL_BATCH)).to_buffer(self.res)?;
        Ok(Matrix::from_buffer(values, self.queries.dim())?)
    }

    /// The recall of K hits for every query. It is counted by id, as cuVS's is, if the folder has the true ids.
    pub fn recall(&self, hits: &Hits, truth: &Hits) -> Outcome<f64> {
        let Some(true_ids) = &self.true_ids else { return Ok(hits.recall(self.res, truth)?) };
        let found = hits.ids().to_vec(self.res)?;
        let pairs = found.chunks(K).zip(true_ids.chunks(K));
        let matched = pairs.map(|(found, right)| right.iter().filter(|id| found.contains(id)).count());
        Ok(matched.sum::<usize>() as f64 / found.len() as f64)
    }

    /// Times a batch with its share of the audits, and returns its recall by distance.
    pub fn time_batch(&self, case: &mut Case, index: &Index, queries: &Matrix<f32>, ask: SearchParams) -> Outcome<f64> {
        let search = || index.search(self.res, queries, &ask);
        let hits = case.items(queries.rows()).time_mean(self.warm_queries.div_ceil(queries.rows()), search)?;
        let recall = hits.recall(self.res, &index.search(self.res, queries, &ask.exact())?)?;
        case.recall(recall).note(format!("{:?}", hits.method()));
        Ok(recall)
    }
}

fn metric_of(folder: &Path) -> Outcome<Metric> {
    let path = folder.join(METRIC_FILE);
    Ok(if path.exists() { fs::read_to_string(path)?.trim().parse()? } else { Metric::L2 })
}

fn get_or_make<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Outcome<T>) -> Outcome<&T> {
    cell.get().map_or_else(|| make().map(|value| cell.get_or_init(|| value)), Ok)
}

/// The values and their dimension.
fn read(path: &Path) -> Outcome<(Vec<f32>, usize)> {
    let vectors = read_vectors(path)?;
    let (dim, Values::F32(values)) = (vectors.dim(), vectors.into_values()) else { unreachable!("an .fbin holds f32") };
    Ok((values, dim))
}

fn read_truth(path: &Path, queries: usize) -> Outcome<Vec<u64>> {
    let ids = read_ids(path)?;
    if ids.rows() != queries || ids.column_count() < K {
        return Err(format!("{} needs {queries} rows of {K} ids or more", path.display()).into());
    }
    Ok(ids.values().chunks(ids.column_count()).flat_map(|ids| &ids[..K]).copied().collect())
}

fn write<T: bytemuck::Pod>(path: &Path, values: &[T], columns: usize) -> Outcome {
    let mut file = File::create(path)?;
    file.write_all(bytemuck::cast_slice(&[(values.len() / columns) as u32, columns as u32]))?;
    Ok(file.write_all(bytemuck::cast_slice(values))?)
}
