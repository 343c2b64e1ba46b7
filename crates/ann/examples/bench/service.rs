//! The parts that time an index as a service uses it. Queries go from the host to the host, at a recall of 0.95.

use std::collections::VecDeque;
use std::fs::File;
use std::thread;
use std::time::{Duration, Instant};

use warpline_ann::{Buffer, BuildParams, Hit, Index, Matrix, Resources, SearchParams, Searcher, SearcherParams};

use crate::{Bench, EXACT_BATCH, K, Outcome};

pub const THREADS: usize = 16;
const IN_FLIGHT: usize = 1024;
const SPELL: Duration = Duration::from_secs(1);

/// The squared distance, over the columns of `a`.
fn gap(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

impl Bench {
    /// Each query's distance to its last true hit.
    fn limits(&self, index: &Index) -> Outcome<Vec<f32>> {
        let truth = index.search(&self.res, &self.queries, &SearchParams::new(K).exact())?;
        Ok(truth.distances().to_vec(&self.res)?.chunks(K).map(|distances| distances[K - 1]).collect())
    }

    /// Counted by distance.
    fn share_found(&self, hits: &[Hit], limit: f32) -> f64 {
        let sign = if self.metric == warpline_ann::Metric::Dot { -1.0 } else { 1.0 };
        hits.iter().filter(|hit| sign * hit.distance <= sign * limit).count() as f64 / K as f64
    }

    pub fn one(&self) -> Outcome {
        self.one_on("one query", self.index()?)
    }

    fn one_on(&self, name: &str, index: &Index) -> Outcome {
        let (queries, limits) = (self.queries.to_vec(&self.res)?, self.limits(index)?);
        let (mut times, mut found, params) = (Vec::new(), 0.0, SearchParams::new(K));
        for (query, limit) in queries.chunks(index.dim()).zip(limits).take(2000) {
            let start = Instant::now();
            let hits = index.search_one(&self.res, query, &params)?;
            times.push(start.elapsed());
            found += self.share_found(&hits, limit);
        }
        times.sort();
        let (median, slow, recall) =
            (times[times.len() / 2], times[times.len() * 99 / 100], found / times.len() as f64);
        println!("{name}: median {median:.1?}, 99% within {slow:.1?}, recall {recall:.4}");
        Ok(())
    }

    /// Threads that each block on one query, and then a few that each keep many futures in flight.
    pub fn searcher(&self) -> Outcome {
        let (index, params) = (self.index()?, SearchParams::new(K));
        let (queries, limits) = (self.queries.to_vec(&self.res)?, self.limits(index)?);
        let cases = Vec::from_iter(queries.chunks(index.dim()).zip(limits));
        let searcher = Searcher::new(self.res.device(), &SearcherParams::new())?;
        searcher.search(index, cases[0].0, &params)?;
        for (threads, in_flight) in [(THREADS, THREADS), (4, IN_FLIGHT), (1, IN_FLIGHT)] {
            let start = Instant::now();
            let client = |first: usize| -> warpline_ann::Result<(f64, f64)> {
                let (mut waiting, mut count, mut found) = (VecDeque::new(), 0.0, 0.0);
                for &(query, limit) in cases.iter().cycle().skip(first).take_while(|_| start.elapsed() < SPELL) {
                    waiting.push_back((searcher.submit(index, query, &params), limit));
                    if waiting.len() == in_flight / threads
                        && let Some((pending, limit)) = waiting.pop_front()
                    {
                        let hits = if in_flight == threads { pending.wait() } else { pollster::block_on(pending) }?;
                        (count, found) = (count + 1.0, found + self.share_found(&hits, limit));
                    }
                }
                Ok((count, found))
            };
            let tallies = thread::scope(|scope| {
                let clients = Vec::from_iter((0..threads).map(|at| scope.spawn(move || client(at * 613))));
                clients.into_iter().map(|client| client.join().unwrap()).collect::<Result<Vec<_>, _>>()
            })?;
            let (count, found) = tallies.iter().fold((0.0, 0.0), |sum, tally| (sum.0 + tally.0, sum.1 + tally.1));
            let rate = count / start.elapsed().as_secs_f64();
            println!("searcher, {threads} threads, {in_flight} in flight: {rate:.0} q/s, recall {:.4}", found / count);
        }
        Ok(())
    }

    /// The rate and the recall of a batch.
    fn batch(&self, index: &Index, queries: &Matrix<f32>, params: SearchParams) -> Outcome<String> {
        let (hits, seconds) = self.time(7, || index.search(&self.res, queries, &params))?;
        let recall = hits.recall(&self.res, &index.search(&self.res, queries, &params.exact())?)?;
        Ok(format!("{:.0} q/s, recall {recall:.4}, {:?}", queries.rows() as f64 / seconds, hits.method()))
    }

    /// Filters that pass random rows, the half with the greatest first values, and the rows farthest from the first.
    pub fn filters(&self) -> Outcome {
        let (index, rows) = (self.index()?, self.base.rows() as u64);
        let few = self.copy_rows(&self.queries, 0..self.queries.rows().min(EXACT_BATCH))?;
        for (share, recall) in [(1.0, 0.95), (0.9, 0.95), (0.5, 0.95), (0.1, 0.99), (0.01, 0.99), (0.001, 0.99)] {
            let passes = |row: &u64| (row.wrapping_mul(0x9e37_79b9_7f4a_7c15) as f64) <= share * u64::MAX as f64;
            let filter = index.allow_ids(&self.res, &Vec::from_iter((0..rows).filter(passes)))?;
            let params = SearchParams::new(K).recall(recall).filter(&filter);
            let (small, large) = (self.batch(index, &few, params.clone())?, self.batch(index, &self.queries, params)?);
            println!(
                "filter {share} at {recall}: batch {}: {small} | batch {}: {large}",
                few.rows(),
                self.queries.rows()
            );
        }
        let (values, mut ids) = (self.base.to_vec(&self.res)?, Vec::from_iter(0..rows));
        let first = |row: &u64| values[*row as usize * index.dim()];
        let (_, _, far) = ids.select_nth_unstable_by(rows as usize / 2, |a, b| first(a).total_cmp(&first(b)));
        let params = SearchParams::new(K).filter(&index.allow_ids(&self.res, far)?);
        println!("filter on a half-space at 0.95: {}", self.batch(index, &self.queries, params)?);
        let mut distances = Vec::from_iter(values.chunks(index.dim()).map(|row| gap(row, &values)).zip(0..));
        distances.sort_by(|a, b| a.0.total_cmp(&b.0));
        for share in [0.9, 0.5] {
            let far = distances[((1.0 - share) * rows as f64) as usize..].iter().map(|&(_, row)| row);
            let params = SearchParams::new(K).filter(&index.allow_ids(&self.res, &Vec::from_iter(far))?);
            println!("filter {share} outside a ball at 0.95: {}", self.batch(index, &self.queries, params)?);
        }
        Ok(())
    }

    pub fn labelled(&self, res: &Resources) -> Outcome<Index> {
        let labels = Vec::from_iter(0..self.base.rows() as u64);
        Ok(Index::build_labelled(res, &self.base, &labels, &BuildParams::new(self.metric))?)
    }

    /// Replaces every row, a tenth at a time, and then makes changes too small to build the index again.
    pub fn churn(&self) -> Outcome {
        let (index, rows) = (self.labelled(&self.res)?, self.base.rows());
        println!("fresh: {}", self.batch(&index, &self.queries, SearchParams::new(K))?);
        let replace = |rows: std::ops::Range<usize>| -> Outcome<Duration> {
            let (vectors, labels) =
                (self.copy_rows(&self.base, rows.clone())?, Vec::from_iter(rows.map(|row| row as u64)));
            let start = Instant::now();
            index.add_labelled(&self.res, &vectors, &labels)?;
            Ok(start.elapsed())
        };
        let time =
            (0..10).map(|tenth| replace(rows * tenth / 10..rows * (tenth + 1) / 10)).sum::<Outcome<Duration>>()?;
        println!("all replaced in {time:.2?}: {}", self.batch(&index, &self.queries, SearchParams::new(K))?);
        for count in [rows / 20, rows / 1000, 1] {
            let (time, segments) = (replace(0..count)?, index.segments());
            let batch = self.batch(&index, &self.queries, SearchParams::new(K))?;
            self.one_on(
                &format!("{count} more replaced in {time:.2?}, {segments} segments: {batch}; one query"),
                &index,
            )?;
        }
        Ok(())
    }

    pub fn open(&self) -> Outcome {
        let folder = tempfile::tempdir()?;
        let (path, start) = (folder.path().join("index"), Instant::now());
        self.index()?.save(&self.res, &path)?;
        let saving = start.elapsed();
        let (bytes, plain) = self.time(3, || Outcome::Ok(Buffer::from_host(&self.res, &std::fs::read(&path)?)?))?;
        let (index, opening) = self.time(3, || Index::open(&self.res, &path))?;
        let batch = self.batch(&index, &self.queries, SearchParams::new(K))?;
        println!(
            "{} bytes: save {saving:.2?}, open {opening:.3} s, read and upload {plain:.3} s; {batch}",
            bytes.len()
        );
        Ok(())
    }

    pub fn export(&self, path: &str) -> Outcome {
        Ok(self.index()?.export_hnswlib(&self.res, File::create(path)?)?)
    }
}
