//! SpGEMM, the product of two sparse matrices: count each row's columns, write them, and then sum each cell's terms.

mod cpu;
pub(super) mod cuda;
pub(super) mod factors;
mod pattern;
mod plan;

pub use plan::MultiplyPlan;
use warpline_device::Backend;

use self::factors::{Factors, check_factors};
use crate::{Csr, Index, Real, Resources, Result};

/// `a * b`, sorted and merged. To multiply matrices with the same patterns again, keep a [`MultiplyPlan`].
///
/// Each cell adds its terms in the order of the columns of `a`, and each term is rounded first. So both back ends give
/// SciPy's bits. A cell whose terms cancel stays in the pattern; [`drop_zeros`](crate::drop_zeros) removes those.
///
/// It waits for the GPU, takes scratch memory and fails as [`MultiplyPlan::new`] does.
///
/// ```
/// # use warpline_sparse::{Csr, Device, Resources, multiply};
/// // 1 2      1 8
/// // 0 3  ->  0 9
/// let res = Resources::new(&Device::from_env()?)?;
/// let a = Csr::from_host(&res, &[0u32, 2, 3], &[0, 1, 1], &[1f32, 2.0, 3.0], 2)?;
/// let square = multiply(&res, &a, &a)?;
/// assert_eq!(square.pattern().columns().to_vec(&res)?, [0, 1, 1]);
/// assert_eq!(square.values().to_vec(&res)?, [1.0, 8.0, 9.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn multiply<T: Real, I: Index>(res: &Resources, a: &Csr<T, I>, b: &Csr<T, I>) -> Result<Csr<T, I>> {
    let _span = tracing::debug_span!("multiply", a = a.entries(), b = b.entries()).entered();
    let Backend::Cpu(cpu) = res.backend() else {
        return MultiplyPlan::new(res, a.pattern(), b.pattern())?.run(res, a, b);
    };
    // A CPU saves a pass over the terms by finding columns and values together.
    check_factors(a.pattern(), b.pattern())?;
    let (a, b) = (a.as_canonical(res)?, b.as_canonical(res)?);
    let factors = Factors::new(res, a.pattern().clone(), b.pattern().clone())?;
    let (raw, values) = cpu::product(res, cpu, &factors, [a.values(), b.values()])?;
    Csr::new(raw.finish(res, &factors)?.pattern, values)
}
