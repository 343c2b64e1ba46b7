//! Segmented sort.

use super::columns::{BITMAP, ORDER};
use super::offsets::OFFSETS;
use super::radix::{DIGITS, RANKING};
use crate::common::{PTX, SCAN, WARP};

sources! {
    BUFFERS = "sort/segmented/buffers.cuh", [PTX, WARP];
    WORK = "sort/segmented/work.cuh", [OFFSETS, DIGITS, BUFFERS];
    DIGIT = "sort/segmented/digit.cuh", [BITMAP, ORDER, WORK];
    NETWORK = "sort/segmented/network.cuh", [WARP];
    VALIDITY = "sort/segmented/validity.cuh", [BITMAP];
    TEAM = "sort/segmented/team.cuh", [ORDER, NETWORK, VALIDITY, WORK];
    SORT_SMALL = "sort/segmented/sort_small.cu", [SCAN, ORDER, OFFSETS, BUFFERS, VALIDITY];
    SORT_MEDIUM = "sort/segmented/sort_medium.cu", [TEAM];
    LIST_SEGMENTS = "sort/segmented/list_segments.cu", [WORK];
    COUNT_CHUNKS = "sort/segmented/count_chunks.cu", [DIGIT];
    PLAN_PARTITIONS = "sort/segmented/plan_partitions.cu", [SCAN, WORK];
    SCATTER_CHUNKS = "sort/segmented/scatter_chunks.cu", [RANKING, DIGIT];
    NUMBER_ROWS = "sort/segmented/number_rows.cu", [WARP];
}
