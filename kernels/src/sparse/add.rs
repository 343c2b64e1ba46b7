//! Sums of matrices.

use super::matrix::SUMMANDS;
use crate::common::{PTX, SCAN, WARP};

sources! {
    PATH = "sparse/add/path.cuh", [WARP];
    SUM_TILE = "sparse/add/sum_tile.cuh", [PATH];
    CUT_PATH = "sparse/add/cut_path.cu", [PATH];
    MERGE_TILES = "sparse/add/merge_tiles.cu", [PTX, SCAN, PATH];
    SUM_COLUMNS = "sparse/add/sum_columns.cu", [SUM_TILE];
    SUM_VALUES = "sparse/add/sum_values.cu", [SUM_TILE, SUMMANDS];
}
