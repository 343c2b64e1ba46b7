//! Seeded numbers and rows, the same on every run.

use std::f64::consts::TAU;

use super::{Data, Type};

/// SplitMix64.
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let word = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        word ^ word >> 31
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.word() % end as u64) as usize
    }

    pub fn normal(&mut self) -> f32 {
        let mut uniform = || ((self.word() >> 11) + 1) as f64 / (1u64 << 53) as f64;
        ((-2.0 * uniform().ln()).sqrt() * (TAU * uniform()).cos()) as f32
    }

    pub fn gaussian(&mut self, rows: usize, dim: usize) -> Data {
        Data::from_fn(rows, dim, |_, _| self.normal())
    }

    /// Gaussian noise that spans much of a byte's range, rounded to `element`.
    pub fn noise(&mut self, element: Type, rows: usize, dim: usize) -> Data {
        let centre = if element == Type::U8 { 128.0 } else { 0.0 };
        self.gaussian(rows, dim).map(|_, _, value| centre + 40.0 * value).stored_as(element)
    }

    /// Rows whose values are all among `choices`.
    pub fn picks(&mut self, choices: &[f32], rows: usize, dim: usize) -> Data {
        Data::from_fn(rows, dim, |_, _| choices[self.below(choices.len())])
    }

    /// `rows` draws from the rows of `source`, with replacement.
    pub fn copies(&mut self, source: &Data, rows: usize) -> Data {
        source.select((0..rows).map(|_| self.below(source.len())))
    }

    /// Rows within about `spread` of one of `count` Gaussian centres, in each column.
    pub fn clusters(&mut self, count: usize, spread: f32, rows: usize, dim: usize) -> Data {
        let centres = self.gaussian(count, dim);
        self.copies(&centres, rows).map(|_, _, centre| centre + spread * self.normal())
    }

    /// Multiplies each row by a factor whose logarithm has this standard deviation.
    pub fn vary_lengths(&mut self, rows: Data, deviation: f32) -> Data {
        let factors: Vec<f32> = (0..rows.len()).map(|_| (deviation * self.normal()).exp()).collect();
        rows.map(|row, _, value| value * factors[row])
    }
}
