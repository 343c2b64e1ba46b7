//! Finding equal rows. They share one node: apart, they would fill one another's edges and any beam that met them.

use warpline_device::{Backend, Buffer, Grid, In, Kernel, Out, Resources, Result, kernel_params};
use warpline_sort::{SortParams, sort_order};

use crate::common::Scratch;
use crate::distance::{NO_ID, group_key};
use crate::kmeans::Buckets;
use crate::vectors::{HostRows, Rows};

/// The rising ids of the rows that repeat no earlier one and, if any row does, each row's next duplicate or `NO_ID`.
pub(crate) fn find_duplicates(
    res: &Resources,
    rows: Rows,
    hashes: &Buffer<u64>,
) -> Result<(Buffer<u32>, Option<Buffer<u32>>)> {
    let order = sort_order(res, hashes.view(), &SortParams::new())?;
    let (mut keys, mut next_duplicate) = (Buffer::scratch(res, rows.len())?, Buffer::scratch(res, rows.len())?);
    match (res.backend(), rows.in_file()?) {
        (Backend::Cpu(cpu), _) => {
            let (keys, next_duplicate) = (keys.host_mut(cpu)?, next_duplicate.host_mut(cpu)?);
            link_on_host(rows.host(cpu)?, hashes.host(cpu)?, order.host(cpu)?, keys, next_duplicate);
        }
        (Backend::Cuda(_), Some(in_file)) => {
            let (mut own_keys, mut own_next) = (vec![0; rows.len()], vec![0; rows.len()]);
            link_on_host(in_file, &hashes.to_vec(res)?, &order.to_vec(res)?, &mut own_keys, &mut own_next);
            keys.view_mut().copy_from_host(res, &own_keys)?;
            next_duplicate.view_mut().copy_from_host(res, &own_next)?;
        }
        (Backend::Cuda(gpu), None) => {
            let params = DuplicatesParams {
                values: rows.values.read(gpu)?,
                hashes: hashes.read(gpu)?,
                order: order.read(gpu)?,
                keys: keys.write(gpu)?,
                next_duplicate: next_duplicate.write(gpu)?,
                rows: rows.len() as u64,
                dim: rows.dim as u32,
                kind: rows.kind as u32,
            };
            // SAFETY: `order` is a permutation of the rows, and every other buffer has an entry for each.
            unsafe { gpu.launch(&DUPLICATES, 0, Grid::covering(rows.len(), 8, 256), params) }?;
        }
    }
    let distinct = Buckets::sort(res, keys, 1)?.trim(res)?.members;
    let repeated = distinct.len() < rows.len();
    Ok((distinct, repeated.then_some(next_duplicate)))
}

/// As `duplicates.cu`.
fn link_on_host(rows: HostRows, hashes: &[u64], order: &[u32], keys: &mut [u64], next_duplicate: &mut [u32]) {
    next_duplicate.fill(NO_ID);
    (0..).zip(keys.iter_mut()).for_each(|(row, key)| *key = group_key(0, 0, row));
    let (mut first, mut second) = (vec![0.0; rows.dim], vec![0.0; rows.dim]);
    for pair in order.windows(2) {
        let (earlier, row) = (pair[0] as usize, pair[1] as usize);
        if hashes[earlier] == hashes[row] {
            rows.widen(earlier, &mut first);
            rows.widen(row, &mut second);
            if first == second {
                (next_duplicate[earlier], keys[row]) = (pair[1], group_key(1, 0, pair[1]));
            }
        }
    }
}

/// `row` and its later duplicates. `next` may be empty.
pub(crate) fn chain(next: &[u32], row: u32) -> impl Iterator<Item = u32> {
    std::iter::successors(Some(row), |&row| next.get(row as usize).copied().filter(|&duplicate| duplicate != NO_ID))
}

kernel_params! {
    pub(crate) struct DuplicatesParams<'a> {
        values: In<'a, u8>,
        hashes: In<'a, u64>,
        order: In<'a, u32>,
        keys: Out<'a, u64>,
        next_duplicate: Out<'a, u32>,
        rows: u64,
        dim: u32,
        kind: u32,
    }
}

pub(crate) static DUPLICATES: Kernel<DuplicatesParams<'static>> =
    Kernel::new(&warpline_kernels::ann::DUPLICATES, "duplicates");
