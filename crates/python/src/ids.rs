//! Between Python's ids and an index's labels. An integer from 0 up is its own label, and any other id has a name.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use warpline_ann::{Hits, Names};

use crate::error::Result;

#[derive(FromPyObject)]
pub enum GivenIds<'py> {
    Labels(PyReadonlyArray1<'py, u64>),
    Signed(PyReadonlyArray1<'py, i64>),
    Texts(Vec<String>),
}

pub enum Ids {
    Labels(Vec<u64>),
    /// At least one is negative.
    Signed(Vec<i64>),
    Texts(Vec<String>),
}

impl From<GivenIds<'_>> for Ids {
    fn from(ids: GivenIds) -> Self {
        match ids {
            GivenIds::Labels(labels) => Self::Labels(labels.as_array().to_vec()),
            GivenIds::Signed(ids) => Self::Signed(ids.as_array().to_vec()),
            GivenIds::Texts(ids) => Self::Texts(ids),
        }
    }
}

impl Ids {
    /// Refuses text for an index of integers, and integers for one of text.
    pub fn check_kind(&self, names: &Names) -> Result<()> {
        let problem = match self {
            Self::Labels(labels) if labels.is_empty() => return Ok(()),
            Self::Texts(_) if !names.is_text() => "the index's ids are integers, and these are strings",
            Self::Labels(_) | Self::Signed(_) if names.is_text() => {
                "the index's ids are strings, and these are integers"
            }
            _ => return Ok(()),
        };
        Err(PyTypeError::new_err(problem).into())
    }

    /// The label of each. An id that has no name there gets one that no row has.
    pub fn labels(self, names: &Names) -> Result<Vec<u64>> {
        self.check_kind(names)?;
        Ok(match self {
            Self::Labels(labels) => labels,
            Self::Signed(ids) => {
                ids.iter().map(|&id| names.integer_label(id.into()).unwrap_or(Hits::MISSING)).collect()
            }
            Self::Texts(ids) => ids.iter().map(|id| names.label(id).unwrap_or(Hits::MISSING)).collect(),
        })
    }
}

/// An array of the ids of `labels`, with -1 or `None` for a missing hit.
///
/// Another thread may add or drop names during a search, so there are those from before it and from after.
pub fn to_python<'py>(py: Python<'py>, labels: Vec<u64>, names: [&Names; 2]) -> PyResult<Bound<'py, PyAny>> {
    let name = |label| names.iter().find_map(|names| names.name(label));
    if names[1].is_text() {
        let texts = labels.into_iter().map(|label| Ok(name(label).into_pyobject(py)?.unbind()));
        return Ok(PyArray1::from_vec(py, texts.collect::<PyResult<_>>()?).into_any());
    }
    let is_plain = names.iter().all(|names| names.is_empty());
    let id = |&label: &u64| match (!is_plain).then(|| name(label)).flatten() {
        Some(digits) => digits.parse().unwrap_or(-1),
        None if label == Hits::MISSING => -1,
        None => i128::from(label),
    };
    if let Ok(ids) = labels.iter().map(|label| i64::try_from(id(label))).collect::<std::result::Result<Vec<_>, _>>() {
        return Ok(ids.into_pyarray(py).into_any());
    }
    // No one integer type of NumPy's holds both these and -1.
    let ids = labels.iter().map(|label| Ok(id(label).into_pyobject(py)?.into_any().unbind()));
    Ok(PyArray1::from_vec(py, ids.collect::<PyResult<_>>()?).into_any())
}
