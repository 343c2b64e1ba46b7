//! The oracle: every distance, in f64.

use warpline_ann::{BuildParams, Index, Metric, Neighbors, Resources};

use crate::support::{Data, Random};

/// For each query, columns and their distances.
pub type Lists = Vec<Vec<(u32, f32)>>;

/// Small whole numbers, so that distances tie often and round the same in any order.
pub fn lattice(seed: u64, rows: usize, dim: usize) -> Data {
    Random::new(seed).picks(&[-2.0, -1.0, 0.0, 1.0, 2.0, 3.0], rows, dim)
}

fn distance(metric: Metric, a: &[f32], b: &[f32]) -> f32 {
    let sum = |a: &[f32], b: &[f32], term: fn(f64, f64) -> f64| -> f64 {
        a.iter().zip(b).map(|(&a, &b)| term(a.into(), b.into())).sum()
    };
    let dot = |a, b| sum(a, b, |a, b| a * b);
    (match metric {
        Metric::L2 => sum(a, b, |a, b| (a - b).powi(2)),
        Metric::Dot => dot(a, b),
        _ if dot(a, a) * dot(b, b) == 0.0 => 1.0,
        _ => 1.0 - dot(a, b) / (dot(a, a) * dot(b, b)).sqrt(),
    }) as f32
        + 0.0
}

pub fn is_within(metric: Metric, distance: f32, reach: f32) -> bool {
    if metric == Metric::Dot { distance >= reach } else { distance <= reach }
}

/// Every row for each query, nearest first. With no queries, every other row for each row.
pub fn ranked(metric: Metric, rows: &Data, queries: Option<&Data>) -> Lists {
    let (asking, sign) = (queries.unwrap_or(rows), if metric == Metric::Dot { -1.0 } else { 1.0 });
    let rank = |query: usize| {
        let others = (0..rows.len()).filter(|&row| queries.is_some() || row != query);
        let mut list =
            Vec::from_iter(others.map(|row| (row as u32, distance(metric, asking.row(query), rows.row(row)))));
        list.sort_by(|a, b| (sign * a.1).partial_cmp(&(sign * b.1)).unwrap());
        list
    };
    (0..asking.len()).map(rank).collect()
}

pub fn within(metric: Metric, rows: &Data, queries: Option<&Data>, reach: f32) -> Lists {
    let mut lists = ranked(metric, rows, queries);
    lists.iter_mut().for_each(|list| list.retain(|&(_, distance)| is_within(metric, distance, reach)));
    lists
}

pub fn groups(metric: Metric, rows: &Data, reach: f32) -> Vec<u32> {
    let (near, mut firsts) = (within(metric, rows, None, reach), vec![u32::MAX; rows.len()]);
    for first in 0..rows.len() as u32 {
        let mut reached = vec![first];
        while let Some(row) = reached.pop() {
            if firsts[row as usize] == u32::MAX {
                firsts[row as usize] = first;
                reached.extend(near[row as usize].iter().map(|&(other, _)| other));
            }
        }
    }
    firsts
}

pub fn lists(res: &Resources, found: &Neighbors) -> Lists {
    let (pattern, values) = (found.csr().pattern(), found.csr().values().to_vec(res).unwrap());
    assert_eq!(pattern.column_count(), found.ids().len());
    let entries = Vec::from_iter(pattern.columns().to_vec(res).unwrap().into_iter().zip(values));
    let offsets = pattern.offsets().to_vec(res).unwrap();
    offsets.windows(2).map(|ends| entries[ends[0] as usize..ends[1] as usize].to_vec()).collect()
}

/// An index of the `rows` that are not a multiple of 5, labelled downward from 1,000,000 and added in two segments.
pub fn changed_index(res: &Resources, rows: &Data, metric: Metric) -> (Index, Data, Vec<u64>) {
    let (split, labels) =
        (rows.len() - rows.len() / 20, Vec::from_iter((0..rows.len() as u64).map(|row| 1_000_000 - row)));
    let matrix = |range| rows.slice(range).matrix(res, |value| value).unwrap();
    let index = Index::build_labelled(res, &matrix(0..split), &labels[..split], &BuildParams::new(metric)).unwrap();
    index.add_labelled(res, &matrix(split..rows.len()), &labels[split..]).unwrap();
    index.delete(res, &Vec::from_iter(labels.iter().copied().step_by(5))).unwrap();
    assert_eq!(index.segments(), 2);
    let live = || (0..rows.len()).filter(|row| row % 5 != 0);
    (index, rows.select(live()), live().map(|row| labels[row]).collect())
}
