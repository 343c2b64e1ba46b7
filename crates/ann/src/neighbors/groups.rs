//! The connected components of "within this distance".
//!
//! A search that is not full has joined all of its row's pairs. The other rows stay *open*. One search from the middle
//! of a tight group closes all of its rows, by the triangle inequality. The rest are searched again: for more hits, and
//! at last among the rows outside their group. One group needs none of this, since each pair that leaves it is found
//! from its other end. So a crowd of near-equal rows costs little more than other rows do.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;

use warpline_device::{Resources, Result};
use warpline_sparse::HostUnionFind;

use super::collection::{Among, Collection};
use super::search::Search;
use super::within::{FIRST_K, next_k};
use crate::graph::MOST_CALIBRATED_K;
use crate::{Index, Method, Metric, WithinParams};

/// So few open groups are quicker to search one by one than with more hits.
const FEW_GROUPS: usize = 16;
/// Far more than a distance's own rounding, as a share of it.
const ROUNDING: f32 = 1e-4;

/// The group of every row. Two rows share one if a chain of rows within the distance joins them.
#[derive(Clone, Debug, PartialEq)]
pub struct Groups {
    ids: Vec<u64>,
    firsts: Vec<u32>,
    method: Method,
    pub(super) params: WithinParams,
}

impl Groups {
    /// The id of each row, in the order in which they were added.
    pub fn ids(&self) -> &[u64] {
        &self.ids
    }

    /// For each row, the place in [`ids`](Self::ids) of its group's first row. A row with none near it is its own group.
    pub fn firsts(&self) -> &[u32] {
        &self.firsts
    }

    /// How the rows were searched. It is [`Method::Exact`] only if all were.
    pub fn method(&self) -> Method {
        self.method
    }
}

impl Index {
    /// Joins the rows that are within a distance of one another into groups. Waits for the device.
    ///
    /// Pairs are joined as they are found and never stored, so memory does not depend on their number. A pair that the
    /// graph misses may leave a group in two, but no rows are joined that exact search would keep apart.
    ///
    /// ```
    /// # use warpline_ann::*;
    /// # let res = Resources::new(&Device::auto()?)?;
    /// let vectors = Matrix::from_host(&res, &[1.0f32, 9.0, 3.0, 2.0], 1)?;
    /// let groups = Index::build(&res, &vectors, &BuildParams::new(Metric::L2))?.groups(&res, &WithinParams::new(1.0))?;
    /// assert_eq!(groups.firsts(), [0, 1, 0, 0]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn groups(&self, res: &Resources, params: &WithinParams) -> Result<Groups> {
        let _span = tracing::debug_span!("groups").entered();
        params.check(self.metric())?;
        let collection = Collection::new(res, self.snapshot(), &params.search)?.of_own_rows(res)?;
        let (rows, originals) = (collection.len(), collection.originals(res)?);
        let links = Vec::from_iter((0..rows).map(|_| AtomicU32::new(0)));
        let sets = HostUnionFind::new(&links);
        let (has_hit, methods) = (vec![false; rows], Vec::new());
        let mut joining =
            Joining { res, collection: &collection, params, originals: &originals, sets, has_hit, methods };
        joining.join_originals()?;
        // A row can be far from its own duplicate: a zero row by cosine, or a short one by dot.
        for (row, &original) in (0..).zip(&originals).filter(|&(_, &original)| joining.has_hit[original as usize]) {
            sets.join(original, row);
        }
        let method = Method::of_all(joining.methods);
        Ok(Groups {
            ids: collection.ids(),
            firsts: (0..rows as u32).map(|row| sets.root(row)).collect(),
            method,
            params: params.clone(),
        })
    }
}

struct Joining<'a> {
    res: &'a Resources,
    collection: &'a Collection,
    params: &'a WithinParams,
    originals: &'a [u32],
    sets: HostUnionFind<'a>,
    /// Whether each row is within the distance of any, itself included.
    has_hit: Vec<bool>,
    methods: Vec<Method>,
}

impl Joining<'_> {
    fn is_original(&self, row: u32) -> bool {
        self.originals[row as usize] == row
    }

    fn join_originals(&mut self) -> Result<()> {
        let among = Among { has_the_queries: true, ..self.collection.only(self.res, |row| self.is_original(row))? };
        let rows = Vec::from_iter((0..self.originals.len() as u32).filter(|&row| self.is_original(row)));
        let (full, mut k) = (self.search(&rows, &among, FIRST_K)?, FIRST_K);
        let mut open = self.by_group(full);
        let Some(passive) = open.iter().max_by_key(|rows| rows.len()).map(|rows| rows[0]) else { return Ok(()) };
        open = self.close_tight(open, passive, &among)?;
        loop {
            open.retain(|rows| self.sets.root(rows[0]) != self.sets.root(passive));
            let full = if open.len() > FEW_GROUPS && k < MOST_CALIBRATED_K {
                let mut rows = open.concat();
                rows.sort_unstable();
                k = next_k(k);
                self.search(&rows, &among, k)?
            } else if open.is_empty() {
                return Ok(());
            } else {
                self.search_outside(&open, passive)?
            };
            open = self.by_group(full);
        }
    }

    /// Searches from the first open row of each group, as far as twice the distance. A row that lies so near it that no
    /// open row of another group can be within the distance is closed. Returns the others.
    fn close_tight(&mut self, open: Vec<Vec<u32>>, passive: u32, among: &Among) -> Result<Vec<Vec<u32>>> {
        if self.collection.snapshot.settings.params.metric == Metric::Dot {
            return Ok(open);
        }
        let (mut is_open, mut pivots) = (vec![false; self.originals.len()], BTreeMap::<_, Vec<_>>::new());
        for rows in &open {
            rows.iter().for_each(|&row| is_open[row as usize] = true);
            if rows.len() > 1 && rows[0] != passive {
                pivots.entry((2 * rows.len()).next_power_of_two().max(2 * FIRST_K)).or_default().push(rows[0]);
            }
        }
        let mut stays_open = is_open.clone();
        for (k, mut pivots) in pivots {
            pivots.sort_unstable();
            let search = self.params.search(self.collection, among, None, k);
            let (within, reach) = (search.within.unwrap_or(0.0), search.within.unwrap_or(0.0) * 4.0);
            let method =
                Search { within: Some(reach), ..search }.for_each(self.res, &pivots, |pivot, near, distances| {
                    let group = self.sets.root(pivot);
                    let foreign =
                        near.iter().position(|&row| is_open[row as usize] && self.sets.root(row as u32) != group);
                    // Under the other metrics, the root of the distance is a true metric.
                    let radius = foreign.map_or(reach, |at| distances[at]).sqrt() * (1.0 - ROUNDING) - within.sqrt();
                    let closed = near
                        .iter()
                        .zip(distances)
                        .take_while(|(_, distance)| near.len() < k && distance.sqrt() < radius);
                    closed.for_each(|(&row, _)| stays_open[row as usize] &= self.sets.root(row as u32) != group);
                    Ok(())
                })?;
            self.methods.push(method);
        }
        Ok(self.by_group(open.concat().into_iter().filter(|&row| stays_open[row as usize]).collect()))
    }

    /// Searches each group's open rows among the rows outside it. A row that is still full has joined it to another.
    fn search_outside(&mut self, open: &[Vec<u32>], passive: u32) -> Result<Vec<u32>> {
        let mut full = Vec::new();
        for rows in open {
            let group = self.sets.root(rows[0]);
            if group != self.sets.root(passive) {
                let outside =
                    self.collection.only(self.res, |row| self.is_original(row) && self.sets.root(row) != group)?;
                full.extend(self.search(rows, &outside, FIRST_K)?);
            }
        }
        full.sort_unstable();
        Ok(full)
    }

    /// Joins each of these rising rows to those of its `k` nearest that are near, and returns the full ones.
    fn search(&mut self, rows: &[u32], among: &Among, k: usize) -> Result<Vec<u32>> {
        let Self { res, collection, params, sets, .. } = *self;
        let mut full = Vec::new();
        let method = params.search(collection, among, None, k).for_each(res, rows, |row, near, _| {
            near.iter().fold(row, |joined, &other| {
                (self.has_hit[row as usize], self.has_hit[other as usize]) = (true, true);
                sets.join(joined, other as u32)
            });
            full.extend((near.len() == k).then_some(row));
            Ok(())
        })?;
        self.methods.push(method);
        Ok(full)
    }

    fn by_group(&self, rows: Vec<u32>) -> Vec<Vec<u32>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        rows.into_iter().for_each(|row| groups.entry(self.sets.root(row)).or_default().push(row));
        groups.into_values().collect()
    }
}
