//! Parallel steps that several of the CPU's algorithms share.

use rayon::prelude::*;

use crate::{Bits, by_width};

/// Not generic, so that rayon's code is not compiled again for each caller.
pub(crate) fn join(a: &mut (dyn FnMut() + Send), b: &mut (dyn FnMut() + Send)) {
    rayon::join(a, b);
}

/// Writes 0, 1, 2 and so on as integers of `width` bytes. A thread takes at least `grain` of them.
pub(crate) fn iota(bytes: &mut [u8], width: usize, grain: usize) {
    by_width!(width, P => {
        let positions = bytemuck::cast_slice_mut::<u8, P>(bytes).par_iter_mut().with_min_len(grain);
        positions.enumerate().for_each(|(row, position)| *position = P::truncate(row as u64));
    });
}
