//! Scans, and the reductions that share their kernel.

use super::columns::{BIT_RUNS, ORDER};
use super::offsets::OFFSETS;
use crate::common::{PTX, TICKET, WARP};

sources! {
    OPS = "sort/scan/ops.cuh", [ORDER];
    AGGREGATES = "sort/scan/aggregates.cuh", [OPS, PTX, WARP];
    STAGING = "sort/scan/staging.cuh", [PTX, WARP];
    SCAN_TILES = "sort/scan/scan_tiles.cu", [BIT_RUNS, OFFSETS, AGGREGATES, STAGING, TICKET];
    PARTITION_TILES = "sort/scan/partition_tiles.cu", [OFFSETS, WARP];
}
