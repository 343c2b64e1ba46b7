//! Prefix sums against a running total.

use crate::common::{narrowed, quick, resources, seeded};
use proptest::prelude::*;
use warpline_sort::{Buffer, exclusive_sum, exclusive_sum_into};

const GPU_TILE: usize = 3840;
const CPU_CHUNK: usize = 1 << 16;

fn oracle(input: &[u64]) -> Vec<u64> {
    let mut sum = 0u64;
    input
        .iter()
        .map(|&item| {
            let before = sum;
            sum = sum.wrapping_add(item);
            before
        })
        .collect()
}

#[test]
fn sums_wrap_and_cross_tile_edges() {
    let res = resources();
    for n in [0, 1, 31, 32, 33, GPU_TILE - 1, GPU_TILE, GPU_TILE + 1, CPU_CHUNK, CPU_CHUNK + 1, 40 * GPU_TILE + 7] {
        let input = seeded(n, 1);
        let expected = oracle(&input);
        let wide = Buffer::from_host(&res, &input).unwrap();
        assert!(exclusive_sum(&res, wide.view()).unwrap().to_vec(&res).unwrap() == expected, "u64, n={n}");
        let narrow = Buffer::from_host(&res, &narrowed(&input)).unwrap();
        assert!(exclusive_sum(&res, narrow.view()).unwrap().to_vec(&res).unwrap() == narrowed(&expected), "u32, n={n}");
    }
}

#[test]
fn an_output_of_another_length_is_refused() {
    let res = resources();
    let input = Buffer::from_host(&res, &[1u32, 2, 3]).unwrap();
    let mut out = Buffer::from_host(&res, &[9u32, 9]).unwrap();
    let message = exclusive_sum_into(&res, input.view(), out.view_mut()).unwrap_err().to_string();
    assert!(message.contains('2') && message.contains('3'), "{message}");
    assert_eq!(out.to_vec(&res).unwrap(), [9, 9]);
}

proptest! {
    #![proptest_config(quick())]

    #[test]
    fn a_view_may_start_anywhere(n in 0..9000usize, start in 0..5usize, seed: u64) {
        let res = resources();
        let input = seeded(start + n, seed);
        let buffer = Buffer::from_host(&res, &narrowed(&input)).unwrap();
        let sums = exclusive_sum(&res, buffer.view().slice(start..)).unwrap();
        prop_assert!(sums.to_vec(&res).unwrap() == narrowed(&oracle(&input[start..])));
    }
}
