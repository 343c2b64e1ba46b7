//! The work of one scan on a GPU.

use warpline_device::{Buffer, Resources, Result};

use super::{STRIP_ROWS, Span, strips_of};

// As in `schedule.cuh`.
pub(crate) const JOB_QUERIES: usize = 128;
pub(crate) const JOB_STRIPS: usize = 16;
pub(crate) const JOB_WORDS: usize = 6;
pub(crate) const COUNTER_STRIDE: usize = 32;
pub(crate) const LIST_COUNTERS: usize = 3;

/// Each strip that a query scans is covered by exactly one of its pairs in one job.
pub(crate) struct Schedule {
    pub counters: Buffer<u32>,
    pub jobs: Buffer<u32>,
    pub pairs: Buffer<u32>,
    pub query_strips: Buffer<u32>,
    /// Absent if each query scans one list.
    pub sources: Option<Buffer<u32>>,
    /// The room for all queries' summaries.
    pub strips: usize,
}

impl Schedule {
    /// For queries that each scan the one list that `lists` names. They have fewer than 2^32 strips in all.
    pub(crate) fn of_one_list_each(res: &Resources, spans: &[Span], lists: &[u32]) -> Result<Self> {
        let (mut query_strips, mut strips) = (Vec::with_capacity(lists.len()), 0);
        // A counting sort of the pairs, by list.
        let mut places = vec![0; spans.len()];
        lists.iter().for_each(|&list| places[list as usize] += 1);
        let (mut jobs, mut first_pair) = (Vec::new(), 0);
        for (&[begin, end], place) in spans.iter().zip(&mut places).filter(|(_, count)| **count > 0) {
            let pairs = first_pair..first_pair + std::mem::replace(place, first_pair);
            for start in (begin..end).step_by(JOB_STRIPS * STRIP_ROWS) {
                let stop = end.min(start + (JOB_STRIPS * STRIP_ROWS) as u32);
                for first in pairs.clone().step_by(JOB_QUERIES) {
                    let count = (pairs.end - first).min(JOB_QUERIES as u32);
                    jobs.extend([first, count, start, stop, (start - begin) / STRIP_ROWS as u32, 0]);
                }
            }
            first_pair = pairs.end;
        }
        let mut pairs = vec![[0; 2]; lists.len()];
        for (query, &list) in (0..).zip(lists) {
            let (count, place) = (strips_of(spans[list as usize]) as u32, &mut places[list as usize]);
            pairs[*place as usize] = [query, strips];
            query_strips.push([strips, count, list, 1]);
            (*place, strips) = (*place + 1, strips + count);
        }
        let mut counters = [0; 2 * COUNTER_STRIDE];
        counters[0] = (jobs.len() / JOB_WORDS) as u32;
        Ok(Self {
            counters: Buffer::from_host(res, &counters)?,
            jobs: Buffer::from_host(res, &jobs)?,
            pairs: Buffer::from_host(res, pairs.as_flattened())?,
            query_strips: Buffer::from_host(res, query_strips.as_flattened())?,
            sources: None,
            strips: strips as usize,
        })
    }
}
