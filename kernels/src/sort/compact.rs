//! Expressions and compaction.

use super::columns::{BITMAP, ORDER};
use crate::common::{PTX, SCAN, TICKET, WARP};

sources! {
    TILE = "sort/compact/tile.cuh", [PTX, WARP];
    NUMBERS = "sort/compact/numbers.cuh", [PTX];
    FORMULA = "sort/compact/formula.cuh", [NUMBERS, TILE];
    SAMPLE = "sort/compact/sample.cuh", [FORMULA];
    RULES = "sort/compact/rules.cuh", [BITMAP, ORDER, TILE, SAMPLE];
    PLACES = "sort/compact/places.cuh", [PTX, WARP];
    MOVES = "sort/compact/moves.cuh", [TILE];
    COMPACT = "sort/compact/compact.cu", [SCAN, TICKET, MOVES, PLACES, RULES];
    MARK = "sort/compact/mark.cu", [SCAN, RULES];
    EVALUATE = "sort/compact/evaluate.cu", [RULES];
}
