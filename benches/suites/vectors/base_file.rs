//! A set's rows, in their own type. They are read in pieces, as they may be too many to hold twice.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;

use warpline_ann::{AnyMatrix, Buffer, Element, Matrix, Resources, f16};
use warpline_benches::Outcome;

const HEADER_BYTES: usize = 8;
const PIECE_VALUES: usize = 1 << 24;

pub struct BaseFile {
    /// An `.fbin`, `.f16bin` or `.u8bin`.
    pub path: PathBuf,
    pub dim: usize,
}

impl BaseFile {
    pub fn matrix(&self, res: &Resources, rows: Range<usize>) -> Outcome<AnyMatrix> {
        match self.extension() {
            "f16bin" => self.upload::<f16>(res, rows),
            "u8bin" => self.upload::<u8>(res, rows),
            _ => self.upload::<f32>(res, rows),
        }
    }

    pub fn floats(&self, rows: Range<usize>) -> Outcome<Vec<f32>> {
        match self.extension() {
            "f16bin" => Ok(self.read::<f16>(rows)?.into_iter().map(f32::from).collect()),
            "u8bin" => Ok(self.read::<u8>(rows)?.into_iter().map(f32::from).collect()),
            _ => self.read(rows),
        }
    }

    pub fn pieces(&self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let (step, end) = (PIECE_VALUES.div_ceil(self.dim), rows.end);
        rows.step_by(step).map(move |first| first..end.min(first + step))
    }

    fn extension(&self) -> &str {
        self.path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
    }

    fn upload<T: Element>(&self, res: &Resources, rows: Range<usize>) -> Outcome<AnyMatrix> {
        let mut values = Buffer::<T>::with_capacity(res, rows.len() * self.dim)?;
        for piece in self.pieces(rows) {
            values.extend_from_host(res, &self.read(piece)?)?;
        }
        Ok(Matrix::from_buffer(values, self.dim)?.into())
    }

    fn read<T: Element>(&self, rows: Range<usize>) -> Outcome<Vec<T>> {
        let (mut file, mut values) = (File::open(&self.path)?, vec![T::zeroed(); rows.len() * self.dim]);
        file.seek(SeekFrom::Start((HEADER_BYTES + rows.start * self.dim * size_of::<T>()) as u64))?;
        let read = file.read_exact(bytemuck::cast_slice_mut(&mut values));
        read.map_err(|cause| format!("{}: {cause}", self.path.display()))?;
        Ok(values)
    }
}
