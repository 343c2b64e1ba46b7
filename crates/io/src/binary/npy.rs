//! NumPy's `.npy`: a header, then the values.

use super::npy_header::Header;
use super::{Array, Layout, Order, Source};
use crate::Result;
use crate::input::Input;

/// What an array of one dimension stands for.
#[derive(Clone, Copy)]
pub(crate) enum Flat {
    Row,
    Column,
}

impl<'a> Array<'a> {
    pub fn npy(input: Input<'a>, flat: Flat) -> Result<Self> {
        Ok(Self::npy_with_header(input, flat)?.0)
    }

    pub fn npy_with_header(input: Input<'a>, flat: Flat) -> Result<(Self, Header)> {
        let mut source = Source::new(input);
        let header = Header::read(&mut source.reader, source.size).map_err(|reason| source.invalid(reason))?;
        let layout = layout(&header, flat).map_err(|reason| source.invalid(reason))?;
        source.require_values(&layout, source.size - header.bytes, "its header is wrong")?;
        Ok((Self { source, layout }, header))
    }
}

fn layout(header: &Header, flat: Flat) -> Result<Layout, String> {
    let (rows, columns) = match (&header.shape[..], flat) {
        (&[rows, columns], _) => (rows, columns),
        (&[len], Flat::Row) => (1, len),
        (&[len], Flat::Column) => (len, 1),
        (sizes, _) => {
            let remedy = "reshape it to one dimension or two";
            return Err(format!("the array has {} dimensions, shape {}; {remedy}", sizes.len(), Header::tuple(sizes)));
        }
    };
    let order = if header.fortran_order && rows > 1 && columns > 1 { Order::Columns } else { Order::Rows };
    Ok(Layout { rows, columns, scalar: header.scalar()?, order, big_endian: header.is_big_endian() })
}
