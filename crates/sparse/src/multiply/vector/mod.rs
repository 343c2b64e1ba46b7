//! BLAS level 1: arithmetic on dense vectors, with scalars that can stay on the device.

pub(super) mod axpby;
pub(super) mod dot;
mod scalar;

pub use axpby::{axpby, axpy};
pub use dot::{dot, dot_into};
pub use scalar::Scalar;

use crate::{Error, Result};

/// Fewer elements are not worth a thread of the CPU.
const CHUNK: usize = 1 << 14;

fn check_same_len(x: usize, y: usize) -> Result<()> {
    if x == y { Ok(()) } else { Err(Error::invalid("y", format!("has {y} elements, but x has {x}"))) }
}

fn check_single(name: &'static str, len: usize) -> Result<()> {
    if len == 1 { Ok(()) } else { Err(Error::invalid(name, format!("has {len} elements, but a scalar has 1"))) }
}
