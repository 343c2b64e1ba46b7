//! Between Python's tags and an index's.

use numpy::PyReadonlyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use warpline_ann::{Tag, Tags};

#[derive(FromPyObject)]
pub enum GivenTag {
    Text(String),
    Integer(i128),
}

#[derive(FromPyObject)]
pub enum GivenTags<'py> {
    Integers(PyReadonlyArray1<'py, i64>),
    Objects(Vec<Option<GivenTag>>),
}

impl From<GivenTag> for Tag {
    fn from(tag: GivenTag) -> Self {
        match tag {
            GivenTag::Text(text) => text.into(),
            GivenTag::Integer(integer) => integer.into(),
        }
    }
}

impl From<GivenTags<'_>> for Tags {
    fn from(tags: GivenTags) -> Self {
        match tags {
            GivenTags::Integers(integers) => Self::new(integers.as_array().iter().copied()),
            GivenTags::Objects(tags) => tags.into_iter().map(|tag| tag.map(Tag::from)).collect(),
        }
    }
}

pub fn to_list<'py>(py: Python<'py>, tags: &Tags) -> PyResult<Vec<Bound<'py, PyAny>>> {
    let object = |tag: Option<&Tag>| match tag {
        Some(Tag::Text(text)) => text.as_ref().into_bound_py_any(py),
        Some(Tag::Integer(integer)) => integer.into_bound_py_any(py),
        None => Ok(py.None().into_bound(py)),
    };
    tags.iter().map(object).collect()
}
