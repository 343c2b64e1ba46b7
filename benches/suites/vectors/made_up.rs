//! Vectors that stand in for embeddings: overlapping clusters in a few dimensions, spread over all, with some noise.

use std::array;
use std::ops::Range;

use fastrand::Rng;
use rayon::prelude::*;

use crate::random::mixed;

const INNER_DIM: usize = 24;
const CLUSTERS: usize = 64;
const NOISE: f32 = 0.2;

/// About Gaussian, with a spread of 1.
fn bell(rng: &mut Rng) -> f32 {
    (rng.u32(..).to_le_bytes().map(f32::from).iter().sum::<f32>() - 510.0) / 147.8
}

/// Each row depends only on its number and on `dim`.
pub fn rows(numbers: Range<usize>, dim: usize) -> Vec<f32> {
    let mut rng = Rng::with_seed(1);
    let mut points = |count| Vec::from_iter((0..count).map(|_| array::from_fn::<_, INNER_DIM, _>(|_| bell(&mut rng))));
    let (centres, axes) = (points(CLUSTERS), points(dim));
    let mut values = vec![0.0; numbers.len() * dim];
    values.par_chunks_mut(dim).zip(numbers).for_each(|(row, number)| {
        let mut rng = Rng::with_seed(mixed(number));
        let inner = centres[rng.usize(..CLUSTERS)].map(|centre| centre + bell(&mut rng));
        for (value, axis) in row.iter_mut().zip(&axes) {
            let along: f32 = axis.iter().zip(inner).map(|(a, b)| a * b).sum();
            *value = along / (INNER_DIM as f32).sqrt() + NOISE * bell(&mut rng);
        }
    });
    values
}
