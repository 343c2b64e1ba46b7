//! Sorts the lists of an arrow-rs array on the device, and hands the array back.
//!
//! `cargo run -p warpline-sort --example sort_lists`

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int32Type};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType, BooleanArray, GenericListArray, ListArray};
use arrow_array::{OffsetSizeTrait, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use warpline_sort::{Bitmap, BitmapBuffer, Buffer, Column, Device, Element, Error, Offsets, Position, Resources};
use warpline_sort::{Result, SortParams, sort_lists};

fn main() -> Result<()> {
    let res = Resources::new(&Device::from_env()?)?;
    let lists = ListArray::from_iter_primitive::<Int32Type, _, _>([
        Some(vec![Some(9), Some(8)]),
        Some(vec![Some(3), None, Some(-1), Some(2)]),
        None,
        Some(vec![]),
        Some(vec![Some(7), Some(5), Some(7)]),
    ]);
    let lists = lists.slice(1, 4);
    let sorted = sorted(&res, &lists, &SortParams::new().nulls_first())?;
    let show = |list: Option<ArrayRef>| list.map(|list| Vec::from_iter(list.as_primitive::<Int32Type>()));
    for (before, after) in lists.iter().zip(sorted.iter()) {
        println!("{:?} -> {:?}", show(before), show(after));
    }
    Ok(())
}

/// Only the items change, so the new array shares the old one's offsets and its null lists.
pub fn sorted<O: OffsetSizeTrait + Position>(
    res: &Resources,
    lists: &GenericListArray<O>,
    params: &SortParams,
) -> Result<GenericListArray<O>> {
    let (field, host_offsets, items, null_lists) = lists.clone().into_parts();
    let offsets = Buffer::from_host(res, &host_offsets)?;
    let offsets = Offsets::new(res, offsets.view())?;
    let items = match items.data_type() {
        DataType::Int32 => sorted_numbers::<Int32Type>(res, items.as_primitive(), offsets, params)?,
        DataType::Float32 => sorted_numbers::<Float32Type>(res, items.as_primitive(), offsets, params)?,
        DataType::Boolean => sorted_booleans(res, items.as_boolean(), offsets, params)?,
        other => return Err(Error::invalid("the list", format!("holds {other}, which this example leaves out"))),
    };
    Ok(GenericListArray::new(field, host_offsets, items, null_lists))
}

fn sorted_numbers<T: ArrowPrimitiveType<Native: Element>>(
    res: &Resources,
    items: &PrimitiveArray<T>,
    offsets: Offsets<'_>,
    params: &SortParams,
) -> Result<ArrayRef> {
    let (values, validity) = (Buffer::from_host(res, items.values())?, DeviceBits::validity(res, items)?);
    let items = Column::new(values.view(), validity.as_ref().map(DeviceBits::view).transpose()?)?;
    let (values, validity) = sort_lists(res, items, offsets, params)?.into_parts();
    Ok(Arc::new(PrimitiveArray::<T>::new(values.to_vec(res)?.into(), download_nulls(res, validity)?)))
}

fn sorted_booleans(
    res: &Resources,
    items: &BooleanArray,
    offsets: Offsets<'_>,
    params: &SortParams,
) -> Result<ArrayRef> {
    let (values, validity) = (DeviceBits::upload(res, items.values())?, DeviceBits::validity(res, items)?);
    let items = (values.view()?, validity.as_ref().map(DeviceBits::view).transpose()?);
    let (values, validity) = sort_lists(res, items, offsets, params)?;
    Ok(Arc::new(BooleanArray::new(download(res, &values)?, download_nulls(res, validity)?)))
}

/// Arrow's bytes as they are, whichever bit they start at.
struct DeviceBits {
    bytes: Buffer<u8>,
    offset: usize,
    len: usize,
}

impl DeviceBits {
    fn upload(res: &Resources, bits: &BooleanBuffer) -> Result<Self> {
        Ok(Self { bytes: Buffer::from_host(res, bits.values())?, offset: bits.offset(), len: bits.len() })
    }

    fn validity(res: &Resources, array: &dyn Array) -> Result<Option<Self>> {
        array.nulls().map(|nulls| Self::upload(res, nulls.inner())).transpose()
    }

    fn view(&self) -> Result<Bitmap<'_>> {
        Bitmap::new(self.bytes.view(), self.offset, self.len)
    }
}

fn download(res: &Resources, bits: &BitmapBuffer) -> Result<BooleanBuffer> {
    Ok(BooleanBuffer::new(bits.bytes().to_vec(res)?.into(), 0, bits.view().len()))
}

fn download_nulls(res: &Resources, validity: Option<BitmapBuffer>) -> Result<Option<NullBuffer>> {
    validity.map(|bits| Ok(download(res, &bits)?.into())).transpose()
}
