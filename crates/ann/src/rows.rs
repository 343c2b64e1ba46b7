//! A borrowed selection of vectors, of any element type.

use std::ops::Range;

use bytemuck::cast_slice;
use half::slice::HalfFloatSliceExt;
use rayon::prelude::*;
use warpline_device::{
    Backend, Buffer, Cpu, Gpu, Grid, In, Kernel, Out, Plain, Resources, Result, View, f16, kernel_params,
};

/// An element type, numbered as in `rows.cuh`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    F32,
    F16,
    U8,
    I8,
}

impl Kind {
    pub(crate) fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F16 => 2,
            Self::U8 | Self::I8 => 1,
        }
    }
}

/// Every id is a row of `values`. A row's *position* is its place in the selection.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub kind: Kind,
    pub values: View<'a, u8>,
    pub dim: usize,
    pub ids: Option<View<'a, u32>>,
}

impl<'a> Rows<'a> {
    pub(crate) fn new(kind: Kind, values: View<'a, u8>, dim: usize) -> Self {
        Self { kind, values, dim, ids: None }
    }

    pub(crate) fn of_floats(values: View<'a, f32>, dim: usize) -> Self {
        Self::new(Kind::F32, values.cast(), dim)
    }

    /// The values of rows that are known to be whole and f32, as queries are.
    pub(crate) fn floats(&self) -> View<'a, f32> {
        assert!(self.kind == Kind::F32 && self.ids.is_none());
        self.values.cast()
    }

    pub(crate) fn len(&self) -> usize {
        self.ids.map_or(self.values.len() / self.row_bytes(), |ids| ids.len())
    }

    fn row_bytes(&self) -> usize {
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
        Ok(HostRows { kind: self.kind, values: self.values.host(cpu)?, dim: self.dim, ids })
    }

    /// Copies the rows `ids` as f32, whatever the selection.
    pub(crate) fn gather(self, res: &Resources, ids: &[u32]) -> Result<Buffer<f32>> {
        self.select(Buffer::from_host(res, ids)?.view()).widen(res)
    }

    /// Copies the selected rows as f32, which holds every element type exactly.
    pub(crate) fn widen(&self, res: &Resources) -> Result<Buffer<f32>> {
        let mut out = Buffer::scratch(res, self.len() * self.dim)?;
        match res.backend() {
            Backend::Cpu(cpu) => {
                let (rows, out) = (self.host(cpu)?, out.host_mut(cpu)?);
                cpu.install(|| out.par_chunks_mut(self.dim).enumerate().for_each(|(at, row)| rows.widen(at, row)));
            }
            Backend::Cuda(gpu) => {
                let grid = Grid::covering(out.len(), 256, 256);
                let params = WidenParams {
                    values: self.values.read(gpu)?,
                    ids: read_optional(gpu, self.ids)?,
                    out: out.write(gpu)?,
                    rows: self.len() as u64,
                    dim: self.dim as u32,
                    kind: self.kind as u32,
                };
                // SAFETY: Every id is a row of `values`, and `out` holds `rows` rows.
                unsafe { gpu.launch(&WIDEN, 0, grid, params) }?;
            }
        }
        Ok(out)
    }
}

/// [`Rows`] on the CPU.
#[derive(Clone, Copy)]
pub(crate) struct HostRows<'a> {
    pub kind: Kind,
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

    #[inline]
    pub(crate) fn widen(&self, position: usize, out: &mut [f32]) {
        let bytes = self.bytes(position);
        match self.kind {
            Kind::F32 => out.copy_from_slice(cast_slice(bytes)),
            Kind::F16 => cast_slice::<_, f16>(bytes).convert_to_f32_slice(out),
            Kind::U8 => out.iter_mut().zip(bytes).for_each(|(to, &from)| *to = from.into()),
            Kind::I8 => out.iter_mut().zip(bytes).for_each(|(to, &from)| *to = (from as i8).into()),
        }
    }
}

/// A kernel's pointer to an input that may be absent.
pub(crate) fn read_optional<'a, T: Plain>(gpu: &'a Gpu, view: Option<View<'a, T>>) -> Result<In<'a, T>> {
    view.map_or(Ok(In::null()), |view| view.read(gpu))
}

kernel_params! {
    pub(crate) struct WidenParams<'a> {
        values: In<'a, u8>,
        ids: In<'a, u32>,
        out: Out<'a, f32>,
        rows: u64,
        dim: u32,
        kind: u32,
    }
}

pub(crate) static WIDEN: Kernel<WidenParams<'static>> = Kernel::new(&warpline_kernels::ann::WIDEN, "widen");
