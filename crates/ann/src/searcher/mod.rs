//! Gathering single queries from many threads into batches.

mod batches;
mod pending;
mod queue;

use std::fmt;
use std::sync::Arc;
use std::task::Waker;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use warpline_device::{Device, Error, Resources, Result};

use self::batches::Batch;
pub use self::pending::Pending;
use self::pending::{Request, linger};
use self::queue::Queue;
use crate::index::check_single;
use crate::{Hit, Index, SearchParams};

/// Callers that were answered together ask again together, and the first would otherwise get a batch to itself.
const REGROUP: Duration = Duration::from_micros(10);

/// How much a [`Searcher`] takes on at once.
#[derive(Clone, Debug)]
pub struct SearcherParams {
    threads: usize,
    capacity: usize,
}

impl Default for SearcherParams {
    fn default() -> Self {
        Self { threads: 4, capacity: 4096 }
    }
}

impl SearcherParams {
    /// Four threads, and a queue of 4,096 queries.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how many batches run at once, each on a thread with its own stream: from 1 to 256.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Sets how many queries may wait for a batch: at least 1.
    #[must_use]
    pub fn capacity(self, capacity: usize) -> Self {
        Self { capacity, ..self }
    }
}

/// Serves single queries from any number of threads or tasks, for any indexes on one device.
///
/// A free thread takes the oldest batch of queries that share an index and parameters, whatever their tags. None waits over
/// 10 microseconds for a batch to fill. With a stated beam or by exact search, a query's hits are those of
/// [`Index::search_one`], whatever else was in its batch. For a recall, they have that recall.
///
/// Dropping it answers the queries in its queue, and ends those still waiting for room with [`Error::Cancelled`].
///
/// ```
/// # use std::sync::Arc;
/// # use warpline_ann::*;
/// # let res = Resources::new(&Device::auto()?)?;
/// let vectors = Matrix::from_host(&res, &[0.0f32, 1.0, 5.0], 1)?;
/// let index = Arc::new(Index::build(&res, &vectors, &BuildParams::new(Metric::L2))?);
/// let searcher = Searcher::new(res.device(), &SearcherParams::new())?;
/// let pending = searcher.submit(&index, &[4.0], &SearchParams::new(1));
/// assert_eq!(searcher.search(&index, &[0.0], &SearchParams::new(1))?[0].id, 0);
/// # pollster::block_on(async {
/// assert_eq!(pending.await?[0].id, 2);
/// # Ok::<(), Error>(()) })?;
/// # Ok::<(), Error>(())
/// ```
pub struct Searcher {
    queue: Arc<Queue>,
    workers: Vec<JoinHandle<()>>,
}

impl Searcher {
    /// Starts the threads. They allocate from `device`, and so keep to its memory limit.
    pub fn new(device: &Device, &SearcherParams { threads, capacity }: &SearcherParams) -> Result<Self> {
        if !(1..=256).contains(&threads) {
            return Err(Error::invalid("threads", format!("must be from 1 to 256, not {threads}")));
        }
        if capacity == 0 {
            return Err(Error::invalid("capacity", "must be at least 1"));
        }
        let mut searcher = Self { queue: Arc::new(Queue::new(capacity)), workers: Vec::new() };
        for _ in 0..threads {
            let (res, queue) = (Resources::new(device)?, searcher.queue.clone());
            let worker = thread::Builder::new().name("warpline-searcher".into()).spawn(move || serve(&res, &queue));
            let refused = |cause| Error::invalid("threads", format!("is {threads}, more than can be started: {cause}"));
            searcher.workers.push(worker.map_err(refused)?);
        }
        Ok(searcher)
    }

    /// Finds the nearest rows of one query, and blocks until it has them.
    pub fn search(&self, index: &Arc<Index>, query: &[f32], params: &SearchParams) -> Result<Vec<Hit>> {
        self.submit(index, query, params).wait()
    }

    /// Queues one query without blocking, and returns a future of its hits that works under any executor.
    ///
    /// If the queue is full, the query waits in line for room, for as long as its future lives.
    pub fn submit(&self, index: &Arc<Index>, query: &[f32], params: &SearchParams) -> Pending {
        match check_single(index, query, params) {
            Ok(()) => Pending::new(&self.queue, index, query, params),
            Err(error) => Pending::failed(error),
        }
    }

    /// The number of queries that wait for a batch. A service can turn requests away when it nears the capacity.
    pub fn queued(&self) -> usize {
        self.queue.len()
    }
}

fn serve(res: &Resources, queue: &Queue) {
    // A failure shows again in each search.
    let (_current, mut queries) = (res.hold_context(), Vec::new());
    while let Some(Batch { index, params, mut requests }) = queue.take() {
        requests.retain(Request::is_awaited);
        if requests.is_empty() {
            continue;
        }
        let has_tags = requests.iter().any(|request| request.tag().is_some());
        let params = if has_tags { params.tag_each(requests.iter().map(Request::tag).collect()) } else { params };
        queries.clear();
        requests.iter().for_each(|request| queries.extend_from_slice(request.query()));
        let (found, answered) = (index.snapshot().search_singles(res, &queries, &params), requests.len());
        let hits_of = |at: usize| found.as_ref().map(|found| &found[at][..]).map_err(Error::clone);
        // A task that was woken at its first answer would catch up, sleep, and have to be woken again.
        let wakers =
            Vec::from_iter(requests.iter_mut().enumerate().filter_map(|(at, request)| request.answer(hits_of(at))));
        wakers.into_iter().for_each(Waker::wake);
        linger(REGROUP, || queue.len() >= answered);
    }
}

impl Drop for Searcher {
    fn drop(&mut self) {
        // A forked child has no workers to wait for.
        if warpline_device::check_not_forked().is_err() {
            return std::mem::forget(std::mem::take(&mut self.workers));
        }
        self.queue.close();
        // A waker runs on a worker, and may be what drops the searcher.
        let others = self.workers.drain(..).filter(|worker| worker.thread().id() != thread::current().id());
        others.for_each(|worker| _ = worker.join());
    }
}

impl fmt::Debug for Searcher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Searcher").field("threads", &self.workers.len()).field("queued", &self.queued()).finish()
    }
}
