//! Columns whose type is known only at run time.

use super::{Bitmap, BitmapBuffer, Column, ColumnBuffer, Element, ElementType};
use crate::{Buffer, Error, Result, View};

/// A [`Column`] of any [`Element`] type, for a list of columns that is made at run time.
#[derive(Clone, Copy, Debug)]
pub struct AnyColumn<'a> {
    /// Aligned for the type.
    pub(crate) bytes: View<'a, u8>,
    pub(crate) element_type: ElementType,
    pub(crate) validity: Option<Bitmap<'a>>,
}

impl<'a> AnyColumn<'a> {
    /// The type of its values.
    pub fn element_type(&self) -> ElementType {
        self.element_type
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.element_type.width()
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Which rows are not null.
    pub fn validity(self) -> Option<Bitmap<'a>> {
        self.validity
    }

    /// The same column with its type, or an error if it has another.
    pub fn typed<T: Element>(self) -> Result<Column<'a, T>> {
        check_type::<T>(self.element_type)?;
        Ok(Column { values: self.bytes.cast(), validity: self.validity })
    }
}

impl<'a, T: Element> From<Column<'a, T>> for AnyColumn<'a> {
    fn from(column: Column<'a, T>) -> Self {
        Self { bytes: column.values.cast(), element_type: T::TYPE, validity: column.validity }
    }
}

impl<'a, T: Element> From<View<'a, T>> for AnyColumn<'a> {
    fn from(values: View<'a, T>) -> Self {
        Column::from(values).into()
    }
}

impl<'a, T: Element> From<&'a Buffer<T>> for AnyColumn<'a> {
    fn from(values: &'a Buffer<T>) -> Self {
        values.view().into()
    }
}

impl<'a, T: Element> From<&'a ColumnBuffer<T>> for AnyColumn<'a> {
    fn from(column: &'a ColumnBuffer<T>) -> Self {
        column.view().into()
    }
}

impl<'a> From<&'a AnyColumnBuffer> for AnyColumn<'a> {
    fn from(column: &'a AnyColumnBuffer) -> Self {
        column.view()
    }
}

/// An [`AnyColumn`] that owns its memory.
///
/// ```
/// # use warpline_sort::{AnyColumnBuffer, Buffer, Device, ElementType, Resources};
/// # let res = Resources::new(&Device::from_env()?)?;
/// let column = AnyColumnBuffer::from(Buffer::from_host(&res, &[7u16])?);
/// assert_eq!(column.view().element_type(), ElementType::U16);
/// assert_eq!(column.into_typed::<u16>()?.view().to_vec(&res)?, [Some(7)]);
/// # Ok::<(), warpline_sort::Error>(())
/// ```
#[derive(Debug)]
pub struct AnyColumnBuffer {
    /// Aligned for the type.
    pub(crate) bytes: Buffer<u8>,
    pub(crate) element_type: ElementType,
    pub(crate) validity: Option<BitmapBuffer>,
}

impl AnyColumnBuffer {
    /// All of the rows.
    pub fn view(&self) -> AnyColumn<'_> {
        let validity = self.validity.as_ref().map(BitmapBuffer::view);
        AnyColumn { bytes: self.bytes.view(), element_type: self.element_type, validity }
    }

    /// The same column with its type. If it has another, this fails and drops it, so ask its [`view`](Self::view) first.
    pub fn into_typed<T: Element>(self) -> Result<ColumnBuffer<T>> {
        check_type::<T>(self.element_type)?;
        Ok(ColumnBuffer { values: self.bytes.into_cast(), validity: self.validity })
    }
}

impl<T: Element> From<ColumnBuffer<T>> for AnyColumnBuffer {
    fn from(column: ColumnBuffer<T>) -> Self {
        Self { bytes: column.values.into_cast(), element_type: T::TYPE, validity: column.validity }
    }
}

impl<T: Element> From<Buffer<T>> for AnyColumnBuffer {
    fn from(values: Buffer<T>) -> Self {
        ColumnBuffer::from(values).into()
    }
}

fn check_type<T: Element>(found: ElementType) -> Result<()> {
    if found == T::TYPE { Ok(()) } else { Err(Error::invalid("the column", format!("holds {found}, not {}", T::TYPE))) }
}
