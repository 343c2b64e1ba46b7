//! Dropping rows that repeat the one before.

use super::outputs;
use super::rule::Keep;
use super::selector::Selector;
use super::table::{erase, erase_mut};
use crate::{Columns, ColumnsMut, Resources, Result};

/// Copies the first row of each run of equal rows. Sort first to drop every duplicate.
///
/// Keys are equal where a sort would tie them: all NaNs, the two zeros, and all nulls. There may be up to 64 columns,
/// each of an [`Element`](crate::Element) type. Waiting and memory are as for [`copy_if`](crate::copy_if).
///
/// ```
/// # use warpline_sort::{Buffer, Device, Resources, unique, unique_by_key};
/// # let res = Resources::new(&Device::from_env()?)?;
/// let keys = Buffer::from_host(&res, &[4u8, 4, 7, 7, 4])?;
/// assert_eq!(unique(&res, &keys)?.to_vec(&res)?, [4, 7, 4]);
///
/// let values = Buffer::from_host(&res, &[0u32, 1, 2, 3, 4])?;
/// let (_, firsts) = unique_by_key(&res, &keys, &values)?;
/// assert_eq!(firsts.to_vec(&res)?, [0, 2, 4]);
/// # Ok::<(), warpline_sort::Error>(())
/// ```
pub fn unique<K: Columns>(res: &Resources, keys: K) -> Result<K::Owned> {
    Ok(outputs::copy(res, &keys, first_of_run(&keys), Keep::Selected)?.0)
}

/// As [`unique`], into `out`. Returns the number of runs.
pub fn unique_into(res: &Resources, keys: impl Columns, mut out: impl ColumnsMut) -> Result<usize> {
    outputs::copy_into(res, &erase(&keys), &mut erase_mut(&mut out), first_of_run(&keys), Keep::Selected)
}

/// As [`unique`], and copies the same rows of `values`, which are not compared.
pub fn unique_by_key<K: Columns, V: Columns>(res: &Resources, keys: K, values: V) -> Result<(K::Owned, V::Owned)> {
    let selector = first_of_run(&keys);
    Ok(outputs::copy(res, &(keys, values), selector, Keep::Selected)?.0)
}

/// As [`unique_by_key`], into `out`, which is the keys and then the values. Returns the number of runs.
pub fn unique_by_key_into(
    res: &Resources,
    keys: impl Columns,
    values: impl Columns,
    mut out: impl ColumnsMut,
) -> Result<usize> {
    let selector = first_of_run(&keys);
    outputs::copy_into(res, &erase(&(keys, values)), &mut erase_mut(&mut out), selector, Keep::Selected)
}

fn first_of_run(keys: &impl Columns) -> Selector<'static> {
    Selector::FirstOfRun(erase(keys).len())
}
