//! Between a sparse file and the device. Indices are 64-bit there, so that no result is too large for them.

use std::fmt;
use std::path::Path;

use warpline_io::{List, Reals, SparseMatrix, read_sparse};
use warpline_sparse::{Csr, Index, Real, Resources, View};

use crate::Result;

/// A type that the commands compute in.
pub trait Value: Real {
    const REALS: fn(Vec<Self>) -> Reals;
    const LIST: fn(Vec<Self>) -> List;
}

impl Value for f32 {
    const REALS: fn(Vec<Self>) -> Reals = Reals::F32;
    const LIST: fn(Vec<Self>) -> List = List::F32;
}

impl Value for f64 {
    const REALS: fn(Vec<Self>) -> Reals = Reals::F64;
    const LIST: fn(Vec<Self>) -> List = List::F64;
}

pub struct SparseFile<'a> {
    path: &'a Path,
    pub matrix: SparseMatrix,
}

impl<'a> SparseFile<'a> {
    pub fn read(path: &'a Path) -> Result<Self> {
        Ok(Self { path, matrix: read_sparse(path)? })
    }

    pub fn shape(&self) -> [usize; 2] {
        [self.matrix.rows(), self.matrix.column_count()]
    }

    pub fn is_f32(&self) -> bool {
        matches!(self.matrix.values(), Reals::F32(_))
    }

    /// Takes the file, so that the host's copy is freed before the work starts.
    pub fn upload<T: Value>(self, res: &Resources) -> Result<Csr<T, u64>> {
        let values: Vec<T> = match self.matrix.values() {
            Reals::F32(values) => values.iter().map(|&value| T::from_f64(value.into())).collect(),
            Reals::F64(values) => values.iter().map(|&value| T::from_f64(value)).collect(),
            _ => {
                return Err(
                    format!("{}: its values are of an unknown type; save them as f64", self.path.display()).into()
                );
            }
        };
        Ok(Csr::from_host(res, self.matrix.offsets(), self.matrix.columns(), &values, self.matrix.column_count())?)
    }
}

impl fmt::Display for SparseFile<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [rows, columns] = self.shape();
        write!(f, "{} is {rows} x {columns}", self.path.display())
    }
}

pub fn download<T: Value, I: Index + Into<u64>>(res: &Resources, matrix: &Csr<T, I>) -> Result<SparseMatrix> {
    let widen = |indices: View<I>| indices.to_vec(res).map(|indices| indices.into_iter().map(I::into).collect());
    let (offsets, columns) = (widen(matrix.pattern().offsets())?, widen(matrix.pattern().columns())?);
    Ok(SparseMatrix::new(offsets, columns, T::REALS(matrix.values().to_vec(res)?), matrix.column_count())?)
}
