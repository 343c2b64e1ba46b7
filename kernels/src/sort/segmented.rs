//! Segmented sort.

use super::columns::{BITMAP, ORDER};
use super::offsets::OFFSETS;
use super::radix::{DIGITS, RANKING};
use crate::common::{PTX, SCAN, WARP};

sources! {
    PLACES = "sort/segmented/places.cuh", [PTX, WARP];
    WORK = "sort/segmented/work.cuh", [OFFSETS, DIGITS, PLACES];
    DIGIT = "sort/segmented/digit.cuh", [BITMAP, ORDER, WORK];
    NETWORK = "sort/segmented/network.cuh", [WARP];
    VALIDITY = "sort/segmented/validity.cuh", [BITMAP];
    TEAM = "sort/segmented/team.cuh", [ORDER, NETWORK, VALIDITY, WORK];
    SORT_TINY = "sort/segmented/sort_tiny.cu", [SCAN, ORDER, OFFSETS, PLACES, VALIDITY];
    SORT_PIECES = "sort/segmented/sort_pieces.cu", [TEAM];
    LIST_SEGMENTS = "sort/segmented/list_segments.cu", [WORK];
    COUNT_CHUNKS = "sort/segmented/count_chunks.cu", [DIGIT];
    PLAN_RUNS = "sort/segmented/plan_runs.cu", [SCAN, WORK];
    SCATTER_CHUNKS = "sort/segmented/scatter_chunks.cu", [RANKING, DIGIT];
    NUMBER_ROWS = "sort/segmented/number_rows.cu", [WARP];
}
