//! Distances between rows.

use super::matrix::{INDICES, REAL};
use crate::common::{SCAN, TYPES, UNION_FIND, WARP};

sources! {
    METRIC = "sparse/distance/metric.cuh", [TYPES];
    ROWS = "sparse/distance/rows.cuh", [METRIC, INDICES];
    SUM = "sparse/distance/sum.cuh", [WARP];
    INDEX = "sparse/distance/index.cuh", [ROWS];
    TERMS = "sparse/distance/terms.cuh", [INDEX];
    TASK = "sparse/distance/task.cuh", [INDEX];
    FINISH = "sparse/distance/finish.cuh", [WARP, TASK, TERMS];
    POSTINGS = "sparse/distance/postings.cuh", [WARP, TASK, TERMS];
    PAIR = "sparse/distance/pair.cuh", [ROWS, SUM];
    DIRECT = "sparse/distance/direct.cuh", [PAIR, REAL];
    SUMMARIZE_ROWS = "sparse/distance/summarize_rows.cu", [ROWS, SUM];
    BUILD_INDEX = "sparse/distance/build_index.cu", [SCAN, INDEX];
    SPREAD_POSTINGS = "sparse/distance/spread_postings.cu", [WARP, INDEX];
    MEASURE = "sparse/distance/measure.cu", [FINISH, POSTINGS];
    REDO = "sparse/distance/redo.cu", [DIRECT, TASK];
    MIRROR = "sparse/distance/mirror.cu", [WARP, INDEX];
    DROP_SELF = "sparse/distance/drop_self.cu", [WARP, INDICES];
    WITHIN = "sparse/distance/within.cu", [UNION_FIND, WARP, INDICES];
}
