//! Searching again for some of a batch's queries.

use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, kernel_params};

use crate::distance::Keys;
use crate::vectors::Rows;

/// The positions of the flags that are set. Waits for the device.
pub(crate) fn flagged(res: &Resources, flags: &Buffer<u8>) -> Result<Vec<u32>> {
    Ok((0..).zip(flags.to_vec(res)?).filter(|&(_, flag)| flag != 0).map(|(query, _)| query).collect())
}

/// Replaces the keys of the distinct queries `chosen` by those that `search` finds for them.
pub(crate) fn redo(
    res: &Resources,
    queries: Rows,
    chosen: &[u32],
    found: &mut Keys,
    search: impl FnOnce(Rows) -> Result<Keys>,
) -> Result<()> {
    if chosen.is_empty() {
        return Ok(());
    }
    let (ids, width) = (Buffer::from_host(res, chosen)?, found.width);
    let redone = search(Rows::of_floats(queries.select(ids.view()).widen(res)?.view(), queries.dim))?.buffer;
    assert_eq!(redone.len(), chosen.len() * width);
    match res.backend() {
        Backend::Cpu(cpu) => {
            let out = found.buffer.host_mut(cpu)?;
            for (&query, keys) in chosen.iter().zip(redone.host(cpu)?.chunks(width)) {
                out[query as usize * width..][..width].copy_from_slice(keys);
            }
            Ok(())
        }
        Backend::Cuda(gpu) => {
            let params = ScatterParams {
                keys: redone.read(gpu)?,
                rows: ids.read(gpu)?,
                out: found.buffer.write(gpu)?,
                count: redone.len() as u64,
                width: width as u64,
            };
            // SAFETY: `ids` names distinct queries, and both sets of keys have `width` for each of theirs.
            unsafe { gpu.launch(&SCATTER, 0, Grid::covering(redone.len(), 256, 256), params) }
        }
    }
}

kernel_params! {
    pub(crate) struct ScatterParams<'a> {
        keys: In<'a, u64>,
        rows: In<'a, u32>,
        out: Out<'a, u64>,
        count: u64,
        width: u64,
    }
}

pub(crate) static SCATTER: Kernel<ScatterParams<'static>> = Kernel::new(&warpline_kernels::ann::SCATTER, "scatter");
