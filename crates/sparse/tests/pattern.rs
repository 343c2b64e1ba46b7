//! What a pattern accepts, and how it refuses the rest.

mod common;

use warpline_sparse::{Buffer, Csr, Device, Pattern, Resources, Result};

fn resources() -> Resources {
    Resources::new(&Device::from_env().unwrap()).unwrap()
}

fn pattern(res: &Resources, offsets: &[u32], columns: &[u32], column_count: usize) -> Result<Pattern> {
    Pattern::new(res, Buffer::from_host(res, offsets)?, Buffer::from_host(res, columns)?, column_count)
}

fn assert_refused(offsets: &[u32], columns: &[u32], column_count: usize, cause: &str) {
    let message = pattern(&resources(), offsets, columns, column_count).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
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
