//! Matrices in compressed sparse row form.

use crate::{Buffer, Error, Pattern, Plain, Result, View};

/// A sparse matrix in compressed sparse row form: a [`Pattern`], and a value for each of its entries.
#[derive(Debug)]
pub struct Csr<T: Plain> {
    pattern: Pattern,
    values: Buffer<T>,
}

impl<T: Plain> Csr<T> {
    /// Fails unless there is one value for each entry.
    pub fn new(pattern: Pattern, values: Buffer<T>) -> Result<Self> {
        let (found, entries) = (values.len(), pattern.entries());
        if found != entries {
            return Err(Error::invalid(
                "values",
                format!("has {found} elements, but the pattern has {entries} entries"),
            ));
        }
        Ok(Self { pattern, values })
    }

    /// Where the entries are. Clone it to share it with another matrix.
    pub fn pattern(&self) -> &Pattern {
        &self.pattern
    }

    /// The entries' values, in the order of the pattern's columns.
    pub fn values(&self) -> View<'_, T> {
        self.values.view()
    }
}
