//! Changing each value in place.

use rayon::prelude::*;
use warpline_device::{Backend, In, Kernel, Out, kernel_params};
use warpline_kernels::sparse::matrix as source;

use super::{BY_REAL, CHUNK};
use crate::{Index, Real, Resources, Result, View, ViewMut, thread_for_each};

/// Numbered as in `map_values.cu`, where 0 is to scale.
#[derive(Clone, Copy)]
pub(super) enum UnaryOp {
    Square = 1,
    Root = 2,
    Magnitude = 3,
    AtLeastZero = 4,
}

kernel_params! {
    pub(crate) struct MapValuesParams<'a> {
        values: Out<'a, u8>,
        factors: In<'a, u8>,
        indices: In<'a, u8>,
        n: u64,
        op: u32,
        wide: u32,
    }
}

pub(super) static MAP_VALUES: Kernel<MapValuesParams<'static>> =
    Kernel::new(&source::MAP_VALUES, "map_values").with_variants(BY_REAL);

pub(super) fn map_values<T: Real>(res: &Resources, values: ViewMut<'_, T>, op: UnaryOp) -> Result<()> {
    let len = values.len();
    match res.backend() {
        Backend::Cpu(cpu) => {
            let chunks = values.host_mut(cpu)?.par_chunks_mut(CHUNK);
            cpu.install(|| chunks.for_each(|chunk| map_chunk(chunk, op)));
            Ok(())
        }
        Backend::Cuda(gpu) => {
            let (values, factors, indices) = (values.cast().write(gpu)?, In::null(), In::null());
            let params = MapValuesParams { values, factors, indices, n: len as u64, op: op as u32, wide: 0 };
            // SAFETY: There are `n` values, and only scaling reads anything else.
            unsafe { gpu.launch(&MAP_VALUES, T::WIDE, thread_for_each(len), params) }
        }
    }
}

fn map_chunk<T: Real>(values: &mut [T], op: UnaryOp) {
    let each = values.iter_mut();
    match op {
        UnaryOp::Square => each.for_each(|x| *x = *x * *x),
        // An f64 has the digits to round an f32's root as if once.
        UnaryOp::Root => each.for_each(|x| *x = T::from_f64(x.to_f64().sqrt())),
        UnaryOp::Magnitude => each.for_each(|x| *x = x.abs()),
        UnaryOp::AtLeastZero => each.for_each(|x| *x = if *x < T::ZERO { T::ZERO } else { *x }),
    }
}

/// `values[i] *= factors[indices[i]]`.
///
/// # Safety
/// There must be an index for each value, and a factor for each index.
pub(super) unsafe fn scale_each<T: Real, I: Index>(
    res: &Resources,
    values: ViewMut<'_, T>,
    factors: View<'_, T>,
    indices: View<'_, I>,
) -> Result<()> {
    let len = values.len();
    match res.backend() {
        Backend::Cpu(cpu) => {
            let (factors, each) = (factors.host(cpu)?, values.host_mut(cpu)?.par_iter_mut().zip(indices.host(cpu)?));
            cpu.install(|| each.with_min_len(CHUNK).for_each(|(value, index)| *value *= factors[index.to_usize()]));
            Ok(())
        }
        Backend::Cuda(gpu) => {
            let (factors, indices) = (factors.cast().read(gpu)?, indices.cast().read(gpu)?);
            let (values, wide) = (values.cast().write(gpu)?, I::WIDE as u32);
            let params = MapValuesParams { values, factors, indices, n: len as u64, op: 0, wide };
            // SAFETY: There are `n` values, and the caller vouches for the rest.
            unsafe { gpu.launch(&MAP_VALUES, T::WIDE, thread_for_each(len), params) }
        }
    }
}
