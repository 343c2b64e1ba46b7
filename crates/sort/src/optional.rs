//! Memory that a launch may do without, and then sees as a null pointer.

use warpline_device::{Gpu, In, Out};

use crate::{Buffer, Plain, Resources, Result, Scratch, View, ViewMut};

/// Allocates nothing for a length of 0.
pub(crate) fn scratch<T: Plain>(res: &Resources, len: usize) -> Result<Option<Buffer<T>>> {
    (len > 0).then(|| Buffer::scratch(res, len)).transpose()
}

pub(crate) fn read<'a, T: Plain>(view: Option<View<'a, T>>, gpu: &Gpu) -> Result<In<'a, T>> {
    view.map_or(Ok(In::null()), |view| view.read(gpu))
}

pub(crate) fn write<'a, T: Plain>(view: Option<ViewMut<'a, T>>, gpu: &Gpu) -> Result<Out<'a, T>> {
    view.map_or(Ok(Out::null()), |view| view.write(gpu))
}
