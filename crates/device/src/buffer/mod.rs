//! Typed memory on a device, and views of it.

mod allocation;
mod resize;
mod scratch;
mod span;
mod view;
mod view_mut;
mod zero_copy;

use std::{fmt, marker::PhantomData, ops::RangeBounds};

pub(crate) use allocation::{Allocation, MemoryHandle};
pub(crate) use span::Span;
pub use view::View;
pub use view_mut::ViewMut;
pub use zero_copy::MOST_ZERO_COPY_BYTES;
pub(crate) use zero_copy::SpareBlocks;

use crate::{Cpu, Error, Gpu, In, Out, Resources, Result};

/// A type that can be copied to a device as bytes. Derive [`bytemuck::Pod`] to make one.
pub trait Plain: bytemuck::Pod + Send + Sync {}

impl<T: bytemuck::Pod + Send + Sync> Plain for T {}

/// An array on a device. Like a `Vec`, it has a capacity and a length, and only the length can be read.
///
/// Any [`Resources`] of the same device may use it. Reads, writes and the final free take effect in the order in which
/// the program makes them, whichever streams they are on.
///
/// A view cannot outlive its buffer:
///
/// ```compile_fail,E0505
/// # use warpline_device::{Buffer, Device, Error, Resources};
/// # let res = Resources::new(&Device::cpu())?;
/// let buffer = Buffer::filled(&res, 4, 0u8)?;
/// let view = buffer.view();
/// drop(buffer);
/// view.to_vec(&res)?;
/// # Ok::<(), Error>(())
/// ```
///
/// A buffer cannot be written while it is being read, whether by a view:
///
/// ```compile_fail,E0502
/// # use warpline_device::{Buffer, Device, Error, Resources};
/// # let res = Resources::new(&Device::cpu())?;
/// let mut buffer = Buffer::filled(&res, 4, 0u8)?;
/// let view = buffer.view();
/// buffer.view_mut().fill(&res, 1)?;
/// view.to_vec(&res)?;
/// # Ok::<(), Error>(())
/// ```
///
/// or by a kernel's parameter:
///
/// ```compile_fail,E0502
/// # use warpline_device::{Buffer, Device, Error, Resources};
/// # let res = Resources::new(&Device::cpu())?;
/// let mut buffer = Buffer::filled(&res, 4, 0u8)?;
/// let pointers = (buffer.read(res.gpu()?)?, buffer.write(res.gpu()?)?);
/// # Ok::<(), Error>(())
/// ```
///
/// The same steps in a sound order compile:
///
/// ```
/// # use warpline_device::{Buffer, Device, Error, Resources};
/// # let res = Resources::new(&Device::cpu())?;
/// let mut buffer = Buffer::filled(&res, 4, 0u8)?;
/// buffer.view_mut().fill(&res, 1)?;
/// let view = buffer.view();
/// assert_eq!(view.to_vec(&res)?, [1; 4]);
/// drop(buffer);
/// # Ok::<(), Error>(())
/// ```
pub struct Buffer<T: Plain> {
    allocation: Allocation,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Plain> Buffer<T> {
    /// An empty buffer with room for `capacity` elements.
    #[inline]
    #[track_caller]
    pub fn with_capacity(res: &Resources, capacity: usize) -> Result<Self> {
        Ok(Self::from_allocation(Allocation::new(res, Self::bytes_of(capacity)?)?, 0))
    }

    /// Copies `values` to the device. The slice is finished with when this returns.
    #[track_caller]
    pub fn from_host(res: &Resources, values: &[T]) -> Result<Self> {
        // SAFETY: The copy writes every element, or the buffer is dropped.
        let mut buffer = unsafe { Self::unwritten(res, values.len()) }?;
        buffer.view_mut().copy_from_host(res, values)?;
        Ok(buffer)
    }

    /// A buffer of `len` copies of `value`.
    #[track_caller]
    pub fn filled(res: &Resources, len: usize, value: T) -> Result<Self> {
        // SAFETY: Every element is zero already or is filled, or the buffer is dropped.
        let mut buffer = unsafe { Self::unwritten(res, len) }?;
        let already_filled =
            buffer.allocation.came_zeroed() && bytemuck::bytes_of(&value).iter().all(|&byte| byte == 0);
        if !already_filled {
            buffer.view_mut().fill(res, value)?;
        }
        Ok(buffer)
    }

    /// A buffer of `len` elements that hold anything. Only the CPU's default memory comes zeroed.
    ///
    /// # Safety
    /// As for [`set_len`](Self::set_len).
    #[doc(hidden)]
    #[track_caller]
    pub unsafe fn unwritten(res: &Resources, len: usize) -> Result<Self> {
        Ok(Self { len, ..Self::with_capacity(res, len)? })
    }

    /// `allocation` must hold `len` elements, and be aligned for them.
    pub(crate) fn from_allocation(allocation: Allocation, len: usize) -> Self {
        span::check_element::<T>();
        Self { allocation, len, element: PhantomData }
    }

    pub(crate) fn bytes_of(len: usize) -> Result<usize> {
        let size = size_of::<T>();
        len.checked_mul(size).ok_or_else(|| {
            Error::invalid("length", format!("{len}, at {size} bytes each, is more than memory can address"))
        })
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of elements that there is room for.
    pub fn capacity(&self) -> usize {
        self.allocation.bytes() / size_of::<T>()
    }

    /// Sets the length.
    ///
    /// # Safety
    /// The first `len` elements must be written before anything reads them.
    ///
    /// # Panics
    /// If `len` is more than the capacity.
    #[track_caller]
    pub unsafe fn set_len(&mut self, len: usize) {
        assert!(len <= self.capacity(), "length {len} is more than the capacity, {}", self.capacity());
        self.len = len;
    }

    /// Copies the elements to the host. Waits for the device.
    pub fn to_vec(&self, res: &Resources) -> Result<Vec<T>> {
        self.view().to_vec(res)
    }

    /// All the elements, to read.
    pub fn view(&self) -> View<'_, T> {
        View::new(&self.allocation, self.span())
    }

    /// All the elements, to write.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        let span = self.span();
        ViewMut::new(&mut self.allocation, span)
    }

    /// Some of the elements, to read. Panics if `range` is out of bounds.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> View<'_, T> {
        self.view().slice(range)
    }

    /// Some of the elements, to write. Panics if `range` is out of bounds.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> ViewMut<'_, T> {
        let span = self.span().slice::<T>(range);
        ViewMut::new(&mut self.allocation, span)
    }

    /// The same bytes as another type. Panics unless they are a whole number of its elements.
    #[doc(hidden)]
    #[track_caller]
    pub fn into_cast<U: Plain>(self) -> Buffer<U> {
        Buffer {
            len: self.span().cast::<T, U>(self.allocation.address()).len,
            allocation: self.allocation,
            element: PhantomData,
        }
    }

    #[doc(hidden)]
    pub fn host(&self, cpu: &Cpu) -> Result<&[T]> {
        self.view().host(cpu)
    }

    #[doc(hidden)]
    pub fn host_mut(&mut self, cpu: &Cpu) -> Result<&mut [T]> {
        self.view_mut().host_mut(cpu)
    }

    /// The elements, for a kernel on `gpu` to read. See [`View::read`].
    pub fn read(&self, gpu: &Gpu) -> Result<In<'_, T>> {
        self.view().read(gpu)
    }

    /// The elements, for a kernel on `gpu` to write. See [`ViewMut::write`].
    pub fn write(&mut self, gpu: &Gpu) -> Result<Out<'_, T>> {
        self.view_mut().write(gpu)
    }

    fn span(&self) -> Span {
        Span { offset: 0, len: self.len }
    }
}

impl<T: Plain> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({} x {} on {})", self.len, std::any::type_name::<T>(), self.allocation.device())
    }
}
