//! What a pattern accepts, and how it refuses the rest.

use warpline_sparse::{Buffer, Coo, Csr, Pattern, Resources, Result};

use crate::common::resources;

fn pattern(res: &Resources, offsets: &[u32], columns: &[u32], column_count: usize) -> Result<Pattern> {
    Pattern::new(res, Buffer::from_host(res, offsets)?, Buffer::from_host(res, columns)?, column_count)
}

fn assert_refused(offsets: &[u32], columns: &[u32], column_count: usize, cause: &str) {
    crate::assert_refused(pattern(&resources(), offsets, columns, column_count), &[cause]);
}

#[test]
fn unsorted_rows_duplicates_and_empty_rows_are_kept() {
    let res = resources();
    let pattern = pattern(&res, &[0, 3, 3, 4], &[4, 1, 4, 0], 5).unwrap();
    assert_eq!((pattern.rows(), pattern.column_count(), pattern.entries()), (3, 5, 4));
    assert_eq!(pattern.offsets().to_vec(&res).unwrap(), [0, 3, 3, 4]);
    assert_eq!(pattern.columns().to_vec(&res).unwrap(), [4, 1, 4, 0]);
}

#[test]
fn bad_offsets_are_named() {
    assert_refused(&[], &[], 1, "one more than");
    assert_refused(&[1, 2], &[0, 0], 1, "position 0");
    assert_refused(&[0, 2, 1, 0, 2], &[0, 0], 1, "position 2");
    assert_refused(&[0, u32::MAX, 2], &[0, 0], 1, "position 1");
    assert_refused(&[0, 1, 1], &[0, 0], 1, "position 2");
    assert_refused(&[0], &[0], 1, "position 0");
}

#[test]
fn the_lowest_bad_column_is_named() {
    let mut columns = vec![6; 70_000];
    columns[66_777..].fill(7);
    assert_refused(&[0, 70_000], &columns, 7, "position 66777");
    assert_refused(&[0, 1], &[0], 0, "position 0");
}

#[test]
fn a_width_beyond_the_index_type_is_refused() {
    assert_refused(&[0], &[], 1 << 32, "4294967296");
}

#[test]
fn values_must_match_the_entries() {
    let res = resources();
    let pattern = pattern(&res, &[0, 2], &[0, 1], 2).unwrap();
    let message = Csr::new(pattern, Buffer::from_host(&res, &[1f32; 3]).unwrap()).unwrap_err().to_string();
    assert!(message.contains('3') && message.contains('2'), "{message}");
}

#[test]
fn only_rising_rows_are_canonical() {
    let res = resources();
    let is_canonical =
        |offsets: &[u32], columns: &[u32]| pattern(&res, offsets, columns, 1 << 20).unwrap().is_canonical();
    assert!(is_canonical(&[0], &[]));
    assert!(is_canonical(&[0, 0, 2, 2, 2, 3, 5, 5], &[3, 4, 4, 0, 1]));
    assert!(!is_canonical(&[0, 0, 2, 2, 2, 3, 5, 5], &[3, 4, 4, 1, 1]));
    assert!(!is_canonical(&[0, 2, 3], &[1, 0, 5]));
    let mut columns: Vec<u32> = (0..70_000).collect();
    assert!(is_canonical(&[0, 70_000], &columns));
    columns[65_536] -= 1;
    assert!(!is_canonical(&[0, 70_000], &columns));
    assert!(is_canonical(&[0, 65_536, 70_000], &columns));
}

#[test]
fn wide_indices_are_checked_in_all_their_bits() {
    let (res, high) = (resources(), 1u64 << 32);
    let matrix = |offsets: &[u64], columns: &[u64]| Csr::from_host(&res, offsets, columns, &[1f32; 2], 1 << 33);
    assert!(matrix(&[0, 2], &[1, high]).unwrap().pattern().is_canonical());
    crate::assert_refused(matrix(&[0, high + 2], &[0, 1]), &["offsets at position 1", "4294967298"]);
    crate::assert_refused(matrix(&[0, 2], &[0, 2 * high]), &["columns at position 1", "8589934592"]);
}

#[test]
fn bad_coordinates_are_named() {
    let res = resources();
    let matrix = |rows: &[u32], columns: &[u32], shape| Coo::from_host(&res, rows, columns, &[1f64; 3], shape);
    crate::assert_refused(matrix(&[0, 2, 3], &[0, 0, 0], (2, 4)), &["rows at position 1", "it is 2", "rows, 2"]);
    crate::assert_refused(matrix(&[0, 1, 1], &[0, 3, 4], (2, 4)), &["columns at position 2", "it is 4"]);
    crate::assert_refused(matrix(&[0, 1, 1], &[0, 3], (2, 4)), &["columns has 2", "3 row indices"]);
    crate::assert_refused(matrix(&[0, 1], &[0, 3], (2, 4)), &["values has 3", "2 entries"]);
    crate::assert_refused(matrix(&[0; 3], &[0; 3], (1 << 32, 4)), &["row count is 4294967296"]);
}
