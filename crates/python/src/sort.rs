//! Sorts and top-k, from one lent array into others.

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use warpline_ann::{bf16, f16};
use warpline_sort::{
    Buffer, Offsets, SortParams, TopKParams, segmented_sort_keys, segmented_sort_order_into, sort_keys, sort_order_into,
};

use crate::call::{Device, call};
use crate::error::Result;
use crate::lent::{Lent, Loan};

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

/// Fills `result` with the sorted keys or, for an `order`, with their positions as i64.
#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn sort(
    py: Python,
    device: &Device,
    keys: &Lent,
    dtype: &str,
    offsets: Option<PyReadonlyArray1<i64>>,
    descending: bool,
    order: bool,
    result: &Lent,
) -> Result<()> {
    let params = if descending { SortParams::new().descending() } else { SortParams::new() };
    let offsets = offsets.as_ref().map(|offsets| offsets.as_slice()).transpose()?;
    with_key!(dtype, K => call(py, &device.0, |res| {
        let (loan, offsets) = (Loan::new(res), offsets.map(|offsets| Buffer::from_host(res, offsets)).transpose()?);
        let offsets = offsets.as_ref().map(|offsets| Offsets::new(res, offsets.view())).transpose()?;
        if order {
            let keys = loan.matrix::<K>(keys, 1)?;
            loan.fill::<i64, _>(result, |order| Ok(match offsets {
                Some(offsets) => segmented_sort_order_into(res, keys.view(), offsets, order, &params),
                None => sort_order_into(res, keys.view(), order, &params),
            }?))?;
        } else {
            let mut keys = loan.copy::<K>(keys)?;
            match offsets {
                Some(offsets) => segmented_sort_keys(res, keys.view_mut(), offsets, &params),
                None => sort_keys(res, keys.view_mut(), &params),
            }?;
            loan.store(result, keys.view())?;
        }
        loan.end()
    }))
}

/// Fills `results` with the first k keys of each row, and with their positions as u32.
#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn top_k(
    py: Python,
    device: &Device,
    keys: &Lent,
    dtype: &str,
    row_len: usize,
    k: usize,
    largest: bool,
    results: [Py<Lent>; 2],
) -> Result<()> {
    let params = if largest { TopKParams::largest(k) } else { TopKParams::smallest(k) };
    with_key!(dtype, K => call(py, &device.0, |res| {
        let loan = Loan::new(res);
        let top = warpline_sort::top_k(res, loan.matrix::<K>(keys, 1)?.view(), row_len, &params)?;
        loan.store(results[0].get(), top.keys())?;
        loan.store(results[1].get(), top.positions().expect("they are kept by default"))?;
        loan.end()
    }))
}
