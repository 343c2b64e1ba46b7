//! Sparse matrix addition.

use super::matrix::MERGE_MAP;
use crate::common::{PTX, SCAN, WARP};

sources! {
    MERGE_PATH = "sparse/add/merge_path.cuh", [WARP];
    SUM_TILE = "sparse/add/sum_tile.cuh", [MERGE_PATH];
    SPADD_PARTITION = "sparse/add/spadd_partition.cu", [MERGE_PATH];
    SPADD_SYMBOLIC = "sparse/add/spadd_symbolic.cu", [PTX, SCAN, MERGE_PATH];
    SPADD_COLUMNS = "sparse/add/spadd_columns.cu", [SUM_TILE];
    SPADD_NUMERIC = "sparse/add/spadd_numeric.cu", [SUM_TILE, MERGE_MAP];
}
