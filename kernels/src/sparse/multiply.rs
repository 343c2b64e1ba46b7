//! SpMV, SpMM, SpGEMM and BLAS level 1.

use super::matrix::{INDICES, REAL};
use crate::common::{BITONIC, PTX, SCAN, TYPES, WARP};

sources! {
    AXPBY = "sparse/multiply/vector/axpby.cu", [WARP, REAL];
    DOT = "sparse/multiply/vector/dot.cu", [PTX, WARP];

    MERGE_PATH = "sparse/multiply/spmm/merge_path.cuh", [WARP];
    SPMM_PARTITION = "sparse/multiply/spmm/spmm_partition.cu", [INDICES, MERGE_PATH];
    SPMV = "sparse/multiply/spmm/spmv.cu", [MERGE_PATH];
    SPMM = "sparse/multiply/spmm/spmm.cu", [MERGE_PATH];
    SPMM_FIXUP = "sparse/multiply/spmm/spmm_fixup.cu", [INDICES, MERGE_PATH];

    TERMS = "sparse/multiply/spgemm/terms.cuh", [SCAN, INDICES];
    TILES = "sparse/multiply/spgemm/tiles.cuh", [TYPES];
    RANK_COLUMNS = "sparse/multiply/spgemm/rank_columns.cu", [TERMS];
    COUNT_TERMS = "sparse/multiply/spgemm/count_terms.cu", [TERMS];
    LIST_ROWS = "sparse/multiply/spgemm/list_rows.cu", [TERMS];
    HASH_COLUMNS = "sparse/multiply/spgemm/hash_columns.cu", [BITONIC, TERMS];
    BITMAP_COLUMNS = "sparse/multiply/spgemm/bitmap_columns.cu", [TERMS];
    LIST_TILES = "sparse/multiply/spgemm/list_tiles.cu", [TILES, TERMS];
    SUM_TILES = "sparse/multiply/spgemm/sum_tiles.cu", [REAL, TILES, TERMS];
    COUNT_LISTED = "sparse/multiply/spgemm/count_listed.cu", [TERMS];
    EXPAND_TERMS = "sparse/multiply/spgemm/expand_terms.cu", [REAL, TERMS];
    COMPRESS_KEYS = "sparse/multiply/spgemm/compress_keys.cu", [TERMS];
    COMPRESS_VALUES = "sparse/multiply/spgemm/compress_values.cu", [REAL, TERMS];
}
