//! Edges to the rows of the upper levels that hnswlib's descent would miss.
//!
//! A row links to rows near it. So a small group that lies far from the rest has edges that leave it, and none that enter.

use rayon::prelude::*;

use super::levels::Level;
use crate::Metric;
use crate::common::Simd;
use crate::distance::{NO_ID, true_distance};
use crate::vectors::squared_length;

/// Adds edges to levels that have `degree` places for each row.
#[derive(Clone, Copy)]
pub(super) struct Router {
    metric: Metric,
    dim: usize,
    degree: usize,
    simd: Simd,
}

impl Router {
    pub(super) fn new(metric: Metric, dim: usize, degree: usize) -> Self {
        Self { metric, dim, degree, simd: Simd::detect() }
    }

    /// Descends towards each row of each level, and links the row from where the descent stopped short.
    pub(super) fn link_missed_rows(self, levels: &mut [Level]) {
        for height in (0..levels.len()).rev() {
            let (level, above) = levels[height..].split_first_mut().expect("the height is that of a level");
            let descend = |target| {
                let (query, entry) = (self.vector(level, target), above.last().unwrap_or(level).rows[0]);
                let approach = |row, level: &Level| {
                    self.approach(level, level.place(row).expect("a level has the rows of those above"), query)
                };
                let start = above.iter().rfold(entry, |row, level| level.rows[approach(row, level).0]);
                let (end, distance) = approach(start, level);
                (distance, target, end)
            };
            let mut descents: Vec<_> = (0..level.rows.len()).into_par_iter().map(descend).collect();
            // The worst misses get the free places, and one new edge usually serves a whole group.
            descents.sort_by(|a, b| b.0.total_cmp(&a.0));
            for (_, target, end) in descents.into_iter().filter(|&(_, target, end)| target != end) {
                self.link_if_missed(level, end, target);
            }
        }
    }

    /// Copies the longest edges of `level` to `lowest`, which has `lowest_degree` for each row. By them a query that
    /// stopped in the wrong cluster can still leave it.
    pub(super) fn copy_long_edges(self, level: &Level, lowest: &mut [u32], lowest_degree: usize) {
        lowest.par_chunks_mut(lowest_degree).enumerate().for_each(|(row, edges)| {
            let Some(place) = level.place(row as u32) else { return };
            let longest = self.by_length(level, place).into_iter().rev();
            let linked = longest.map(|(_, slot)| level.rows[level.edges[slot] as usize]);
            let new = Vec::from_iter(linked.filter(|row| !edges.contains(row)).take(lowest_degree / 4));
            // A row's last edges are its least useful.
            edges.iter_mut().rev().zip(new).for_each(|(edge, row)| *edge = row);
        });
    }

    fn vector(self, level: &Level, place: usize) -> &[f32] {
        &level.values[place * self.dim..][..self.dim]
    }

    /// The distance of each place from `query`.
    fn distance_from(self, level: &Level, query: &[f32]) -> impl Fn(usize) -> f32 {
        let square = squared_length(query);
        move |place| {
            self.simd.vectorise(
                #[inline(always)]
                || true_distance(self.metric, self.vector(level, place), query, square),
            )
        }
    }

    fn linked(self, level: &Level, place: usize) -> impl Iterator<Item = usize> {
        level.edges[place * self.degree..][..self.degree].iter().filter(|&&to| to != NO_ID).map(|&to| to as usize)
    }

    /// Steps to the linked place that is nearest to `query`, until none is nearer. Returns the last, and its distance.
    fn approach(self, level: &Level, start: usize, query: &[f32]) -> (usize, f32) {
        let distance = self.distance_from(level, query);
        let nearer = |best: (usize, f32), next: (usize, f32)| if next.1 < best.1 { next } else { best };
        let mut here = (start, distance(start));
        loop {
            match self.linked(level, here.0).map(|place| (place, distance(place))).fold(here, nearer) {
                next if next.0 == here.0 => return here,
                next => here = next,
            }
        }
    }

    /// The length of each edge of a place and its slot in the level's edges, from the shortest.
    fn by_length(self, level: &Level, place: usize) -> Vec<(f32, usize)> {
        let lengths = self.linked(level, place).map(self.distance_from(level, self.vector(level, place)));
        let mut edges = Vec::from_iter(lengths.zip(place * self.degree..));
        edges.sort_by(|a, b| a.0.total_cmp(&b.0));
        edges
    }

    fn link_if_missed(self, level: &mut Level, start: usize, target: usize) {
        let query = self.vector(level, target);
        let (end, distance) = self.approach(level, start, query);
        if distance <= self.distance_from(level, query)(target) {
            return;
        }
        let edges = self.by_length(level, end);
        if edges.len() < self.degree {
            level.edges[end * self.degree + edges.len()] = target as u32;
        } else if distance > edges[3 * self.degree / 4].0 {
            // Only one of the longest is worth the place of another.
            level.edges[edges[0].1] = target as u32;
        }
    }
}
