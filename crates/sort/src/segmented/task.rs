//! A segmented sort with its types erased, so that the back ends are compiled once.

use warpline_device::Backend;

use super::{cpu, cuda};
use crate::{Bitmap, ElementType, Error, Offsets, Plain, Resources, Result, SortParams, View, ViewMut};

/// All of its columns have the same number of rows.
pub(crate) struct Task<'a> {
    pub key_type: ElementType,
    pub offsets: Offsets<'a>,
    pub params: SortParams,
    /// `None` sorts the outputs in place.
    pub keys: Option<View<'a, u8>>,
    pub validity: Option<Bitmap<'a>>,
    /// Where there are `keys` and `values_out` but none of these, a row's value is its number.
    pub values: Option<View<'a, u8>>,
    /// `None` where only the order is wanted.
    pub keys_out: Option<ViewMut<'a, u8>>,
    pub values_out: Option<ViewMut<'a, u8>>,
    /// 0 where there are no values.
    pub value_bytes: usize,
}

impl<'a> Task<'a> {
    pub fn new(key_type: ElementType, offsets: Offsets<'a>, params: &SortParams) -> Self {
        let (keys, validity, values, keys_out, values_out) = (None, None, None, None, None);
        Self { key_type, offsets, params: *params, keys, validity, values, keys_out, values_out, value_bytes: 0 }
    }

    pub fn with_values_out<V: Plain>(self, values_out: ViewMut<'a, V>) -> Self {
        Self { values_out: Some(values_out.cast()), value_bytes: size_of::<V>(), ..self }
    }

    pub fn len(&self) -> usize {
        let keys = self.keys.or(self.keys_out.as_ref().map(ViewMut::view));
        keys.map_or(0, |keys| keys.len() / self.key_type.width())
    }

    pub fn run(self, res: &Resources) -> Result<()> {
        let _span =
            tracing::debug_span!("segmented_sort", len = self.len(), segments = self.offsets.segments()).entered();
        if self.params.key_bits.is_some() {
            return Err(Error::invalid("key_bits", "is set, but a segmented sort compares whole keys"));
        }
        self.offsets.check_fit(res, self.len())?;
        match res.backend() {
            Backend::Cpu(cpu) => cpu::sort(res, cpu, self),
            Backend::Cuda(gpu) => cuda::sort(res, gpu, self),
        }
    }
}
