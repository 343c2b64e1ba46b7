//! Taking values and tensors, by name and type, from a file that has been read.

use std::str::FromStr;

use safetensors::Dtype;
use warpline_device::{Buffer, Resources};

use super::error::damaged;
use super::read::{Bytes, Loaded, Tensor};
use super::{EXTRA, FileError, FileResult, Scalar};
use crate::vectors::{Rows, Vectors};

/// The values and tensors whose names share a prefix. A tensor that is absent is empty.
pub(crate) struct Section<'a> {
    pub(super) file: &'a mut Loaded,
    pub(super) prefix: String,
}

impl Section<'_> {
    /// The optional section that goes with this one.
    pub(super) fn extra(&mut self) -> Section<'_> {
        Section { file: self.file, prefix: format!("{EXTRA}{}", self.prefix) }
    }

    /// Reads "{name} {problem}".
    pub(super) fn damaged(&self, name: &str, problem: &str) -> FileError {
        damaged(format!("{}{name} {problem}", self.prefix))
    }

    pub(super) fn require(&self, name: &str, holds: bool, rule: &str) -> FileResult<()> {
        if holds { Ok(()) } else { Err(self.damaged(name, rule)) }
    }

    pub(super) fn optional<T: FromStr>(&self, name: &str) -> FileResult<Option<T>> {
        let text = self.file.values.get(&format!("{}{name}", self.prefix));
        text.map(|text| text.parse().map_err(|_| self.damaged(name, &format!("cannot be {text:?}")))).transpose()
    }

    pub(crate) fn value<T: FromStr>(&self, name: &str) -> FileResult<T> {
        self.optional(name)?.ok_or_else(|| self.damaged(name, "is missing"))
    }

    pub(super) fn on_host<T: Scalar>(&mut self, name: &str, columns: usize) -> FileResult<Vec<T>> {
        match self.take(name, T::DTYPE, columns)? {
            Bytes::Host(bytes) => Ok(bytemuck::pod_collect_to_vec(&bytes)),
            _ => unreachable!("{name} is among the tensors that are read to the device"),
        }
    }

    /// The inverse of `SectionWriter::texts`.
    pub(super) fn texts(&mut self, prefix: &str) -> FileResult<Vec<String>> {
        let [ends, bytes] = ["ends", "bytes"].map(|name| format!("{prefix}{name}"));
        let joined = String::from_utf8(self.on_host(&bytes, 1)?).map_err(|_| self.damaged(&bytes, "must be UTF-8"))?;
        let mut start = 0;
        let next = |end: u64| joined.get(std::mem::replace(&mut start, end as usize)..end as usize).map(String::from);
        let texts: Option<_> = self.on_host(&ends, 1)?.into_iter().map(next).collect();
        texts.ok_or_else(|| self.damaged(&ends, "must rise through the bytes"))
    }

    pub(crate) fn on_device<T: Scalar>(
        &mut self,
        res: &Resources,
        name: &str,
        columns: usize,
    ) -> FileResult<Buffer<T>> {
        match self.take(name, T::DTYPE, columns)? {
            Bytes::Host(bytes) => Ok(Buffer::from_host(res, &bytes)?.into_cast()),
            Bytes::Device(bytes) => Ok(bytes.into_cast()),
            Bytes::Vectors(_) => unreachable!("{name} is among the tensors of vectors"),
        }
    }

    pub(super) fn vectors(&mut self, name: &str, dtype: Dtype, columns: usize) -> FileResult<Vectors> {
        match self.take(name, dtype, columns)? {
            Bytes::Vectors(vectors) if vectors.rows().len() > 0 => Ok(vectors),
            _ => Err(self.damaged(name, "are missing")),
        }
    }

    /// Pairs of an erased row and its source, among so many `rows`.
    pub(super) fn erased(&mut self, name: &str, rows: usize) -> FileResult<Vec<[u32; 2]>> {
        let pairs: Vec<u32> = self.on_host(name, 2)?;
        self.require(name, pairs.iter().all(|&row| (row as usize) < rows), "must be pairs of rows")?;
        Ok(pairs.as_chunks().0.to_vec())
    }

    /// For each of the `rows`, the one to read in its place, if any is [`Self::erased`]. Those are never checked.
    pub(super) fn sources(&mut self, res: &Resources, name: &str, rows: Rows) -> FileResult<Option<Buffer<u32>>> {
        let erased = self.erased(name, rows.len())?;
        if erased.is_empty() {
            return Ok(None);
        }
        rows.mapping().inspect(|mapping| mapping.trust(erased.iter().map(|&[row, _]| row)));
        let mut sources = Vec::from_iter(0..rows.len() as u32);
        erased.into_iter().for_each(|[row, source]| sources[row as usize] = source);
        Ok(Some(Buffer::from_host(res, &sources)?))
    }

    fn take(&mut self, name: &str, wanted: Dtype, columns: usize) -> FileResult<Bytes> {
        match self.file.tensors.remove(&format!("{}{name}", self.prefix)) {
            None => Ok(Bytes::Host(Vec::new())),
            Some(Tensor { dtype, shape, bytes }) if dtype == wanted && shape.get(1..) == Some(&[columns]) => Ok(bytes),
            Some(_) => Err(self.damaged(name, &format!("must be rows of {columns} {wanted}"))),
        }
    }
}
