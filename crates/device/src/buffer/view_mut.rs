//! `ViewMut`: a mutable slice of a buffer.

use std::{fmt, marker::PhantomData, ops::RangeBounds};

use super::Allocation;
use super::span::{Span, check_lengths};
use crate::{Backend, Cpu, Gpu, Out, Plain, Resources, Result, View};

/// Part of a [`Buffer`](crate::Buffer), to write: a device's `&mut [T]`.
///
/// ```
/// # use warpline_device::{Buffer, Device, Resources};
/// # let res = Resources::new(&Device::auto()?)?;
/// let (mut numbers, nines) = (Buffer::filled(&res, 4, 0u32)?, Buffer::filled(&res, 2, 9)?);
/// numbers.slice_mut(..2).copy_from_host(&res, &[1, 2])?;
/// numbers.slice_mut(2..).copy_from(&res, nines.view())?;
/// assert_eq!(numbers.to_vec(&res)?, [1, 2, 9, 9]);
/// # Ok::<(), warpline_device::Error>(())
/// ```
pub struct ViewMut<'a, T: Plain> {
    allocation: &'a mut Allocation,
    /// Lies within the allocation, and is aligned for `T`.
    span: Span,
    element: PhantomData<&'a mut [T]>,
}

impl<'a, T: Plain> ViewMut<'a, T> {
    pub(super) fn new(allocation: &'a mut Allocation, span: Span) -> Self {
        Self { allocation, span, element: PhantomData }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.span.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.span.len == 0
    }

    /// The same elements, to read.
    pub fn view(&self) -> View<'_, T> {
        View::new(self.allocation, self.span)
    }

    /// The same elements for a shorter time, to pass on without giving up this view.
    pub fn reborrow(&mut self) -> ViewMut<'_, T> {
        ViewMut::new(self.allocation, self.span)
    }

    /// Some of the elements, to read. Panics if `range` is out of bounds.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
        self.view().slice(range)
    }

    /// Some of the elements, to write. Panics if `range` is out of bounds.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        ViewMut::new(self.allocation, self.span.slice::<T>(range))
    }

    /// Overwrites the elements with those of `source`, which must be as many.
    pub fn copy_from(&mut self, res: &Resources, source: View<'_, T>) -> Result<()> {
        let len = self.len();
        check_lengths(source.len(), len)?;
        match res.backend() {
            Backend::Cpu(cpu) => cpu.copy(self.reborrow().host_mut(cpu)?, source.host(cpu)?),
            Backend::Cuda(gpu) => {
                let (from, to) = (source.read(gpu)?, self.reborrow().write(gpu)?);
                // SAFETY: Both views hold `len` elements and are ordered on this stream. The borrows keep them apart.
                unsafe { gpu.stream.copy(to.address, from.address, len * size_of::<T>()) }?;
            }
        }
        Ok(())
    }

    /// Overwrites the elements with `source`, which must be as many. The slice is finished with when this returns.
    pub fn copy_from_host(&mut self, res: &Resources, source: &[T]) -> Result<()> {
        check_lengths(source.len(), self.len())?;
        match res.backend() {
            Backend::Cpu(cpu) => cpu.copy(self.reborrow().host_mut(cpu)?, source),
            // SAFETY: The view is as long as `source`, and `write` has ordered it on this stream.
            Backend::Cuda(gpu) => unsafe {
                gpu.stream.upload(self.reborrow().write(gpu)?.address, bytemuck::cast_slice(source))?;
            },
        }
        Ok(())
    }

    /// The elements in place, if the host can reach them: on the CPU, or in pinned or managed memory.
    ///
    /// Waits for the device.
    pub fn into_slice(mut self, res: &Resources) -> Result<&'a mut [T]> {
        let gpu = match res.backend() {
            Backend::Cpu(cpu) => return self.host_mut(cpu),
            Backend::Cuda(gpu) => gpu,
        };
        self.reborrow().write(gpu)?;
        let start = self.allocation.host_visible()?.wrapping_add(self.span.offset);
        res.synchronize()?;
        // SAFETY: The span is in bounds, aligned and written. Every use has finished, and none starts during `'a`.
        Ok(unsafe { std::slice::from_raw_parts_mut(start.cast(), self.span.len) })
    }

    /// Sets every element to `value`.
    pub fn fill(&mut self, res: &Resources, value: T) -> Result<()> {
        let len = self.len();
        match res.backend() {
            Backend::Cpu(cpu) => cpu.fill(self.reborrow().host_mut(cpu)?, value),
            Backend::Cuda(gpu) => {
                let to = self.reborrow().write(gpu)?;
                // SAFETY: The view holds `len` elements, and is ordered on this stream.
                unsafe { gpu.stream.fill(to.address, bytemuck::bytes_of(&value), len) }?;
            }
        }
        Ok(())
    }

    /// The same bytes as another type. Panics unless they are a whole number of its elements, aligned for it.
    #[doc(hidden)]
    #[track_caller]
    pub fn cast<U: Plain>(self) -> ViewMut<'a, U> {
        let span = self.span.cast::<T, U>(self.allocation.address());
        ViewMut::new(self.allocation, span)
    }

    /// The elements, for a CPU algorithm.
    #[doc(hidden)]
    pub fn host_mut(self, _: &Cpu) -> Result<&'a mut [T]> {
        let start = self.allocation.on_cpu()?.wrapping_add(self.span.offset);
        // SAFETY: The span is in bounds and aligned, host memory is initialised, and nothing else uses it during `'a`.
        Ok(unsafe { std::slice::from_raw_parts_mut(start.cast(), self.span.len) })
    }

    /// The elements, for a kernel on `gpu`, which is ordered after every earlier use.
    pub fn write(self, gpu: &Gpu) -> Result<Out<'a, T>> {
        Ok(Out { address: self.allocation.for_writing(gpu)? + self.span.offset as u64, borrow: PhantomData })
    }
}

impl<T: Plain> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ViewMut({} x {} on {})", self.len(), std::any::type_name::<T>(), self.allocation.device())
    }
}
