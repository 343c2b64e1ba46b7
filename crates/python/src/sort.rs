//! Sorts and top-k. Keys come and go as bytes, with NumPy's name for their type.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use warpline_ann::{bf16, f16};
use warpline_sort::{
    Buffer, Offsets, SortParams, TopKParams, segmented_sort_keys, segmented_sort_order_into, sort_keys, sort_order_into,
};

use crate::call::{Device, call};
use crate::error::Result;
use crate::matrix::cast;

type Bytes<'py> = Bound<'py, PyArray1<u8>>;

/// Evaluates `$body` with `$K` as the type that NumPy calls `$name`.
macro_rules! with_key {
    ($name:expr, $K:ident => $body:expr) => {
        with_key!(@ $name, $K, $body, "uint8" u8, "uint16" u16, "uint32" u32, "uint64" u64, "int8" i8, "int16" i16,
            "int32" i32, "int64" i64, "float16" f16, "bfloat16" bf16, "float32" f32, "float64" f64, "bool" u8)
    };
    (@ $name:expr, $K:ident, $body:expr, $($dtype:literal $type:ty),*) => {
        match $name {
            $($dtype => {
                type $K = $type;
                $body
            })*
            other => Err(PyTypeError::new_err(format!("keys must be booleans, integers or floats, not {other}")).into()),
        }
    };
}

/// The sorted keys or, for an `order`, their positions as i64.
#[pyfunction]
pub fn sort<'py>(
    device: &Device,
    keys: PyReadonlyArray1<'py, u8>,
    dtype: &str,
    offsets: Option<PyReadonlyArray1<i64>>,
    descending: bool,
    order: bool,
) -> Result<Bytes<'py>> {
    let (py, params) = (keys.py(), if descending { SortParams::new().descending() } else { SortParams::new() });
    let offsets = offsets.as_ref().map(|offsets| offsets.as_slice()).transpose()?;
    let bytes = with_key!(dtype, K => {
        let keys: &[K] = cast(&keys)?;
        call(py, &device.0, |res| {
            let mut keys = Buffer::from_host(res, keys)?;
            let offsets = offsets.map(|offsets| Buffer::from_host(res, offsets)).transpose()?;
            let offsets = offsets.as_ref().map(|offsets| Offsets::new(res, offsets.view())).transpose()?;
            if order {
                let mut order = Buffer::filled(res, keys.len(), 0i64)?;
                match offsets {
                    Some(offsets) => segmented_sort_order_into(res, &keys, offsets, order.view_mut(), &params),
                    None => sort_order_into(res, &keys, order.view_mut(), &params),
                }?;
                return Ok(order.view().cast().to_vec(res)?);
            }
            match offsets {
                Some(offsets) => segmented_sort_keys(res, keys.view_mut(), offsets, &params),
                None => sort_keys(res, keys.view_mut(), &params),
            }?;
            Ok(keys.view().cast().to_vec(res)?)
        })
    })?;
    Ok(bytes.into_pyarray(py))
}

/// The keys and the positions of the first k of each row.
#[pyfunction]
pub fn top_k<'py>(
    device: &Device,
    keys: PyReadonlyArray1<'py, u8>,
    dtype: &str,
    row_len: usize,
    k: usize,
    largest: bool,
) -> Result<(Bytes<'py>, Bound<'py, PyArray1<u32>>)> {
    let (py, params) = (keys.py(), if largest { TopKParams::largest(k) } else { TopKParams::smallest(k) });
    let (bytes, positions) = with_key!(dtype, K => {
        let keys: &[K] = cast(&keys)?;
        call(py, &device.0, |res| {
            let top = warpline_sort::top_k(res, &Buffer::from_host(res, keys)?, row_len, &params)?;
            Ok((top.keys().cast().to_vec(res)?, top.positions().expect("they are kept by default").to_vec(res)?))
        })
    })?;
    Ok((bytes.into_pyarray(py), positions.into_pyarray(py)))
}
