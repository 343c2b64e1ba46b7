//! Rows on the host, with the element type that they take on the device.

use std::fmt;
use std::ops::Range;

use warpline_ann::{
    AnyMatrix, BuildParams, Device, Element, Index, Matrix, Metric, Queries, Resources, Result, bf16, f16,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    F32,
    F16,
    U8,
    I8,
    BF16,
}

pub const TYPES: [Type; 5] = [Type::F32, Type::F16, Type::U8, Type::I8, Type::BF16];

/// Values are held as f32, which holds every element type exactly.
#[derive(Clone)]
pub struct Data {
    values: Vec<f32>,
    dim: usize,
    element: Type,
}

impl Data {
    pub fn new(values: impl Into<Vec<f32>>, dim: usize) -> Self {
        Self { values: values.into(), dim, element: Type::F32 }
    }

    pub fn from_fn(rows: usize, dim: usize, mut value: impl FnMut(usize, usize) -> f32) -> Self {
        Self::new((0..rows * dim).map(|at| value(at / dim, at % dim)).collect::<Vec<_>>(), dim)
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.dim
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.dim..][..self.dim]
    }

    /// New f32 values, each from its row, its column and the old value.
    pub fn map(&self, mut change: impl FnMut(usize, usize, f32) -> f32) -> Self {
        Self::from_fn(self.len(), self.dim, |row, column| change(row, column, self.row(row)[column]))
    }

    pub fn select(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        Self { values: rows.into_iter().flat_map(|row| self.row(row)).copied().collect(), ..*self }
    }

    pub fn slice(&self, rows: Range<usize>) -> Self {
        self.select(rows)
    }

    /// Holds out the last `count` rows, as queries from the same source.
    pub fn hold_out(&self, count: usize) -> (Self, Self) {
        (self.slice(0..self.len() - count), self.slice(self.len() - count..self.len()))
    }

    pub fn followed_by(mut self, more: &Self) -> Self {
        assert_eq!((self.dim, self.element), (more.dim, more.element));
        self.values.extend(&more.values);
        self
    }

    /// Rounds each value to one that `element` holds.
    pub fn stored_as(mut self, element: Type) -> Self {
        for value in &mut self.values {
            *value = match element {
                Type::F32 => *value,
                Type::F16 => f16::from_f32(*value).into(),
                Type::BF16 => bf16::from_f32(*value).into(),
                Type::U8 => (*value as u8).into(),
                Type::I8 => (*value as i8).into(),
            };
        }
        Self { element, ..self }
    }

    pub fn matrix<T: Element>(&self, res: &Resources, narrow: impl Fn(f32) -> T) -> Result<Matrix<T>> {
        Matrix::from_host(res, &self.values.iter().map(|&value| narrow(value)).collect::<Vec<_>>(), self.dim)
    }

    pub fn any_matrix(&self, res: &Resources) -> AnyMatrix {
        self.upload(res).unwrap()
    }

    fn upload(&self, res: &Resources) -> Result<AnyMatrix> {
        match self.element {
            Type::F32 => self.matrix(res, |value| value).map(Into::into),
            Type::F16 => self.matrix(res, f16::from_f32).map(Into::into),
            Type::BF16 => self.matrix(res, bf16::from_f32).map(Into::into),
            Type::U8 => self.matrix(res, |value| value as u8).map(Into::into),
            Type::I8 => self.matrix(res, |value| value as i8).map(Into::into),
        }
    }

    pub fn index(&self, res: &Resources, params: &BuildParams) -> Result<Index> {
        match self.element {
            Type::F32 => Index::build(res, &self.matrix(res, |value| value)?, params),
            Type::F16 => Index::build(res, &self.matrix(res, f16::from_f32)?, params),
            Type::BF16 => Index::build(res, &self.matrix(res, bf16::from_f32)?, params),
            Type::U8 => Index::build(res, &self.matrix(res, |value| value as u8)?, params),
            Type::I8 => Index::build(res, &self.matrix(res, |value| value as i8)?, params),
        }
    }

    /// An index by L2 that a CPU has built, for more rows than a checker has time to.
    pub fn index_from_a_cpu(&self, res: &Resources, degree: usize) -> Index {
        let (cpu, mut file) = (Resources::new(&Device::cpu()).unwrap(), Vec::new());
        self.index(&cpu, &BuildParams::new(Metric::L2).degree(degree)).unwrap().write(&cpu, &mut file).unwrap();
        Index::read(res, &file[..]).unwrap()
    }

    pub fn queries(&self, res: &Resources) -> Result<Queries> {
        Queries::from_any(res, &self.upload(res)?)
    }
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {} {:?}", self.len(), self.dim, self.element)
    }
}
