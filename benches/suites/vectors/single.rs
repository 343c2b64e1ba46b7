//! Single queries, from the host to the host: one at a time, and gathered by a `Searcher`.

use std::collections::VecDeque;
use std::thread;

use warpline_ann::{Hit, Index, Metric, SearchParams, Searcher, SearcherParams};
use warpline_benches::{Case, Outcome};

use super::set::Data;
use super::{K, SMALL_BATCH, USUAL_RECALL, holds};

/// Each query, with the distance to its last true hit.
fn with_limits(data: &Data, index: &Index) -> Outcome<Vec<(Vec<f32>, f32)>> {
    let distances =
        index.search(data.res, &data.queries, &SearchParams::new(K).exact())?.distances().to_vec(data.res)?;
    let queries = data.queries.to_vec(data.res)?;
    Ok(queries
        .chunks(index.dim())
        .zip(distances.chunks(K))
        .map(|(query, gaps)| (query.to_vec(), gaps[K - 1]))
        .collect())
}

fn true_hits(metric: Metric, hits: &[Hit], limit: f32) -> usize {
    hits.iter().filter(|hit| if metric == Metric::Dot { hit.distance >= limit } else { hit.distance <= limit }).count()
}

pub fn one_query(case: &mut Case, data: &Data, index: &Index) -> Outcome<bool> {
    let (cases, ask) = (with_limits(data, index)?, SearchParams::new(K));
    let mut queries = cases.iter().map(|case| &case.0).cycle();
    for query in queries.by_ref().take(data.warm_queries) {
        index.search_one(data.res, query, &ask)?;
    }
    let seconds = case.sample(|| {
        let (query, start) = (queries.next().ok_or("there are no queries")?, std::time::Instant::now());
        index.search_one(data.res, query, &ask)?;
        Ok(start.elapsed())
    })?;
    let checked = &cases[..cases.len().min(2 * SMALL_BATCH)];
    let found = checked
        .iter()
        .map(|(query, limit)| Ok(true_hits(data.metric, &index.search_one(data.res, query, &ask)?, *limit)));
    let recall = found.sum::<Outcome<usize>>()? as f64 / (K * checked.len()) as f64;
    case.items(1).took(seconds).recall(recall);
    Ok(holds(recall, USUAL_RECALL, checked.len()))
}

/// Each thread asks `count` queries, with `in_flight` waiting at once: by a blocking call if that is one, else as futures.
pub fn searcher(case: &mut Case, data: &Data, threads: usize, in_flight: usize, count: usize) -> Outcome<bool> {
    let (index, ask, metric) = (data.index()?, SearchParams::new(K), data.metric);
    let (cases, searcher) = (with_limits(data, index)?, Searcher::new(data.res.device(), &SearcherParams::new())?);
    let client = |first: usize| -> warpline_ann::Result<usize> {
        let (mut queries, mut waiting, mut found) = (cases.iter().cycle().skip(first).take(count), VecDeque::new(), 0);
        loop {
            let more = queries.by_ref().take(in_flight - waiting.len());
            waiting.extend(more.map(|(query, limit)| (searcher.submit(index, query, &ask), *limit)));
            let Some((pending, limit)) = waiting.pop_front() else { return Ok(found) };
            found +=
                true_hits(metric, &if in_flight == 1 { pending.wait() } else { pollster::block_on(pending) }?, limit);
        }
    };
    let found = case.items(threads * count).time(|| {
        thread::scope(|scope| {
            let clients = Vec::from_iter((0..threads).map(|at| scope.spawn(move || client(at * 613))));
            let found = clients.into_iter().map(|client| client.join().expect("a client does not panic"));
            found.sum::<warpline_ann::Result<usize>>()
        })
    })?;
    let recall = found as f64 / (K * threads * count) as f64;
    case.recall(recall);
    Ok(holds(recall, USUAL_RECALL, count.min(cases.len())))
}
