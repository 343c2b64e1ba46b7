//! Searches from many threads while one more moves rows to new labels, oldest first, under a memory limit.
//!
//! It fails on any error, on a deleted or forbidden hit, and if memory grows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{fs, thread};

use warpline_ann::{BuildParams, Device, Index, Resources, Result, SearchParams, Searcher, SearcherParams};

use crate::service::THREADS;
use crate::{Bench, K, Outcome};

/// The writer replaces one row in this many at a time.
const STEPS: usize = 50;
/// A filter is used for this many queries.
const FILTER_USES: usize = 500;
/// How much more memory the last third of the run may hold than the others did. Each build has its own sizes.
const TOLERANCE: f64 = 1.02;

struct Soak {
    index: Arc<Index>,
    searcher: Searcher,
    /// Every label below this has been deleted.
    least_live: AtomicU64,
    ends: AtomicBool,
}

impl Bench {
    pub fn soak(&self, length: Duration) -> Outcome {
        let limit = 2 * BuildParams::new(self.metric).memory_needed(self.base.rows(), self.base.dim())?;
        let device = &self.res.device().with_memory_limit(limit);
        let (res, queries) = (Resources::new(device)?, &self.queries.to_vec(&self.res)?);
        let (index, searcher) = (Arc::new(self.labelled(&res)?), Searcher::new(device, &SearcherParams::new())?);
        let soak = &Soak { index, searcher, least_live: AtomicU64::new(0), ends: AtomicBool::new(false) };
        let (samples, tallies) = thread::scope(|scope| {
            let readers = Vec::from_iter((0..THREADS).map(|at| scope.spawn(move || soak.read(device, queries, at))));
            let samples = self.keep_replacing(&res, soak, length);
            soak.ends.store(true, SeqCst);
            (samples, readers.into_iter().map(|reader| reader.join().unwrap()).collect::<Result<Vec<_>>>())
        });
        let (samples, (counts, waits)): (_, (Vec<_>, Vec<_>)) = (samples?, tallies?.into_iter().unzip());
        println!(
            "soak of {length:?} within {} MiB: {} searches, the slowest {:.0?}; {} rows replaced, {} whole builds",
            limit >> 20,
            counts.iter().sum::<usize>(),
            waits.into_iter().max().unwrap_or_default(),
            soak.least_live.load(SeqCst),
            samples.len()
        );
        report_growth(&samples)
    }

    /// Returns the memory held after each whole build.
    fn keep_replacing(&self, res: &Resources, soak: &Soak, length: Duration) -> Outcome<Vec<[usize; 3]>> {
        let (start, rows, mut samples) = (Instant::now(), self.base.rows(), Vec::new());
        let step = rows / STEPS;
        for turn in (0..).take_while(|_| start.elapsed() < length) {
            let old = Vec::from_iter((turn * step) as u64..((turn + 1) * step) as u64);
            let new = Vec::from_iter(old.iter().map(|label| label + rows as u64));
            assert_eq!(soak.index.delete(res, &old)?.rows, step);
            soak.least_live.store(old[step - 1] + 1, SeqCst);
            let source = turn % STEPS * step;
            soak.index.add_labelled(res, &self.copy_rows(&self.base, source..source + step)?, &new)?;
            if soak.index.segments() == 1 {
                let held = res.device().default_pool().map_or(0, |pool| pool.held_bytes());
                samples.push([res.device().peak_bytes(), held, resident_bytes()?]);
            }
        }
        Ok(samples)
    }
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

fn report_growth(samples: &[[usize; 3]]) -> Outcome {
    let (third, mut grown) = (samples.len() / 3, Vec::new());
    if third == 0 {
        return Err("the soak was too short to show whether memory grows".into());
    }
    for (at, name) in ["peak of the buffers", "pool", "resident on the host"].into_iter().enumerate() {
        let most = [&samples[..third], &samples[third..2 * third], &samples[2 * third..]]
            .map(|samples| samples.iter().map(|sample| sample[at] >> 20).max().unwrap_or_default());
        println!("  {name}, most MiB in each third: {most:?}");
        grown.extend((most[2] as f64 > TOLERANCE * most[0].max(most[1]) as f64).then_some(name));
    }
    if grown.is_empty() { Ok(()) } else { Err(format!("memory grew: {grown:?}").into()) }
}
