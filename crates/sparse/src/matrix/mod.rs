//! Matrices, validated once, and conversions between their forms.

mod canonical;
mod check;
mod csr;
mod number;
mod pattern;

pub(crate) use canonical::{Canonical, by_host};
pub use csr::Csr;
pub(crate) use number::check_fits;
pub use number::{Index, Real};
pub use pattern::Pattern;

use crate::{Error, Result};

pub(crate) static KERNELS: crate::Kernels = &[&check::cuda::CHECK_ROWS, &check::cuda::CHECK_INDICES];

/// Fails unless an array has one element for each of the matrix's `needed` `things`, such as "rows".
pub(crate) fn check_len(name: &'static str, found: usize, needed: usize, things: &str) -> Result<()> {
    if found == needed {
        return Ok(());
    }
    Err(Error::invalid(name, format!("has {found} elements, but the matrix has {needed} {things}")))
}
