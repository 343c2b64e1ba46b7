//! A number that the host need not know.

use std::ops::{Mul, Neg};

use warpline_device::{Cpu, Gpu, In};

use super::check_single;
use crate::{Real, Result, View};

/// A factor for [`axpy`](crate::axpy) and [`axpby`](crate::axpby): a plain number, or one that stays on the device.
///
/// Those on the device are views of one element, such as [`dot_into`](crate::dot_into) writes, and are read when the
/// operation runs. A scalar can be negated, or multiplied by a plain number.
#[derive(Clone, Copy, Debug)]
pub struct Scalar<'a, T: Real> {
    factor: T,
    numerator: Option<View<'a, T>>,
    denominator: Option<View<'a, T>>,
}

impl<'a, T: Real> Scalar<'a, T> {
    /// The one element of `value`.
    pub fn on_device(value: View<'a, T>) -> Self {
        Self { factor: T::ONE, numerator: Some(value), denominator: None }
    }

    /// One element over another. Zero over anything is zero, so that a solver may go on past an exact answer.
    pub fn ratio(numerator: View<'a, T>, denominator: View<'a, T>) -> Self {
        Self { denominator: Some(denominator), ..Self::on_device(numerator) }
    }

    pub(super) fn check(self, name: &'static str) -> Result<()> {
        self.numerator.into_iter().chain(self.denominator).try_for_each(|part| check_single(name, part.len()))
    }

    pub(super) fn host(self, cpu: &Cpu) -> Result<T> {
        let Some(numerator) = self.numerator else { return Ok(self.factor) };
        let above = numerator.host(cpu)?[0];
        let below = self.denominator.map(|denominator| denominator.host(cpu)).transpose()?;
        Ok(self.factor * below.filter(|_| above != T::ZERO).map_or(above, |below| above / below[0]))
    }

    /// The factor, the numerator and the denominator.
    pub(super) fn read(self, gpu: &Gpu) -> Result<(f64, In<'a, u8>, In<'a, u8>)> {
        let read = |part: Option<View<'a, T>>| part.map_or(Ok(In::null()), |part| part.cast().read(gpu));
        Ok((self.factor.to_f64(), read(self.numerator)?, read(self.denominator)?))
    }
}

impl<T: Real> From<T> for Scalar<'_, T> {
    fn from(factor: T) -> Self {
        Self { factor, numerator: None, denominator: None }
    }
}

impl<T: Real> Neg for Scalar<'_, T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self { factor: -self.factor, ..self }
    }
}

impl<T: Real> Mul<T> for Scalar<'_, T> {
    type Output = Self;

    fn mul(self, factor: T) -> Self {
        Self { factor: self.factor * factor, ..self }
    }
}
