//! A borrowed selection of vectors, of any element type.

use std::ops::Range;

use bytemuck::cast_slice;
use half::bf16;
use half::slice::HalfFloatSliceExt;
use warpline_device::{Buffer, Cpu, Error, Gpu, In, Plain, Resources, Result, View, f16};

use super::placement::Place;
use crate::ElementType;
use crate::common::Scratch;

/// Every id is a row of `values`. A row's *position* is its place in the selection.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub kind: ElementType,
    /// Those of a mapped file are the CPU's, whatever the device. A kernel reads rows through [`Self::in_chunks`].
    pub values: View<'a, u8>,
    pub dim: usize,
    pub ids: Option<View<'a, u32>>,
    pub(super) place: Place<'a>,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(kind: ElementType, values: View<'a, u8>, dim: usize) -> Self {
        Self { kind, values, dim, ids: None, place: Place::Device }
    }

    pub(crate) fn of_floats(values: View<'a, f32>, dim: usize) -> Self {
        Self::new(ElementType::F32, values.cast(), dim)
    }

    /// The values of rows that are known to be whole and f32, as queries are.
    pub(crate) fn floats(&self) -> View<'a, f32> {
        assert!(self.kind == ElementType::F32 && self.ids.is_none());
        self.values.cast()
    }

    pub(crate) fn len(&self) -> usize {
        self.ids.map_or(self.values.len() / self.row_bytes(), |ids| ids.len())
    }

    pub(crate) fn row_bytes(&self) -> usize {
        self.dim * self.kind.bytes()
    }

    /// Replaces the selection.
    pub(crate) fn select(self, ids: View<'a, u32>) -> Self {
        Self { ids: Some(ids), ..self }
    }

    pub(crate) fn slice(self, positions: Range<usize>) -> Self {
        match self.ids {
            Some(ids) => self.select(ids.slice(positions)),
            None => {
                let bytes = positions.start * self.row_bytes()..positions.end * self.row_bytes();
                Self { values: self.values.slice(bytes), ..self }
            }
        }
    }

    pub(crate) fn host(&self, cpu: &'a Cpu) -> Result<HostRows<'a>> {
        let ids = self.ids.map(|ids| ids.host(cpu)).transpose()?;
        let values = match self.place {
            Place::File(mapping) => mapping.read(self.values, ids)?,
            _ => self.values.host(cpu)?,
        };
        Ok(HostRows { kind: self.kind, values, dim: self.dim, ids })
    }

    /// As [`Self::host`], in order to read only the rows at some `positions`.
    pub(crate) fn host_at(&self, cpu: &'a Cpu, positions: impl Iterator<Item = u32>) -> Result<HostRows<'a>> {
        let Place::File(mapping) = self.place else { return self.host(cpu) };
        let ids = self.ids.map(|ids| ids.host(cpu)).transpose()?;
        let wanted = Vec::from_iter(positions.map(|at| ids.map_or(at, |ids| ids[at as usize])));
        Ok(HostRows { kind: self.kind, values: mapping.read(self.values, Some(&wanted))?, dim: self.dim, ids })
    }

    /// All the rows of a mapped file, whatever the selection and the device.
    pub(crate) fn in_file(&self) -> Result<Option<HostRows<'a>>> {
        let Place::File(mapping) = self.place else { return Ok(None) };
        Ok(Some(HostRows { kind: self.kind, values: mapping.read(self.values, None)?, dim: self.dim, ids: None }))
    }

    /// Copies the rows `ids` as f32, whatever the selection.
    pub(crate) fn gather(self, res: &Resources, ids: &[u32]) -> Result<Buffer<f32>> {
        self.select(Buffer::from_host(res, ids)?.view()).widen(res)
    }

    /// Copies the bytes of the rows `ids`, whatever the selection. A row is a whole number of `T`s.
    pub(crate) fn gather_raw<T: Plain>(self, res: &Resources, ids: &[u32]) -> Result<Buffer<T>> {
        let mut out = Buffer::<T>::scratch(res, ids.len() * self.row_bytes() / size_of::<T>())?;
        self.select(Buffer::from_host(res, ids)?.view()).convert_into(res, self.kind, out.view_mut().cast())?;
        Ok(out)
    }

    /// Copies the selected rows as f32, which holds every element type exactly.
    pub(crate) fn widen(&self, res: &Resources) -> Result<Buffer<f32>> {
        let mut out = Buffer::scratch(res, self.len() * self.dim)?;
        self.convert_into(res, ElementType::F32, out.view_mut().cast())?;
        Ok(out)
    }
}

/// [`Rows`] on the CPU.
#[derive(Clone, Copy)]
pub(crate) struct HostRows<'a> {
    pub kind: ElementType,
    pub values: &'a [u8],
    pub dim: usize,
    ids: Option<&'a [u32]>,
}

impl<'a> HostRows<'a> {
    pub(crate) fn id(&self, position: usize) -> usize {
        self.ids.map_or(position, |ids| ids[position] as usize)
    }

    pub(crate) fn bytes(&self, position: usize) -> &'a [u8] {
        let size = self.dim * self.kind.bytes();
        &self.values[self.id(position) * size..][..size]
    }

    /// The row itself if it is of f32, and otherwise its copy in `room`.
    #[inline]
    pub(crate) fn as_floats<'r>(&'r self, position: usize, room: &'r mut [f32]) -> &'r [f32] {
        if self.kind == ElementType::F32 {
            return cast_slice(self.bytes(position));
        }
        self.widen(position, room);
        room
    }

    #[inline]
    pub(crate) fn widen(&self, position: usize, out: &mut [f32]) {
        let bytes = self.bytes(position);
        match self.kind {
            ElementType::F32 => out.copy_from_slice(cast_slice(bytes)),
            ElementType::F16 => cast_slice::<_, f16>(bytes).convert_to_f32_slice(out),
            ElementType::BF16 => cast_slice::<_, bf16>(bytes).convert_to_f32_slice(out),
            ElementType::U8 => out.iter_mut().zip(bytes).for_each(|(to, &from)| *to = from.into()),
            ElementType::I8 => out.iter_mut().zip(bytes).for_each(|(to, &from)| *to = (from as i8).into()),
        }
    }
}

/// The number of rows in these `bytes`, which must be whole ones.
pub(crate) fn whole_rows(kind: ElementType, bytes: &[u8], dim: usize) -> Result<usize> {
    if !bytes.len().is_multiple_of(dim * kind.bytes()) {
        let problem = format!("number {}, which is not whole rows of {dim}", bytes.len() / kind.bytes());
        return Err(Error::invalid("values", problem));
    }
    Ok(bytes.len() / (dim * kind.bytes()))
}

/// A kernel's pointer to an input that may be absent.
pub(crate) fn read_optional<'a, T: Plain>(gpu: &'a Gpu, view: Option<View<'a, T>>) -> Result<In<'a, T>> {
    view.map_or(Ok(In::null()), |view| view.read(gpu))
}
