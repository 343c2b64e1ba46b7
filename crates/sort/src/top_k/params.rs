//! What to select.

use crate::SortParams;

/// Which keys [`top_k`](crate::top_k) selects, and whether it reports their positions, as it does by default.
///
/// Keys are ordered as by [`SortParams`], so a NaN is the largest. A null loses to every key, in either direction.
#[derive(Clone, Copy, Debug)]
pub struct TopKParams {
    pub(super) k: usize,
    pub(super) order: SortParams,
    pub(super) positions: bool,
}

impl TopKParams {
    /// The `k` smallest keys, smallest first.
    pub fn smallest(k: usize) -> Self {
        Self { k, order: SortParams::new(), positions: true }
    }

    /// The `k` largest keys, largest first.
    pub fn largest(k: usize) -> Self {
        Self { k, order: SortParams::new().descending(), positions: true }
    }

    /// Orders floats as [`SortParams::total_order`] does.
    #[must_use]
    pub fn total_order(self) -> Self {
        Self { order: self.order.total_order(), ..self }
    }

    /// Returns only the keys, which is quicker.
    #[must_use]
    pub fn without_positions(self) -> Self {
        Self { positions: false, ..self }
    }
}
