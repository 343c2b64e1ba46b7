//! The rows' statistics, a block of rows on each thread.

use rayon::prelude::*;
use warpline_device::Cpu;

use super::compensated_sum::CompensatedSum;
use super::rows::Indices;
use crate::distance::statistics::{LAST_RANK, MEAN, OFFSET, OWN, PEAKS, SUM_HIGH, SUM_LOW, WithStatistics};
use crate::{Index, Metric, Real, Result, ViewMut};

const BLOCK_ROWS: usize = 256;

type Planes = [f64; PEAKS];

pub(in crate::distance) fn row_statistics<T: Real, I: Index>(
    cpu: &Cpu,
    side: &mut WithStatistics<'_, T, I>,
    metric: Metric,
    fault: ViewMut<'_, u64>,
) -> Result<()> {
    let (rows, width) = (side.matrix.rows(), side.matrix.column_count() as f64);
    let (offsets, values) = (Indices::new(cpu, side.matrix.pattern().offsets())?, side.matrix.values().host(cpu)?);
    let mut planes: Vec<_> = side.statistics.host_mut(cpu)?.chunks_mut(rows.max(1)).collect();
    let mut ranks = side.ranks.host_mut(cpu)?;
    let blocks: Vec<_> = (0..rows)
        .step_by(BLOCK_ROWS)
        .map(|first| {
            let block = first..rows.min(first + BLOCK_ROWS);
            let planes: Vec<_> = planes.iter_mut().filter_map(|plane| plane.split_off_mut(..block.len())).collect();
            (planes, ranks.split_off_mut(..offsets.at(block.end) - offsets.at(first)).unwrap_or_default(), block)
        })
        .collect();
    let lowest_bad = cpu.install(|| {
        let bad_rows = blocks.into_par_iter().filter_map(|(mut planes, mut ranks, block)| {
            block.enumerate().find_map(|(at, row)| {
                let values = &values[offsets.at(row)..offsets.at(row + 1)];
                let ranks = ranks.split_off_mut(..values.len()).unwrap_or_default();
                let Some(numbers) = of_row(values, ranks, metric, width) else { return Some(row) };
                planes.iter_mut().zip(numbers).for_each(|(plane, number)| plane[at] = number);
                None
            })
        });
        bad_rows.min()
    });
    fault.host_mut(cpu)?[0] = lowest_bad.map_or(0, |row| !(row as u64));
    Ok(())
}

/// `None` if the metric cannot take the row.
fn of_row<T: Real>(row: &[T], ranks: &mut [u8], metric: Metric, width: f64) -> Option<Planes> {
    let values = || row.iter().map(|value| value.to_f64());
    if values().any(|x| !x.is_finite() || (metric.compares_distributions() && x < 0.0)) {
        return None;
    }
    let mut planes = Planes::default();
    planes[OWN] = match metric {
        Metric::Chebyshev => return Some(peaks(values(), ranks)),
        Metric::Cosine | Metric::Correlation => return angle(row, metric == Metric::Correlation, width),
        Metric::Euclidean | Metric::SqEuclidean => CompensatedSum::of(values().map(|x| x * x)).value(),
        Metric::Manhattan => CompensatedSum::of(values().map(f64::abs)).value(),
        Metric::Minkowski(p) => CompensatedSum::of(values().map(|x| x.abs().powf(p))).value(),
        Metric::JensenShannon | Metric::Hellinger => values().any(|x| x != 0.0).into(),
        _ => values().filter(|&x| x != 0.0).count() as f64,
    };
    if metric.compares_distributions() {
        let total = CompensatedSum::of(values());
        planes[SUM_HIGH] = if total.value() > 0.0 { total.value() } else { 1.0 };
        planes[SUM_LOW] = total.rest();
    }
    planes[SUM_HIGH].is_finite().then_some(planes)
}

fn angle<T: Real>(row: &[T], centred: bool, width: f64) -> Option<Planes> {
    let values = || row.iter().map(|value| value.to_f64());
    let (mut planes, mut mean) = (Planes::default(), 0.0);
    if centred && !row.is_empty() {
        // Dividing the rest too makes the mean of a constant row exact.
        let total = CompensatedSum::of(values());
        mean = total.value() / width;
        mean += (mean.mul_add(-width, total.value()) + total.rest()) / width;
    }
    let absent = width - row.len() as f64;
    let unstored = if absent > 0.0 { mean } else { 0.0 };
    let scale = values().fold(unstored.abs(), |most, x| most.max((x - mean).abs()));
    if scale != 0.0 {
        let squares = CompensatedSum::of(values().map(|x| ((x - mean) / scale).powi(2))).value();
        planes[OWN] = 1.0 / (squares + absent * (unstored / scale).powi(2)).sqrt() / scale;
    }
    (planes[MEAN], planes[OFFSET]) = (mean, mean * planes[OWN] * width.sqrt());
    (planes[OWN].is_finite() && mean.is_finite()).then_some(planes)
}

fn peaks(values: impl Iterator<Item = f64>, ranks: &mut [u8]) -> Planes {
    let mut peaks = [(0.0, 0); PEAKS];
    for (position, magnitude) in values.map(f64::abs).enumerate() {
        if magnitude > peaks[LAST_RANK].0 {
            let rank = peaks.partition_point(|&(peak, _)| peak >= magnitude);
            peaks.copy_within(rank..LAST_RANK, rank + 1);
            peaks[rank] = (magnitude, position);
        }
    }
    for (rank, &(_, position)) in peaks.iter().take_while(|&&(peak, _)| peak > 0.0).enumerate() {
        ranks[position] = rank as u8;
    }
    peaks.map(|(peak, _)| peak)
}
