//! Scans, and the reductions that share their kernel.

use super::columns::{BIT_RUNS, ORDER};
use super::offsets::OFFSETS;
use crate::common::{PTX, TICKET, WARP};

sources! {
    FOLDS = "sort/scan/folds.cuh", [ORDER];
    SPANS = "sort/scan/spans.cuh", [FOLDS, PTX, WARP];
    STAGING = "sort/scan/staging.cuh", [PTX, WARP];
    FOLD_TILES = "sort/scan/fold_tiles.cu", [BIT_RUNS, OFFSETS, SPANS, STAGING, TICKET];
    CUT_TILES = "sort/scan/cut_tiles.cu", [OFFSETS, WARP];
}
