//! The one pass that checks vectors, and learns what a build needs to know about all of them.

mod cpu;

use warpline_device::{Backend, Buffer, Error, Gpu, Grid, In, Kernel, Out, Resources, Result, ViewMut, kernel_params};

use super::range::{Extremes, LONGEST, SHORTEST};
use super::rows::Rows;
use crate::common::{Scratch, sum_pairs};

pub(crate) struct Statistics {
    /// Equal rows have equal hashes.
    pub hashes: Buffer<u64>,
    pub greatest_square: f64,
    pub extremes: Extremes,
}

/// Maxima: of the bits of the squares, and of the inverted rows that are not finite, too long, too short and zero.
type Findings = [u64; 5];

/// Refuses the first row that holds a NaN or an infinity. Waits for the device.
pub(crate) fn check_finite(res: &Resources, rows: Rows, what: &'static str) -> Result<Extremes> {
    Ok(findings(res, rows, what, None)?.1)
}

/// Checks as [`check_finite`] does, hashes each row, and finds their greatest squared length.
pub(crate) fn statistics(res: &Resources, rows: Rows) -> Result<Statistics> {
    let mut hashes = Buffer::scratch(res, rows.len())?;
    let (greatest_square, extremes) = findings(res, rows, "vectors", Some(&mut hashes))?;
    Ok(Statistics { hashes, greatest_square, extremes })
}

fn findings(
    res: &Resources,
    rows: Rows,
    what: &'static str,
    mut hashes: Option<&mut Buffer<u64>>,
) -> Result<(f64, Extremes)> {
    let mut found = Findings::default();
    match res.backend() {
        Backend::Cpu(cpu) => found = cpu::findings(cpu, rows, hashes)?,
        Backend::Cuda(gpu) => rows.in_chunks(res, |chunk, rows| {
            let (mut findings, first) = (Buffer::filled(res, found.len(), 0u64)?, chunk.start as u64);
            queue_statistics(gpu, rows, hashes.as_mut().map(|hashes| hashes.slice_mut(chunk)), findings.view_mut())?;
            for (at, own) in findings.to_vec(res)?.into_iter().enumerate() {
                // An inverted row falls as the row rises.
                found[at] = found[at].max(if at == 0 { own } else { own.saturating_sub(first) });
            }
            Ok(())
        })?,
    }
    Ok((f64::from_bits(found[0]), verdict(found, what)?))
}

/// Sets `flag`, one word of 0, if [`check_finite`] would find anything. It uses no atomics, which are slow on host memory.
pub(crate) fn queue_screening(gpu: &Gpu, rows: Rows, flag: ViewMut<u64>) -> Result<()> {
    queue_statistics(gpu, rows, None, flag)
}

/// `findings` are zeros: the [`Findings`], or with no `hashes` just a flag.
fn queue_statistics(gpu: &Gpu, rows: Rows, hashes: Option<ViewMut<u64>>, findings: ViewMut<u64>) -> Result<()> {
    let is_flag = findings.len() == 1 && hashes.is_none();
    assert!(is_flag || findings.len() == Findings::default().len());
    let params = StatisticsParams {
        values: rows.values.read(gpu)?,
        hashes: hashes.map_or(Ok(Out::null()), |hashes| hashes.write(gpu))?,
        findings: findings.write(gpu)?,
        rows: rows.len() as u64,
        longest: LONGEST,
        shortest: SHORTEST,
        dim: rows.dim as u32,
        kind: rows.kind as u32,
        is_flag: is_flag.into(),
    };
    let blocks = rows.len().div_ceil(8).min(16 * gpu.multiprocessors());
    // SAFETY: `values` holds `rows` rows, `hashes` is null or as long, and `findings` holds five words or the flag.
    unsafe { gpu.launch(&STATISTICS, 0, Grid::new(blocks, 256), params) }
}

/// Refuses the first row that was found to hold a NaN or an infinity.
fn verdict(found: Findings, what: &'static str) -> Result<Extremes> {
    match found.map(|inverted| (inverted != 0).then_some(!inverted as usize)) {
        [_, Some(bad), ..] => Err(Error::not_finite(what, bad)),
        [_, None, too_long, too_short, zero] => Ok(Extremes { too_long, too_short, zero }),
    }
}

/// In f64, where no finite row overflows.
#[inline(always)]
pub(crate) fn squared_length(row: &[f32]) -> f64 {
    sum_pairs(row, row, |value, _| value * value)
}

kernel_params! {
    pub(crate) struct StatisticsParams<'a> {
        values: In<'a, u8>,
        hashes: Out<'a, u64>,
        findings: Out<'a, u64>,
        rows: u64,
        longest: f64,
        shortest: f64,
        dim: u32,
        kind: u32,
        is_flag: u32,
    }
}

pub(crate) static STATISTICS: Kernel<StatisticsParams<'static>> =
    Kernel::new(&warpline_kernels::ann::STATISTICS, "statistics");
