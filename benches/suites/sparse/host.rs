//! A matrix on the host.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use bytemuck::cast_slice;
use warpline_sparse::{Csr, Resources, Result};

/// Its rows are sorted and merged.
pub struct HostCsr {
    pub offsets: Vec<u32>,
    pub columns: Vec<u32>,
    pub values: Vec<f32>,
    pub column_count: usize,
}

impl HostCsr {
    pub fn from_rows<R: IntoIterator<Item = (u32, f32)>>(rows: impl Iterator<Item = R>, column_count: usize) -> Self {
        let (mut offsets, mut entries) = (vec![0], (Vec::new(), Vec::new()));
        for row in rows {
            entries.extend(row);
            offsets.push(entries.0.len().try_into().expect("the scale is too large for 32-bit offsets"));
        }
        Self { offsets, columns: entries.0, values: entries.1, column_count }
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn row(&self, at: usize) -> impl Iterator<Item = (u32, f32)> {
        (self.offsets[at] as usize..self.offsets[at + 1] as usize).map(|i| (self.columns[i], self.values[i]))
    }

    /// A few rows, from the last to near the first.
    pub fn sampled_rows(&self, count: usize) -> impl Iterator<Item = usize> + use<> {
        (0..self.rows()).rev().step_by(self.rows().div_ceil(count))
    }

    pub fn bytes(&self) -> usize {
        4 * self.offsets.len() + 8 * self.values.len()
    }

    pub fn upload(&self, res: &Resources) -> Result<Csr<f32>> {
        Csr::from_host(res, &self.offsets, &self.columns, &self.values, self.column_count)
    }

    pub fn download(res: &Resources, matrix: &Csr<f32>) -> Result<Self> {
        let (offsets, columns) = (matrix.pattern().offsets().to_vec(res)?, matrix.pattern().columns().to_vec(res)?);
        Ok(Self { offsets, columns, values: matrix.values().to_vec(res)?, column_count: matrix.column_count() })
    }

    /// For a peer: the numbers of rows, columns and entries as u32, and then the three arrays.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let (sizes, mut file) = ([self.rows(), self.column_count, self.values.len()], File::create(path)?);
        let parts = [&sizes.map(|size| size as u32)[..], &self.offsets, &self.columns, cast_slice(&self.values)];
        parts.into_iter().try_for_each(|part| file.write_all(cast_slice(part)))
    }
}
