//! Samples that depend only on their sizes and a seed.

/// `count` distinct positions below `len`, rising, one from each of `count` equal stretches; or all, if fewer.
pub(crate) fn positions(len: usize, count: usize, seed: u64) -> impl Iterator<Item = usize> {
    let count = count.min(len);
    (0..count).map(move |pick| {
        let (begin, end) = (pick * len / count, (pick + 1) * len / count);
        begin + (mix(seed << 40 | pick as u64) % (end - begin) as u64) as usize
    })
}

/// [`positions`], as the ids of rows.
pub(crate) fn ids(len: usize, count: usize, seed: u64) -> Vec<u32> {
    positions(len, count, seed).map(|at| at as u32).collect()
}

/// Spreads each bit of `word` over all bits of the result.
pub(crate) fn mix(word: u64) -> u64 {
    let word = (word ^ word >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ word >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    word ^ word >> 32
}
