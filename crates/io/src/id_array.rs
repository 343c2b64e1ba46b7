//! Ids as an array of NumPy's: integers if one type of 64 bits holds them all, and otherwise strings.

use std::borrow::Cow;
use std::io::{self, Write};
use std::iter::repeat;

use crate::RowIds;
use crate::npy_writer::header;

const CHARACTERS_AT_ONCE: usize = 1 << 16;

pub(crate) enum IdArray<'a> {
    Words { words: Vec<u64>, is_signed: bool },
    Strings { texts: Cow<'a, [String]>, width: usize },
}

impl<'a> IdArray<'a> {
    pub fn new(ids: &'a RowIds) -> Self {
        if let RowIds::Integers(ids) = ids
            && !RowIds::need_text(ids)
        {
            let (words, is_signed) = RowIds::words(ids);
            return Self::Words { words, is_signed };
        }
        let texts = ids.texts();
        Self::Strings { width: texts.iter().map(|text| text.chars().count()).max().unwrap_or(0).max(1), texts }
    }

    pub fn header(&self) -> Vec<u8> {
        match self {
            Self::Words { words, is_signed } => header(if *is_signed { "i8" } else { "u8" }, &[words.len()]),
            Self::Strings { texts, width } => header(&format!("U{width}"), &[texts.len()]),
        }
    }

    /// Without the header.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Words { words, .. } => 8 * words.len(),
            Self::Strings { texts, width } => 4 * width * texts.len(),
        }
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        match *self {
            Self::Words { ref words, .. } => out.write_all(bytemuck::cast_slice(words)),
            // NumPy pads every string to the longest, so they are never all held that way.
            Self::Strings { ref texts, width } => {
                texts.chunks(CHARACTERS_AT_ONCE.div_ceil(width)).try_for_each(|texts| {
                    let padded = texts.iter().flat_map(|text| text.chars().map(u32::from).chain(repeat(0)).take(width));
                    out.write_all(bytemuck::cast_slice(&Vec::from_iter(padded)))
                })
            }
        }
    }
}
