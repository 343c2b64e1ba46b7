//! Scans, and the reductions that share their kernel.

use super::columns::ORDER;
use super::offsets::OFFSETS;
use crate::common::{LOOK_BACK, PTX, WARP};

sources! {
    FOLDS = "sort/scan/folds.cuh", [ORDER];
    SPANS = "sort/scan/spans.cuh", [FOLDS, PTX, WARP];
    STAGING = "sort/scan/staging.cuh", [PTX, WARP];
    BIT_RUNS = "sort/scan/bit_runs.cuh", [WARP];
    FOLD_TILES = "sort/scan/fold_tiles.cu", [BIT_RUNS, LOOK_BACK, OFFSETS, SPANS, STAGING];
    CUT_TILES = "sort/scan/cut_tiles.cu", [OFFSETS, WARP];
    COPY_BITS = "sort/scan/copy_bits.cu", [BIT_RUNS];
}
