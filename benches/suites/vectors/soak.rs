//! Searches from many threads while one more moves rows to new labels, oldest first, under a memory limit.
//!
//! It fails on any error, on a deleted or forbidden hit, and if memory grows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{fs, thread};

use warpline_ann::{Device, Index, Resources, Result, SearchParams, Searcher, SearcherParams};
use warpline_benches::{Case, Outcome};

use super::K;
use super::service::labelled;
use super::set::Data;

const THREADS: usize = 16;
/// The writer replaces one row in this many at a time.
const STEPS: usize = 50;
/// A filter is used for this many queries.
const FILTER_USES: usize = 500;
/// How much more memory the last third of the run may hold than the others did. Each build has its own sizes.
const TOLERANCE: f64 = 1.02;
/// The searches' scratch may or may not meet a build's peak. Only on a tiny set is that more than the tolerance.
const SEARCH_SCRATCH_BYTES: usize = 1 << 20;

struct Soak {
    index: Arc<Index>,
    searcher: Searcher,
    /// Every label below this has been deleted.
    least_live: AtomicU64,
    ends: AtomicBool,
}

pub fn run(case: &mut Case, data: &Data, length: Duration) -> Outcome<bool> {
    let limit = 2 * data.build_params().memory_needed(data.base.rows(), data.base.dim())?;
    let device = &data.res.device().with_memory_limit(limit);
    let (res, queries) = (Resources::new(device)?, &data.queries.to_vec(data.res)?);
    let (index, searcher) = (Arc::new(labelled(&res, data)?), Searcher::new(device, &SearcherParams::new())?);
    let soak = &Soak { index, searcher, least_live: AtomicU64::new(0), ends: AtomicBool::new(false) };
    let (samples, tallies) = thread::scope(|scope| {
        let readers = Vec::from_iter((0..THREADS).map(|at| scope.spawn(move || soak.read(device, queries, at))));
        let samples = keep_replacing(data, &res, soak, length);
        soak.ends.store(true, SeqCst);
        (samples, readers.into_iter().map(|reader| reader.join().unwrap()).collect::<Result<Vec<_>>>())
    });
    let (samples, (counts, waits)): (_, (Vec<_>, Vec<_>)) = (samples?, tallies?.into_iter().unzip());
    case.items(counts.iter().sum()).took(length.as_secs_f64()).note(format!(
        "within {} MiB; the slowest took {:.0?}; {} rows replaced",
        limit >> 20,
        waits.into_iter().max().unwrap_or_default(),
        soak.least_live.load(SeqCst)
    ));
    check_growth(&samples).map(|()| true)
}

/// Returns the memory held after each whole build.
fn keep_replacing(data: &Data, res: &Resources, soak: &Soak, length: Duration) -> Outcome<Vec<[usize; 3]>> {
    let (start, rows, mut samples) = (Instant::now(), data.base.rows(), Vec::new());
    let step = rows / STEPS;
    for turn in (0..).take_while(|_| start.elapsed() < length) {
        let old = Vec::from_iter((turn * step) as u64..((turn + 1) * step) as u64);
        let new = Vec::from_iter(old.iter().map(|label| label + rows as u64));
        assert_eq!(soak.index.delete(res, &old)?.rows, step);
        soak.least_live.store(old[step - 1] + 1, SeqCst);
        let source = turn % STEPS * step;
        soak.index.add_any(res, &data.file.matrix(data.res, source..source + step)?, Some(&new))?;
        if soak.index.segments() == 1 {
            let held = res.device().default_pool().map_or(0, |pool| pool.held_bytes());
            samples.push([res.device().peak_bytes(), held, resident_bytes()?]);
        }
    }
    Ok(samples)
}

impl Soak {
    /// Odd threads go through the searcher, and half of each kind filter. Returns the searches and the longest wait.
    fn read(&self, device: &Device, queries: &[f32], thread: usize) -> Result<(usize, Duration)> {
        let (res, filters, rows) = (Resources::new(device)?, thread % 4 >= 2, self.index.len() as u64);
        let (mut params, mut count, mut longest) = (SearchParams::new(K), 0, Duration::ZERO);
        for query in queries.chunks(self.index.dim()).cycle().take_while(|_| !self.ends.load(SeqCst)) {
            let least = self.least_live.load(SeqCst);
            if filters && count % FILTER_USES == 0 {
                // Half of these are yet to be added.
                let allowed = Vec::from_iter((least.next_multiple_of(100)..least + 2 * rows).step_by(100));
                params = params.filter(&self.index.allow_ids(&res, &allowed)?);
            }
            let start = Instant::now();
            let hits = match thread % 2 {
                0 => self.index.search_one(&res, query, &params)?,
                _ => self.searcher.search(&self.index, query, &params)?,
            };
            (count, longest) = (count + 1, longest.max(start.elapsed()));
            let is_allowed = |id: u64| id >= least && (!filters || id.is_multiple_of(100));
            assert!(hits.len() == K && hits.iter().all(|hit| is_allowed(hit.id)), "{hits:?}, with {least} deleted");
        }
        Ok((count, longest))
    }
}

/// Needs Linux.
fn resident_bytes() -> Outcome<usize> {
    let pages = fs::read_to_string("/proc/self/statm")?.split(' ').nth(1).map(str::parse::<usize>);
    Ok(4096 * pages.ok_or("/proc/self/statm has no resident size")??)
}

fn check_growth(samples: &[[usize; 3]]) -> Outcome {
    if samples.len() < 3 {
        return Err("the soak was too short to show whether memory grows".into());
    }
    let (earlier, last) = samples.split_at(samples.len() / 3 * 2);
    for (at, name) in ["the buffers' peak", "the pool", "the host's resident memory"].into_iter().enumerate() {
        let [earlier, last] = [earlier, last].map(|part| part.iter().map(|sample| sample[at]).max().unwrap_or(0));
        if last as f64 > TOLERANCE * earlier as f64 && last > earlier + SEARCH_SCRATCH_BYTES {
            return Err(format!("{name} grew from {} to {} KiB", earlier >> 10, last >> 10).into());
        }
    }
    Ok(())
}
