//! The selection rule, which CUB calls a select operator, and what becomes of the rows.

use crate::columns::KeyOrder;
use crate::expr::Program;

/// The twin of `sort/compact/rules.cuh`.
pub(super) struct Rule<'a> {
    /// The arrays that it reads.
    pub reads: &'a [usize],
    pub test: Test<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Test<'a> {
    /// Every array, of bits or of bytes, is true.
    Stencil,
    /// The row is the first, or its keys do not tie with those before it. There is an order for each array of keys,
    /// and none for the validity that may follow it.
    HeadFlags(&'a [Option<KeyOrder>]),
    Formula(&'a Program),
}

/// The rows that are written, in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keep {
    Selected,
    Others,
    SelectedThenOthers,
}
