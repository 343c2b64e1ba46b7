//! The variants of `warp_search.cu`: for each size of code, the one that has a whole code in flight, or else the most of it.

use std::ops::RangeInclusive;

use warpline_device::Kernel;

use super::warp::WarpSearchParams;
use crate::graph::sq4::{Format, WalkedCodes};

pub(crate) struct Shape {
    format: Format,
    code_words: RangeInclusive<usize>,
    /// The walks for which a multiprocessor has registers.
    pub resident: usize,
}

/// A lane has `WORDS` of each of `TEAM` codes in flight, and `BLOCKS` of two warps fill a multiprocessor's registers.
/// A variant for one size of code gets that size as `FIXED_WORDS`, and the others 0.
macro_rules! shapes {
    ($($format:ident, $least:literal..=$most:expr => $team:literal, $words:literal, $blocks:literal;)*) => {
        static SHAPES: &[Shape] =
            &[$(Shape { format: Format::$format, code_words: $least..=$most, resident: 2 * $blocks }),*];

        pub(crate) static WARP_SEARCH: Kernel<WarpSearchParams<'static>> =
            Kernel::new(&warpline_kernels::ann::WARP_SEARCH, "warp_search").with_variants(&[$(&[
                ("PRECISION", concat!("k", stringify!($format))),
                ("TEAM", stringify!($team)),
                ("WORDS", stringify!($words)),
                ("BLOCKS", stringify!($blocks)),
                ("FIXED_WORDS", const { if $least == $most { stringify!($least) } else { "0" } }),
            ]),*]);
    };
}

// Chosen on an H100, for bytes and SQ4 codes of 32 to 1,536 dimensions. Halves and singles follow the bytes.
shapes! {
    Byte, 1..=4 => 4, 1, 20;
    Byte, 5..=8 => 8, 1, 16;
    Byte, 9..=usize::MAX => 8, 2, 8;
    Half, 1..=8 => 8, 1, 16;
    Half, 9..=usize::MAX => 8, 2, 8;
    Single, 1..=8 => 8, 1, 16;
    Single, 9..=usize::MAX => 8, 2, 8;
    Sq4, 4..=4 => 4, 1, 20;
    Sq4, 1..=8 => 4, 2, 14;
    Sq4, 9..=12 => 4, 3, 10;
    Sq4, 13..=usize::MAX => 8, 2, 8;
}

/// The first variant that suits the codes, and its shape.
pub(crate) fn shape_for(codes: &WalkedCodes) -> (usize, &'static Shape) {
    let suits = |shape: &Shape| shape.format == codes.format && shape.code_words.contains(&codes.words);
    SHAPES.iter().enumerate().find(|(_, shape)| suits(shape)).expect("the shapes cover every size")
}
