//! Prefix sums.

mod cpu;
pub(crate) mod cuda;

use warpline_device::Backend;

pub use crate::element::Number;
use crate::{Buffer, Resources, Result, View, ViewMut, check_len};

pub(crate) static KERNELS: crate::Kernels = &[&cuda::EXCLUSIVE_SUM];

/// For each element, the sum of those before it. Sums wrap.
///
/// ```
/// # use warpline_sort::{Buffer, Device, Resources, exclusive_sum};
/// let res = Resources::new(&Device::from_env()?)?;
/// let lengths = Buffer::from_host(&res, &[3u32, 0, 2, 4])?;
/// assert_eq!(exclusive_sum(&res, lengths.view())?.to_vec(&res)?, [0, 3, 3, 5]);
/// # Ok::<(), warpline_sort::Error>(())
/// ```
pub fn exclusive_sum<T: Number>(res: &Resources, input: View<'_, T>) -> Result<Buffer<T>> {
    let mut out = Buffer::scratch(res, input.len())?;
    exclusive_sum_into(res, input, out.view_mut())?;
    Ok(out)
}

/// [`exclusive_sum`] into `out`, which must be as long as `input`.
pub fn exclusive_sum_into<T: Number>(res: &Resources, input: View<'_, T>, out: ViewMut<'_, T>) -> Result<()> {
    let _span = tracing::debug_span!("exclusive_sum", len = input.len()).entered();
    check_len("out", out.len(), input.len())?;
    match res.backend() {
        Backend::Cpu(cpu) => cpu::exclusive_sum(cpu, input, out),
        Backend::Cuda(gpu) => cuda::exclusive_sum(res, gpu, input, out),
    }
}
