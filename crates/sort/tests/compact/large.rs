//! More rows than 32 bits can count.

use rayon::prelude::*;
use warpline_sort::{copy_if, count_if, remove_if};

use crate::support::*;

/// A prime, so that a row that lands 2^32 places away is seen.
const PERIOD: usize = 251;

#[test]
#[ignore = "needs a GPU with 10 GiB"]
fn selecting_from_more_than_4_gib_gives_exact_counts_and_contents() {
    let (res, len) = (resources(), sized(1 << 32, 1 << 14) + 5);
    let mut bytes = vec![0u8; len];
    let period = Vec::from_iter((0..PERIOD << 12).map(|i| (i % PERIOD) as u8));
    bytes.par_chunks_mut(period.len()).for_each(|bytes| bytes.copy_from_slice(&period[..bytes.len()]));
    // Only three rows are dropped from the first copy, so that its places pass 2^32 too.
    let marked = [0, len / 2, len - 2];
    marked.iter().for_each(|&row| bytes[row] = 255);
    let mut column = upload(&res, &bytes);

    let mut found = vec![0; len - 3];
    copy_if(&res, &column, |byte| byte.lt(255)).unwrap().view().copy_to_host(&res, &mut found).unwrap();
    let (front, back) = found.split_at(marked[1] - 1);
    assert!(front == &bytes[1..marked[1]] && back[..back.len() - 1] == bytes[marked[1] + 1..len - 2]);
    assert_eq!(found[len - 4], bytes[len - 1]);
    assert_eq!(count_if(&res, &column, |byte| byte.lt(255)), Ok(len - 3));

    let left: Vec<u8> =
        bytes.par_chunks(1 << 20).flat_map_iter(|bytes| bytes.iter().copied().filter(|&byte| byte >= 240)).collect();
    assert_eq!(remove_if(&res, &mut column, |byte| byte.lt(240)), Ok(left.len()));
    assert!(column.to_vec(&res).unwrap() == left);
}
