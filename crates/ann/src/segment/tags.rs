//! Tags, and a column of them.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use crate::distance::NO_ID;

/// An integer or a string that a row carries, such as its tenant. A query with a tag finds only rows that have it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Tag {
    /// Of any of Rust's integer types, which are compared by value.
    Integer(i128),
    /// Compared byte for byte.
    Text(Arc<str>),
}

macro_rules! from {
    ($variant:ident: $($type:ty),*) => {$(
        impl From<$type> for Tag {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

from!(Integer: i8, i16, i32, i64, i128, u8, u16, u32, u64);
from!(Text: &str, String);

impl Tag {
    pub(crate) fn is_text(&self) -> bool {
        matches!(self, Self::Text(_))
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => integer.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// A tag, or none, for each of some rows or queries. It holds each distinct tag once.
///
/// ```
/// # use warpline_ann::*;
/// let tags = Tags::new(["acme", "zenith", "acme"]);
/// assert_eq!(tags, Tags::from_iter(["acme", "zenith", "acme"].map(|name| Some(Tag::from(name)))));
/// assert_eq!(tags.iter().nth(2), Some(Some(&Tag::from("acme"))));
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tags {
    /// In the order in which they first come. A tag's *code* is its place here.
    pub(crate) distinct: Vec<Tag>,
    code_of: HashMap<Tag, u32>,
    /// `NO_ID` for no tag.
    pub(crate) codes: Vec<u32>,
}

impl Tags {
    /// These tags, in order. To leave some rows or queries without one, collect options.
    pub fn new(tags: impl IntoIterator<Item = impl Into<Tag>>) -> Self {
        tags.into_iter().map(|tag| Some(tag.into())).collect()
    }

    /// The number of rows or queries.
    pub fn len(&self) -> usize {
        self.codes.len()
    }

    /// Whether there are no rows or queries.
    pub fn is_empty(&self) -> bool {
        self.codes.is_empty()
    }

    /// The tag of each.
    pub fn iter(&self) -> impl Iterator<Item = Option<&Tag>> {
        self.codes.iter().map(|&code| self.distinct.get(code as usize))
    }

    pub(crate) fn get(&self, at: usize) -> Option<&Tag> {
        self.distinct.get(self.codes[at] as usize)
    }

    pub(crate) fn code(&self, tag: &Tag) -> Option<usize> {
        self.code_of.get(tag).map(|&code| code as usize)
    }

    pub(crate) fn push(&mut self, tag: Option<&Tag>) {
        let code = tag.map_or(NO_ID, |tag| {
            self.code_of.get(tag).copied().unwrap_or_else(|| {
                self.code_of.insert(tag.clone(), self.distinct.len() as u32);
                self.distinct.push(tag.clone());
                self.distinct.len() as u32 - 1
            })
        });
        self.codes.push(code);
    }
}

impl<T: std::borrow::Borrow<Tag>> FromIterator<Option<T>> for Tags {
    fn from_iter<I: IntoIterator<Item = Option<T>>>(tags: I) -> Self {
        let mut all = Self::default();
        tags.into_iter().for_each(|tag| all.push(tag.as_ref().map(T::borrow)));
        all
    }
}
