//! Sets of rows.

use crate::common::{UNION_FIND, WARP};

sources! {
    FIND_ROOTS = "sparse/union_find/find_roots.cu", [UNION_FIND, WARP];
}
