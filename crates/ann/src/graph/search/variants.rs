//! The variants of `warp_search.cu`: for each size of code, the one that has a whole code in flight, or else the most of it.

use std::ops::RangeInclusive;

use warpline_device::Kernel;

use super::warp::WarpSearchParams;
use crate::quantize::Encoding;

pub(crate) struct Variant {
    encoding: Encoding,
    code_words: RangeInclusive<usize>,
    /// The beam searches for which a multiprocessor has registers.
    pub resident: usize,
}

/// A lane has `WORDS` of each of `TEAM` codes in flight, and `BLOCKS` of two warps fill a multiprocessor's registers.
/// A variant for one size of code gets that size as `FIXED_WORDS`, and the others 0.
macro_rules! variants {
    ($($encoding:ident, $least:literal..=$most:expr => $team:literal, $words:literal, $blocks:literal;)*) => {
        static VARIANTS: &[Variant] =
            &[$(Variant { encoding: Encoding::$encoding, code_words: $least..=$most, resident: 2 * $blocks }),*];

        pub(crate) static WARP_SEARCH: Kernel<WarpSearchParams<'static>> =
            Kernel::new(&warpline_kernels::ann::WARP_SEARCH, "warp_search").with_variants(&[$(&[
                ("ENCODING", concat!("k", stringify!($encoding))),
                ("TEAM", stringify!($team)),
                ("WORDS", stringify!($words)),
                ("BLOCKS", stringify!($blocks)),
                ("FIXED_WORDS", const { if $least == $most { stringify!($least) } else { "0" } }),
            ]),*]);
    };
}

// Chosen on an H100, for SQ8 and SQ4 codes of 32 to 1,536 dimensions. The others follow those, untimed.
variants! {
    Sq8, 1..=4 => 4, 1, 20;
    Sq8, 5..=8 => 8, 1, 16;
    Sq8, 9..=usize::MAX => 8, 2, 8;
    Fp16, 1..=8 => 8, 1, 16;
    Fp16, 9..=usize::MAX => 8, 2, 8;
    Fp32, 1..=8 => 8, 1, 16;
    Fp32, 9..=usize::MAX => 8, 2, 8;
    Sq4, 4..=4 => 4, 1, 20;
    Sq4, 1..=8 => 4, 2, 14;
    Sq4, 9..=12 => 4, 3, 10;
    Sq4, 13..=usize::MAX => 8, 2, 8;
    Rabitq1, 1..=2 => 2, 1, 16;
    Rabitq1, 3..=usize::MAX => 2, 3, 12;
    Rabitq2, 1..=2 => 2, 1, 16;
    Rabitq2, 3..=6 => 2, 3, 12;
    Rabitq2, 7..=usize::MAX => 4, 3, 10;
    Rabitq4, 1..=4 => 4, 1, 16;
    Rabitq4, 5..=12 => 4, 3, 10;
    Rabitq4, 13..=usize::MAX => 8, 2, 8;
}

/// The first variant that suits the codes, and its number.
pub(crate) fn variant_for(encoding: Encoding, code_bytes: usize) -> (usize, &'static Variant) {
    let suits = |variant: &Variant| variant.encoding == encoding && variant.code_words.contains(&(code_bytes / 16));
    VARIANTS.iter().enumerate().find(|(_, variant)| suits(variant)).expect("the variants cover every size")
}
