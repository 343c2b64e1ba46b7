//! Refusing to store vectors in a narrower type that would blur them, as it does rows that lie far from the origin.

use std::collections::HashSet;

use warpline_device::{Error, Resources, Result, f16};

use super::scaling::typical_distance;
use crate::common::sample;
use crate::vectors::Rows;
use crate::{ElementType, bf16};

/// Short rows, which rounding merges most easily, are sampled most densely.
const SAMPLE_VALUES: usize = 1 << 20;
/// Rounding may move a typical row by this share of the way to another, and merge this share of the rows.
const MOST_MOVED: f64 = 1.0 / 32.0;
const MOST_MERGED: f64 = 0.25;

/// An even sample of a build's rows, as they were before rounding.
pub(crate) struct Originals {
    stored: ElementType,
    dim: usize,
    positions: Vec<u32>,
    values: Vec<f32>,
}

impl Originals {
    pub(crate) fn new(stored: ElementType, rows: usize, dim: usize) -> Self {
        // The other types hold a value exactly or refuse it.
        let count = if stored.bytes() == 2 { SAMPLE_VALUES / dim } else { 0 };
        Self { stored, dim, positions: sample::ids(rows, count, 8), values: Vec::new() }
    }

    /// Takes its share of the rows from position `first` on, in place of any that it had from there.
    pub(crate) fn take(&mut self, res: &Resources, first: usize, rows: Rows) -> Result<()> {
        let [start, end] = [first, first + rows.len()].map(|at| self.count_before(at));
        let chosen = Vec::from_iter(self.positions[start..end].iter().map(|&position| position - first as u32));
        self.values.truncate(start * self.dim);
        if !chosen.is_empty() {
            self.values.extend(rows.gather(res, &chosen)?.to_vec(res)?);
        }
        Ok(())
    }

    /// Judges the first `rows` rows.
    pub(crate) fn check(&self, rows: usize) -> Result<()> {
        let (dim, stored, values) = (self.dim, self.stored, &self.values[..self.count_before(rows) * self.dim]);
        let round = |&value: &f32| match stored {
            ElementType::BF16 => bf16::from_f32(value).to_f32(),
            _ => f16::from_f32(value).to_f32(),
        };
        let rounded = Vec::from_iter(values.iter().map(round));
        let [before, after] = [values, &rounded]
            .map(|values| HashSet::<&[u32]>::from_iter(values.chunks(dim).map(bytemuck::cast_slice)).len() as f64);
        let has_moved = before > 1.0 && values != rounded && {
            let error = typical_distance(&[values, &rounded].concat(), dim);
            error > MOST_MOVED * typical_distance(values, dim)
        };
        if !has_moved && before - after <= MOST_MERGED * before {
            return Ok(());
        }
        let problem = format!(
            "differ too little for {stored} to tell them apart; subtract each column's mean, or store them as f32"
        );
        Err(Error::invalid("vectors", problem))
    }

    fn count_before(&self, position: usize) -> usize {
        self.positions.partition_point(|&sampled| (sampled as usize) < position)
    }
}
