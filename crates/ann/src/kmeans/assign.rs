//! The assignment step of k-means.

use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, View, ViewMut, kernel_params};

use super::buckets::{Buckets, order_bits};
use crate::common::{ReportFinished, Scratch, Slicing, Tuning};
use crate::distance::{Nearest, distance_of, key_id, key_rank, make_key};
use crate::flat::compared_values;
use crate::quantize::{CodesView, Encoder, Encoding};
use crate::vectors::{Rows, read_optional};

/// Groups the codes' `ids`, or else their positions, by nearest centre.
pub(crate) fn assign(res: &Resources, codes: CodesView, centres: CodesView, ids: Option<View<u32>>) -> Result<Buckets> {
    group(res, codes, Nearest::new(codes, centres, 1).run(res)?.buffer, centres.len(), ids, None)
}

/// As [`assign`], for selections of rows that come in turn. It holds only a slice of their codes.
pub(crate) struct Assignment<'a> {
    encoder: Encoder<'a>,
    stage: &'static str,
    groups: usize,
    /// Written as far as `done`.
    keys: Buffer<u64>,
    done: usize,
}

impl<'a> Assignment<'a> {
    pub(crate) fn new(
        res: &Resources,
        encoder: Encoder<'a>,
        stage: &'static str,
        rows: usize,
        groups: usize,
    ) -> Result<Self> {
        Ok(Self { encoder, stage, groups, keys: Buffer::scratch(res, rows)?, done: 0 })
    }

    /// Each of the `centres` is that of a group: the one that it `names`, or else that of its position.
    pub(crate) fn add(
        &mut self,
        res: &Resources,
        rows: Rows,
        centres: CodesView,
        names: Option<View<u32>>,
    ) -> Result<()> {
        assert!(rows.ids.is_some() && names.map_or(self.groups, |names| names.len()) == centres.len());
        let item_bytes = self.encoder.bytes_per_row(rows.dim) + 8;
        let most = rows_at_once(res, centres.len(), rows.dim).min(Tuning::of(res).slice_bytes / item_bytes);
        Slicing { most, unit: 1, item_bytes }.run(res, 0..rows.len(), |slice| {
            res.report_finished(self.stage, self.done, self.keys.len())?;
            let (rows, end) = (rows.slice(slice.clone()), self.done + slice.len());
            let (codes, mut keys) = (self.encoder.encode(res, rows)?, self.keys.slice_mut(self.done..end));
            keys.copy_from(res, Nearest::new(codes.view(), centres, 1).run(res)?.buffer.view())?;
            to_group_keys(res, codes.view(), keys, self.groups, names, rows.ids, None).map(|()| self.done = end)
        })
    }

    pub(crate) fn finish(self, res: &Resources) -> Result<Buckets> {
        assert_eq!(self.done, self.keys.len());
        Buckets::sort(res, self.keys, self.groups)
    }
}

/// Reports progress, and notices a cancellation.
pub(super) type Report<'a> = &'a dyn Fn() -> Result<()>;

/// The rows to compare with `centres` between two reports: about a second's work.
pub(super) fn rows_at_once(res: &Resources, centres: usize, dim: usize) -> usize {
    let values = if res.device().is_gpu() { 1 << 46 } else { res.device().cpu_threads() << 34 };
    (values / compared_values(centres, dim)).max(1).next_multiple_of(128)
}

/// The keys of `nearest`, a slice of its queries at a time.
pub(super) fn run_in_slices(res: &Resources, nearest: Nearest, report: Report) -> Result<Buffer<u64>> {
    let (Nearest { queries, codes, keep, .. }, len) = (nearest, nearest.queries.len());
    let step = rows_at_once(res, codes.len(), codes.encoding.columns(codes.code_bytes));
    if len <= step {
        report()?;
        return Ok(nearest.run(res)?.buffer);
    }
    let mut keys = Buffer::scratch(res, len * keep)?;
    for first in (0..len).step_by(step) {
        res.synchronize()?;
        report()?;
        let (queries, own_row) = (queries.slice(first..len.min(first + step)), nearest.own_row.map(|row| row + first));
        let found = Nearest { queries, own_row, ..nearest }.run(res)?.buffer;
        keys.slice_mut(first * keep..first * keep + found.len()).copy_from(res, found.view())?;
    }
    Ok(keys)
}

/// As in `separation.cuh`: the squared distance between two codes or, except in fp32, half of it.
pub(super) fn separation(encoding: Encoding, key: u64, bias: u32) -> f32 {
    let distance = match encoding {
        Encoding::Sq8 => (i64::from(key_rank(key)) - i64::from(i32::MAX) - i64::from(bias as i32)) as f32,
        _ => distance_of(key_rank(key)) - f32::from_bits(bias),
    };
    if distance > 0.0 { distance } else { 0.0 }
}

/// As [`assign`], given the `keys` of the nearest of `count` centres. It can also write each code's separation.
pub(super) fn group(
    res: &Resources,
    codes: CodesView,
    mut keys: Buffer<u64>,
    count: usize,
    ids: Option<View<u32>>,
    separations: Option<&mut Buffer<f64>>,
) -> Result<Buckets> {
    to_group_keys(res, codes, keys.view_mut(), count, None, ids, separations)?;
    Buckets::sort(res, keys, count)
}

fn to_group_keys(
    res: &Resources,
    codes: CodesView,
    keys: ViewMut<u64>,
    count: usize,
    names: Option<View<u32>>,
    ids: Option<View<u32>>,
    separations: Option<&mut Buffer<f64>>,
) -> Result<()> {
    let order_bits = order_bits(count);
    assert!(keys.len() == codes.len() && separations.as_ref().is_none_or(|out| out.len() == keys.len()));
    match res.backend() {
        Backend::Cpu(cpu) => {
            let ids = ids.map(|ids| ids.host(cpu)).transpose()?;
            let names = names.map(|names| names.host(cpu)).transpose()?;
            let mut separations = separations.map(|out| out.host_mut(cpu)).transpose()?;
            for (at, (key, &bias)) in keys.host_mut(cpu)?.iter_mut().zip(codes.biases.host(cpu)?).enumerate() {
                let distance = separation(codes.encoding, *key, bias);
                let group = names.map_or(key_id(*key), |names| names[key_id(*key) as usize]);
                let rank = group << order_bits | distance.to_bits() >> (31 - order_bits);
                *key = make_key(rank, ids.map_or(at as u32, |ids| ids[at]));
                separations.iter_mut().for_each(|out| out[at] = distance.into());
            }
        }
        Backend::Cuda(gpu) => {
            let params = AssignParams {
                keys: keys.write(gpu)?,
                biases: codes.biases.read(gpu)?,
                names: read_optional(gpu, names)?,
                ids: read_optional(gpu, ids)?,
                separations: separations.map_or(Ok(Out::null()), |out| out.write(gpu))?,
                count: codes.len() as u64,
                encoding: codes.encoding as u32,
                order_bits,
            };
            // SAFETY: Each code has a key, a bias and, if there are any, an id and a separation. So has each centre a name.
            unsafe { gpu.launch(&ASSIGN, 0, Grid::covering(codes.len(), 256, 256), params) }?;
        }
    }
    Ok(())
}

kernel_params! {
    pub(crate) struct AssignParams<'a> {
        keys: Out<'a, u64>,
        biases: In<'a, u32>,
        names: In<'a, u32>,
        ids: In<'a, u32>,
        separations: Out<'a, f64>,
        count: u64,
        encoding: u32,
        order_bits: u32,
    }
}

pub(crate) static ASSIGN: Kernel<AssignParams<'static>> = Kernel::new(&warpline_kernels::ann::ASSIGN, "assign");
