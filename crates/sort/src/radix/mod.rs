//! The stable radix sort: of keys, of pairs, and of the rows of a table.

mod cpu;
mod cuda;
mod job;
mod keys;
mod order;
mod pairs;
mod refinement;
mod table;

pub use keys::{sort_column, sort_keys, sort_keys_into};
pub(crate) use order::check_reach;
pub use order::{sort_order, sort_order_into};
pub use pairs::{sort_pairs, sort_pairs_into};
pub use table::{table_order, table_order_into};

pub(crate) static KERNELS: crate::Kernels = &[
    &cuda::DIGIT_HISTOGRAM,
    &cuda::RADIX_SWEEP,
    &cuda::RANK_SORT,
    &cuda::SAMPLE_PREFIXES,
    &cuda::SORT_LONG_RUNS,
    &cuda::SORT_SHORT_RUNS,
    &refinement::GATHER_KEYS,
];
