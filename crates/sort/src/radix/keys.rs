//! Sorting keys alone.

use warpline_device::Backend;

use super::cpu::sort_i128;
use super::job::{Job, Ranks};
use super::order::Order;
use crate::{
    Buffer, Column, ColumnBuffer, Element, Origin, Resources, Result, Scratch, SortParams, View, ViewMut, check_len,
    gather_trusted, gather_trusted_into,
};

/// Sorts keys in place. Keys that tie, such as -0 and +0, keep their order and their bits.
///
/// Bytes in which all the keys agree cost next to nothing. On a GPU, so do the low bytes of 64-bit keys that their high
/// bytes mostly tell apart. No sort of keys of up to 64 bits waits for the GPU, and its scratch memory is a copy of the
/// keys, plus a tenth of that. Keys of under 512 KiB in all may take 8 KiB more. For `i128`, see
/// [`table_order`](crate::table_order).
///
/// ```
/// # use warpline_sort::{Buffer, Device, Resources, SortParams, sort_keys};
/// let res = Resources::new(&Device::from_env()?)?;
/// let mut keys = Buffer::from_host(&res, &[0.5f32, -2.0, 7.0])?;
/// sort_keys(&res, keys.view_mut(), &SortParams::new().descending())?;
/// assert_eq!(keys.to_vec(&res)?, [7.0, 0.5, -2.0]);
/// # Ok::<(), warpline_sort::Error>(())
/// ```
pub fn sort_keys<K: Element>(res: &Resources, keys: ViewMut<'_, K>, params: &SortParams) -> Result<()> {
    if K::TYPE.is_wide() {
        return match res.backend() {
            Backend::Cpu(cpu) => sort_i128(cpu, keys.cast(), params.descending),
            Backend::Cuda(_) => sort_keys_into(res, keys.view().to_buffer(res)?.view(), keys, params),
        };
    }
    Job { ranks: Ranks::new(K::TYPE, params)?, keys: None, keys_out: Some(keys.cast()), values: None }.run(res)
}

/// [`sort_keys`] into `keys_out`, which must be as long as `keys`.
pub fn sort_keys_into<K: Element>(
    res: &Resources,
    keys: View<'_, K>,
    mut keys_out: ViewMut<'_, K>,
    params: &SortParams,
) -> Result<()> {
    check_len("keys_out", keys_out.len(), keys.len())?;
    if K::TYPE.is_wide() {
        return match res.backend() {
            Backend::Cpu(cpu) => {
                keys_out.copy_from(res, keys)?;
                sort_i128(cpu, keys_out.cast(), params.descending)
            }
            Backend::Cuda(_) => gather_trusted_into(res, keys, Order::of(res, keys.into(), params)?.array(), keys_out),
        };
    }
    let ranks = Ranks::new(K::TYPE, params)?;
    Job { ranks, keys: Some(keys.cast()), keys_out: Some(keys_out.cast()), values: None }.run(res)
}

/// A sorted copy of a column, with its nulls first or last.
///
/// With a validity bitmap, it takes the scratch memory of [`sort_order`](crate::sort_order), and that order.
///
/// ```
/// # use warpline_sort::{ColumnBuffer, Device, Resources, SortParams, sort_column};
/// let res = Resources::new(&Device::from_env()?)?;
/// let column = ColumnBuffer::from_host(&res, &[Some(3i16), None, Some(-1)])?;
/// let sorted = sort_column(&res, &column, &SortParams::new().nulls_first())?;
/// assert_eq!(sorted.view().to_vec(&res)?, [None, Some(-1), Some(3)]);
/// # Ok::<(), warpline_sort::Error>(())
/// ```
#[track_caller]
pub fn sort_column<'a, K: Element>(
    res: &Resources,
    keys: impl Into<Column<'a, K>>,
    params: &SortParams,
) -> Result<ColumnBuffer<K>> {
    let _origin = Origin::of_caller();
    let keys = keys.into();
    if keys.validity.is_some() {
        return gather_trusted(res, keys, Order::of(res, keys.into(), params)?.array());
    }
    let mut sorted = Buffer::scratch(res, keys.len())?;
    sort_keys_into(res, keys.values, sorted.view_mut(), params)?;
    Ok(sorted.into())
}
