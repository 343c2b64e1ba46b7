//! The stable radix sort, lowest digit first.

mod cpu;
pub(crate) mod cuda;
mod options;

use warpline_device::Backend;

use crate::{Buffer, Error, Key, Plain, Resources, Result, SortOptions, View, ViewMut, check_len};

pub(crate) static KERNELS: crate::Kernels = &[&cuda::COUNT_DIGITS, &cuda::RADIX_PASS];

/// Where a sort finds its input.
#[derive(Clone, Copy)]
enum Input<'a, K: Plain, V: Plain> {
    InPlace,
    Keys(View<'a, K>),
    Pairs(View<'a, K>, View<'a, V>),
    /// Each key's value is its position, as a `u32` or `u64`.
    Numbered(View<'a, K>),
}

/// Keys, and as many values if there are any.
struct Output<'a, K: Plain, V: Plain> {
    keys: ViewMut<'a, K>,
    values: Option<ViewMut<'a, V>>,
}

/// Sorts keys in place. Scratch memory is a copy of them, and up to 7% more.
pub fn sort_keys<K: Key>(res: &Resources, keys: ViewMut<'_, K>, options: &SortOptions) -> Result<()> {
    sort::<K, u32>(res, Input::InPlace, Output { keys, values: None }, options)
}

/// [`sort_keys`] into `keys_out`, which must be as long as `keys`.
pub fn sort_keys_into<K: Key>(
    res: &Resources,
    keys: View<'_, K>,
    keys_out: ViewMut<'_, K>,
    options: &SortOptions,
) -> Result<()> {
    check_len("keys_out", keys_out.len(), keys.len())?;
    sort::<K, u32>(res, Input::Keys(keys), Output { keys: keys_out, values: None }, options)
}

/// Sorts keys in place, and moves a value of 4 or 8 bytes with each. Equal keys keep their order.
///
/// Scratch memory is a copy of both, and up to 5% more.
///
/// ```
/// # use warpline_sort::{Buffer, Device, Resources, SortOptions, sort_pairs};
/// let res = Resources::new(&Device::from_env()?)?;
/// let mut keys = Buffer::from_host(&res, &[2u32, 1, 2, 0])?;
/// let mut values = Buffer::from_host(&res, &[0.5f32, 1.5, 2.5, 3.5])?;
/// sort_pairs(&res, keys.view_mut(), values.view_mut(), &SortOptions::new().key_bits(2))?;
/// assert_eq!(values.to_vec(&res)?, [3.5, 1.5, 0.5, 2.5]);
/// # Ok::<(), warpline_sort::Error>(())
/// ```
pub fn sort_pairs<K: Key, V: Plain>(
    res: &Resources,
    keys: ViewMut<'_, K>,
    values: ViewMut<'_, V>,
    options: &SortOptions,
) -> Result<()> {
    check_len("values", values.len(), keys.len())?;
    sort(res, Input::InPlace, Output { keys, values: Some(values) }, options)
}

/// [`sort_pairs`] into `keys_out` and `values_out`. All four must have the same length.
pub fn sort_pairs_into<K: Key, V: Plain>(
    res: &Resources,
    keys: View<'_, K>,
    values: View<'_, V>,
    keys_out: ViewMut<'_, K>,
    values_out: ViewMut<'_, V>,
    options: &SortOptions,
) -> Result<()> {
    check_len("values", values.len(), keys.len())?;
    check_len("keys_out", keys_out.len(), keys.len())?;
    check_len("values_out", values_out.len(), keys.len())?;
    sort(res, Input::Pairs(keys, values), Output { keys: keys_out, values: Some(values_out) }, options)
}

/// The positions of the keys in sorted order, with ties to the lower position. Takes up to 2^32 keys.
///
/// ```
/// # use warpline_sort::{Buffer, Device, Resources, SortOptions, sort_order};
/// let res = Resources::new(&Device::from_env()?)?;
/// let keys = Buffer::from_host(&res, &[5u64, 9, 5, 1])?;
/// let order = sort_order(&res, keys.view(), &SortOptions::new().descending())?;
/// assert_eq!(order.to_vec(&res)?, [1, 0, 2, 3]);
/// # Ok::<(), warpline_sort::Error>(())
/// ```
pub fn sort_order<K: Key>(res: &Resources, keys: View<'_, K>, options: &SortOptions) -> Result<Buffer<u32>> {
    let mut order = Buffer::scratch(res, keys.len())?;
    sort_order_into(res, keys, order.view_mut(), options)?;
    Ok(order)
}

/// [`sort_order`] into `order`, which must be as long as `keys`.
pub fn sort_order_into<K: Key>(
    res: &Resources,
    keys: View<'_, K>,
    order: ViewMut<'_, u32>,
    options: &SortOptions,
) -> Result<()> {
    if keys.len() as u64 > 1 << 32 {
        let problem =
            format!("has {} elements, but u32 positions reach 2^32; use sort_pairs with u64 values", keys.len());
        return Err(Error::invalid("keys", problem));
    }
    order_into(res, keys, order, options)
}

/// The order, as positions of a type that the caller knows to be wide enough.
pub(crate) fn order_into<K: Key, P: Key>(
    res: &Resources,
    keys: View<'_, K>,
    order: ViewMut<'_, P>,
    options: &SortOptions,
) -> Result<()> {
    check_len("order", order.len(), keys.len())?;
    let mut sorted = Buffer::scratch(res, keys.len())?;
    sort(res, Input::Numbered(keys), Output { keys: sorted.view_mut(), values: Some(order) }, options)
}

/// The caller has checked that the input and the output have one length, and that both or neither have values.
fn sort<K: Key, V: Plain>(
    res: &Resources,
    input: Input<'_, K, V>,
    out: Output<'_, K, V>,
    options: &SortOptions,
) -> Result<()> {
    let _span = tracing::debug_span!("sort", len = out.keys.len()).entered();
    let digits = options.digits::<K>()?;
    if !matches!(size_of::<V>(), 4 | 8) {
        let problem = format!("have {} bytes each, but must have 4 or 8; use sort_order for others", size_of::<V>());
        return Err(Error::invalid("values", problem));
    }
    let len = out.keys.len();
    if len == 0 {
        return Ok(());
    }
    let mut spare_keys = Buffer::scratch(res, len)?;
    let mut spare_values = out.values.is_some().then(|| Buffer::scratch(res, len)).transpose()?;
    let spare = Output { keys: spare_keys.view_mut(), values: spare_values.as_mut().map(Buffer::view_mut) };
    match res.backend() {
        Backend::Cpu(cpu) => cpu::sort(res, cpu, input, out, spare, digits),
        Backend::Cuda(gpu) => cuda::sort(res, gpu, input, out, spare, digits),
    }
}
