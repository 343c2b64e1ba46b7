//! Sizes that only a GPU sorts in good time.

use rayon::prelude::*;
use warpline_sort::{Buffer, SortParams, segmented_sort_keys, segmented_sort_pairs};

use crate::common::resources;
use crate::oracle::{offsets_of, sized, with_offsets};

fn mixed(row: usize) -> u64 {
    let x = (row as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

fn census(bytes: &[u8]) -> Vec<usize> {
    let count = |chunk: &[u8]| {
        let mut counts = vec![0; 256];
        chunk.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        counts
    };
    bytes.par_chunks(1 << 24).map(count).reduce(|| vec![0; 256], |a, b| a.iter().zip(b).map(|(a, b)| a + b).collect())
}

#[test]
#[ignore = "needs a GPU with 10 GiB"]
fn a_segment_of_more_than_2_to_the_32_bytes_and_short_ones_after_it() {
    let (res, offsets) = (resources(), offsets_of(0, &[sized((1 << 32) + 5, 17_000), 7, 300, 5000, 20_000]));
    let keys: Vec<u8> = (0..offsets[5] as usize).into_par_iter().map(|row| (mixed(row) >> 56) as u8).collect();
    let mut sorted = Buffer::from_host(&res, &keys).unwrap();
    with_offsets(&res, &offsets, |offsets| segmented_sort_keys(&res, sorted.view_mut(), offsets, &SortParams::new()))
        .unwrap();
    let sorted = sorted.to_vec(&res).unwrap();
    for rows in offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize) {
        assert!(sorted[rows.clone()].par_windows(2).all(|pair| pair[0] <= pair[1]), "{rows:?}");
        assert_eq!(census(&sorted[rows.clone()]), census(&keys[rows]));
    }
}

#[test]
#[ignore = "needs a GPU with 4 GiB"]
fn many_segments_of_every_scale_with_skewed_keys() {
    let lengths =
        Vec::from_iter((0..sized(400, 6)).map(|i| (mixed(i) >> 43 >> (i % 21)) as usize % sized(1 << 21, 3000)));
    let (res, offsets) = (resources(), offsets_of(0, &lengths));
    let len = offsets[lengths.len()] as usize;
    let keys: Vec<u64> = (0..len).into_par_iter().map(|row| mixed(row) >> (mixed(row + len) >> 58)).collect();
    let mut sorted = Buffer::from_host(&res, &keys).unwrap();
    let mut rows = Buffer::from_host(&res, &Vec::from_iter(0..len)).unwrap();
    with_offsets(&res, &offsets, |offsets| {
        segmented_sort_pairs(&res, sorted.view_mut(), rows.view_mut(), offsets, &SortParams::new()).unwrap();
    });
    let (sorted, rows) = (sorted.to_vec(&res).unwrap(), rows.to_vec(&res).unwrap());
    offsets.par_windows(2).map(|ends| ends[0] as usize..ends[1] as usize).for_each(|segment| {
        assert!(segment.clone().all(|i| segment.contains(&rows[i]) && sorted[i] == keys[rows[i]]), "{segment:?}");
        assert!(segment.clone().map(|i| (sorted[i], rows[i])).is_sorted_by(|a, b| a < b), "{segment:?}");
    });
}
