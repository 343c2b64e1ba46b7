//! The dot product.

use warpline_device::{Backend, Gpu, Grid, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::multiply as source;

use super::{CHUNK, check_same_len, check_single};
use crate::matrix::BY_REAL;
use crate::{Buffer, Real, Resources, Result, Scratch, View, ViewMut};

kernel_params! {
    pub(crate) struct DotParams<'a> {
        x: In<'a, u8>,
        y: In<'a, u8>,
        out: Out<'a, u8>,
        sums: Out<'a, f64>,
        finished: Out<'a, u32>,
        n: u64,
    }
}

pub(crate) static DOT: Kernel<DotParams<'static>> = Kernel::new(&source::DOT, "dot").with_variants(BY_REAL);

/// As in `dot.cu`. It is also the most blocks, since the last gives a thread to each block's sum.
const THREADS: usize = 512;

/// The sum of `x[i] * y[i]`, as a buffer of one element, which a [`Scalar`](crate::Scalar) can read on the device.
///
/// It is summed in f64, in an order that depends only on the length and the back end. It does not wait for the GPU,
/// and scratch memory is about 4 KiB. [`axpy`](crate::axpy) has an example.
pub fn dot<T: Real>(res: &Resources, x: View<'_, T>, y: View<'_, T>) -> Result<Buffer<T>> {
    let mut out = Buffer::scratch(res, 1)?;
    dot_into(res, x, y, out.view_mut())?;
    Ok(out)
}

/// [`dot`] into the one element of `out`.
pub fn dot_into<T: Real>(res: &Resources, x: View<'_, T>, y: View<'_, T>, out: ViewMut<'_, T>) -> Result<()> {
    let _span = tracing::debug_span!("dot", len = x.len()).entered();
    check_same_len(x.len(), y.len())?;
    check_single("out", out.len())?;
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (x, y) = (x.host(cpu)?, y.host(cpu)?);
            out.host_mut(cpu)?[0] = T::from_f64(cpu.install(|| by_halves(x, y)));
            Ok(())
        }
        Backend::Cuda(gpu) => on_gpu(res, gpu, x, y, out),
    }
}

fn by_halves<T: Real>(x: &[T], y: &[T]) -> f64 {
    const LANES: usize = 8;
    if x.len() > CHUNK {
        let half = x.len() / 2;
        let (low, high) = rayon::join(|| by_halves(&x[..half], &y[..half]), || by_halves(&x[half..], &y[half..]));
        return low + high;
    }
    let mut sums = [0.0; LANES];
    let mut add = |x: &[T], y: &[T]| {
        sums.iter_mut().zip(x.iter().zip(y)).for_each(|(sum, (x, y))| *sum += x.to_f64() * y.to_f64());
    };
    let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<LANES>(), y.as_chunks::<LANES>());
    x.iter().zip(y).for_each(|(x, y)| add(x, y));
    add(x_rest, y_rest);
    sums.iter().sum()
}

fn on_gpu<T: Real>(res: &Resources, gpu: &Gpu, x: View<'_, T>, y: View<'_, T>, out: ViewMut<'_, T>) -> Result<()> {
    let blocks = x.len().div_ceil(8 * THREADS).clamp(1, THREADS);
    let mut sums = Buffer::scratch(res, blocks)?;
    let mut finished = Buffer::filled(res, usize::from(blocks > 1), 0)?;
    let params = DotParams {
        x: x.cast().read(gpu)?,
        y: y.cast().read(gpu)?,
        out: out.cast().write(gpu)?,
        sums: sums.write(gpu)?,
        finished: finished.write(gpu)?,
        n: x.len() as u64,
    };
    // SAFETY: Both vectors hold `n` elements and `out` one. Several blocks have a sum each, and a zeroed count.
    unsafe { gpu.launch(&DOT, T::WIDE, Grid::new(blocks, THREADS as u32), params) }
}
