//! Scaled sums of two vectors.

use rayon::prelude::*;
use warpline_device::{Backend, Grid, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::multiply as source;

use super::{CHUNK, Scalar, check_same_len};
use crate::matrix::BY_REAL;
use crate::{Real, Resources, Result, View, ViewMut};

kernel_params! {
    pub(crate) struct AxpbyParams<'a> {
        x: In<'a, u8>,
        y: Out<'a, u8>,
        n: u64,
        a: f64,
        a_numerator: In<'a, u8>,
        a_denominator: In<'a, u8>,
        b: f64,
        b_numerator: In<'a, u8>,
        b_denominator: In<'a, u8>,
    }
}

pub(crate) static AXPBY: Kernel<AxpbyParams<'static>> = Kernel::new(&source::AXPBY, "axpby").with_variants(BY_REAL);

const THREADS: u32 = 256;
/// As in `axpby.cu`.
const ITEMS: usize = 4;

/// `y += alpha * x`. It neither allocates nor waits, and both back ends give the same bits.
///
/// ```
/// # use warpline_sparse::{Buffer, Device, Resources, Scalar, axpy, dot};
/// let res = Resources::new(&Device::from_env()?)?;
/// let x = Buffer::from_host(&res, &[2f32, 0.0])?;
/// let mut y = Buffer::from_host(&res, &[3.0, 4.0])?;
///
/// // Takes from y its part along x, with no wait.
/// let (xy, xx) = (dot(&res, x.view(), y.view())?, dot(&res, x.view(), x.view())?);
/// axpy(&res, -Scalar::ratio(xy.view(), xx.view()), x.view(), y.view_mut())?;
/// axpy(&res, 0.25, x.view(), y.view_mut())?;
/// assert_eq!(y.to_vec(&res)?, [0.5, 4.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn axpy<'a, T: Real>(
    res: &Resources,
    alpha: impl Into<Scalar<'a, T>>,
    x: View<'_, T>,
    y: ViewMut<'_, T>,
) -> Result<()> {
    axpby(res, alpha, x, T::ONE, y)
}

/// `y = alpha * x + beta * y`, as [`axpy`]. A `beta` of 0 ignores what `y` held, even NaN.
///
/// ```
/// # use warpline_sparse::{Buffer, Device, Resources, axpby};
/// # let res = Resources::new(&Device::from_env()?)?;
/// let (x, mut y) = (Buffer::from_host(&res, &[1f32, 2.0])?, Buffer::from_host(&res, &[10.0, 20.0])?);
/// axpby(&res, 2.0, x.view(), 0.5, y.view_mut())?;
/// assert_eq!(y.to_vec(&res)?, [7.0, 14.0]);
/// # Ok::<(), warpline_sparse::Error>(())
/// ```
pub fn axpby<'a, 'b, T: Real>(
    res: &Resources,
    alpha: impl Into<Scalar<'a, T>>,
    x: View<'_, T>,
    beta: impl Into<Scalar<'b, T>>,
    y: ViewMut<'_, T>,
) -> Result<()> {
    let _span = tracing::debug_span!("axpby", len = x.len()).entered();
    let (alpha, beta) = (alpha.into(), beta.into());
    check_same_len(x.len(), y.len())?;
    alpha.check("alpha")?;
    beta.check("beta")?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (a, b) = (alpha.host(cpu)?, beta.host(cpu)?);
            let chunks = x.host(cpu)?.par_chunks(CHUNK).zip(y.host_mut(cpu)?.par_chunks_mut(CHUNK));
            let blend = move |(&x, y): (&T, &mut T)| *y = if b == T::ZERO { a * x } else { a * x + b * *y };
            cpu.install(|| chunks.for_each(|(x, y)| x.iter().zip(y).for_each(blend)));
            Ok(())
        }
        Backend::Cuda(gpu) => {
            let ((a, a_numerator, a_denominator), (b, b_numerator, b_denominator)) =
                (alpha.read(gpu)?, beta.read(gpu)?);
            let (grid, n) = (Grid::covering(x.len(), ITEMS * THREADS as usize, THREADS), x.len() as u64);
            let (x, y) = (x.cast().read(gpu)?, y.cast().write(gpu)?);
            let params = AxpbyParams { x, y, n, a, a_numerator, a_denominator, b, b_numerator, b_denominator };
            // SAFETY: Both vectors hold `n` elements, each thread has its own, and each part of a scalar holds one.
            unsafe { gpu.launch(&AXPBY, T::WIDE, grid, params) }
        }
    }
}
