//! Changing a buffer's length and capacity. A call that fails leaves the elements as they were.

use super::{Span, ViewMut};
use crate::{Buffer, Error, Plain, Resources, Result, View};

impl<T: Plain> Buffer<T> {
    /// Keeps at most the first `len` elements. The capacity stays.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Makes room for `additional` more elements. If it must grow, the capacity doubles where memory allows.
    ///
    /// ```
    /// # use warpline_device::{Buffer, Device, Resources};
    /// # let res = Resources::new(&Device::auto()?)?;
    /// let mut numbers = Buffer::from_host(&res, &[1u8, 2])?;
    /// numbers.reserve(&res, 100)?;
    /// numbers.extend_from(&res, Buffer::filled(&res, 1, 3)?.view())?;
    /// assert!(numbers.capacity() >= 102);
    /// numbers.shrink_to_fit(&res)?;
    /// assert_eq!((numbers.to_vec(&res)?, numbers.capacity()), (vec![1, 2, 3], 3));
    /// # Ok::<(), warpline_device::Error>(())
    /// ```
    #[track_caller]
    pub fn reserve(&mut self, res: &Resources, additional: usize) -> Result<()> {
        self.allocation.check_device(res.device().choice())?;
        let needed = self.len.checked_add(additional).ok_or_else(|| {
            Error::invalid("length", format!("{} + {additional} is more than memory can address", self.len))
        })?;
        if needed <= self.capacity() {
            return Ok(());
        }
        let doubled = self.capacity().saturating_mul(2);
        if doubled > needed {
            match self.reallocate(res, doubled) {
                Err(Error::OutOfMemory { .. }) => {}
                outcome => return outcome,
            }
        }
        self.reallocate(res, needed)
    }

    /// Moves the elements to memory with no spare capacity, if there is any now.
    #[track_caller]
    pub fn shrink_to_fit(&mut self, res: &Resources) -> Result<()> {
        if self.capacity() == self.len { Ok(()) } else { self.reallocate(res, self.len) }
    }

    /// Sets the length, and any new elements to `value`.
    ///
    /// ```
    /// # use warpline_device::{Buffer, Device, Error, Resources};
    /// let res = Resources::new(&Device::auto()?)?;
    /// let mut numbers = Buffer::from_host(&res, &[1u8, 2])?;
    /// numbers.resize(&res, 4, 0)?;
    /// numbers.extend_from_host(&res, &[9])?;
    /// assert_eq!(numbers.to_vec(&res)?, [1, 2, 0, 0, 9]);
    /// # Ok::<(), Error>(())
    /// ```
    #[track_caller]
    pub fn resize(&mut self, res: &Resources, len: usize, value: T) -> Result<()> {
        self.append(res, len.saturating_sub(self.len), |tail| tail.fill(res, value))?;
        self.truncate(len);
        Ok(())
    }

    /// Appends `values`. The slice is finished with when this returns.
    #[track_caller]
    pub fn extend_from_host(&mut self, res: &Resources, values: &[T]) -> Result<()> {
        self.append(res, values.len(), |tail| tail.copy_from_host(res, values))
    }

    /// Appends the elements of `source`, which is on the same device.
    #[track_caller]
    pub fn extend_from(&mut self, res: &Resources, source: View<'_, T>) -> Result<()> {
        self.append(res, source.len(), |tail| tail.copy_from(res, source))
    }

    #[track_caller]
    fn append(&mut self, res: &Resources, len: usize, write: impl FnOnce(&mut ViewMut<T>) -> Result<()>) -> Result<()> {
        self.reserve(res, len)?;
        write(&mut ViewMut::new(&mut self.allocation, Span { offset: self.len * size_of::<T>(), len }))?;
        self.len += len;
        Ok(())
    }

    #[track_caller]
    fn reallocate(&mut self, res: &Resources, capacity: usize) -> Result<()> {
        let mut moved = Self { len: self.len, ..Self::with_capacity(res, capacity)? };
        moved.view_mut().copy_from(res, self.view())?;
        *self = moved;
        Ok(())
    }
}
