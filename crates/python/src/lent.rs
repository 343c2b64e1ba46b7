//! Arrays that Python lends by DLPack, on the host or on a GPU.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::{null_mut, with_exposed_provenance_mut};

use dlpark::ffi::{DLDataTypeCode, DLDevice, DLDeviceType};
use dlpark::python::consumer::stream::{self, DlpackStream, StreamArg};
use dlpark::python::{ImportedDlpack, from_dlpack};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use warpline_ann::{AnyMatrix, ElementType};
use warpline_device::{Buffer, DeviceChoice, Matrix, Plain, Resources, View, ViewMut, interop};

use crate::error::{Error, Result};
use crate::matrix::with_element;

/// It must be used by the thread and within the call that made it, for so long its library's stream is sure to live.
#[pyclass(frozen, module = "warpline._native")]
pub struct Lent {
    _tensor: ImportedDlpack,
    address: usize,
    bytes: usize,
    device: DeviceChoice,
    /// On a GPU, the stream whose work so far must come first.
    stream: usize,
    #[pyo3(get)]
    shape: Vec<i64>,
    /// NumPy's name for it.
    #[pyo3(get)]
    dtype: String,
    #[pyo3(get)]
    is_contiguous: bool,
}

/// Notes the lender's stream, or else has the lender make the default stream wait for it.
struct LendersStream(Cell<*mut c_void>);

// SAFETY: A GPU's default stream is always live.
unsafe impl DlpackStream for LendersStream {
    fn as_python_arg(&self, _: Python, device: DLDevice) -> PyResult<StreamArg> {
        let is_gpu = matches!(device_of(device)?, DeviceChoice::Cuda(_));
        Ok(if is_gpu { stream::cuda(null_mut()) } else { stream::none() })
    }

    unsafe fn wait_for_producer(&self, _: DLDevice, producer: *mut c_void) -> PyResult<bool> {
        self.0.set(producer);
        Ok(true)
    }
}

fn device_of(device: DLDevice) -> PyResult<DeviceChoice> {
    match device.device_type {
        DLDeviceType::CPU | DLDeviceType::CUDAHOST => Ok(DeviceChoice::Cpu),
        DLDeviceType::CUDA | DLDeviceType::CUDAMANAGED => Ok(DeviceChoice::Cuda(device.device_id as usize)),
        _ => Err(PyTypeError::new_err("the array is neither on the host nor on a CUDA GPU; copy it to the host")),
    }
}

/// An axis of length 1 may have any stride.
fn is_contiguous(shape: &[i64], strides: &[i64]) -> bool {
    let mut axes = shape.iter().zip(strides).rev().filter(|&(&len, _)| len != 1);
    shape.contains(&0) || axes.try_fold(1, |step, (len, &stride)| (stride == step).then(|| step * len)).is_some()
}

#[pymethods]
impl Lent {
    #[new]
    fn new(array: &Bound<PyAny>) -> Result<Self> {
        let stream = LendersStream(Cell::new(null_mut()));
        let tensor = from_dlpack(array.as_borrowed(), Some(&stream), None)?;
        let described = tensor.validate().map_err(Error::value)?;
        let dtype = described.dtype();
        let dtype = match dtype.code {
            _ if dtype.lanes != 1 => "vectors of numbers".to_owned(),
            DLDataTypeCode::INT => format!("int{}", dtype.bits),
            DLDataTypeCode::UINT => format!("uint{}", dtype.bits),
            DLDataTypeCode::FLOAT => format!("float{}", dtype.bits),
            DLDataTypeCode::BFLOAT => format!("bfloat{}", dtype.bits),
            DLDataTypeCode::COMPLEX => format!("complex{}", dtype.bits),
            DLDataTypeCode::BOOL => "bool".to_owned(),
            _ => format!("numbers of {} bits", dtype.bits),
        };
        Ok(Self {
            address: described.data_ptr().expose_provenance() + described.byte_offset() as usize,
            bytes: described.num_bytes(),
            device: device_of(described.device())?,
            stream: stream.0.get().expose_provenance(),
            shape: described.shape().to_vec(),
            dtype,
            is_contiguous: described.strides().is_none_or(|strides| is_contiguous(described.shape(), strides)),
            _tensor: tensor,
        })
    }

    #[getter]
    fn device(&self) -> String {
        self.device.to_string()
    }
}

impl Lent {
    fn dim(&self) -> usize {
        self.shape.last().map_or(1, |&dim| dim as usize)
    }

    fn element_type(&self) -> Result<ElementType> {
        Ok(match &self.dtype[..] {
            "float32" => ElementType::F32,
            "float16" => ElementType::F16,
            "bfloat16" => ElementType::BF16,
            "uint8" | "bool" => ElementType::U8,
            "int8" => ElementType::I8,
            other => return Err(PyTypeError::new_err(format!("vectors must hold real numbers, not {other}")).into()),
        })
    }
}

/// One call's use of arrays that have all been lent already. Its end waits for the device, since Python may then free them.
pub struct Loan<'a> {
    res: &'a Resources,
    followed: Cell<Option<usize>>,
}

/// Where an array's values lie.
enum Place<T> {
    Host(*mut [T]),
    Gpu { address: u64, len: usize },
}

impl<'a> Loan<'a> {
    pub fn new(res: &'a Resources) -> Self {
        Self { res, followed: Cell::new(None) }
    }

    /// The values of `array`, in rows of `dim`: in place on a GPU, and else a copy. Nothing may keep them beyond the loan.
    pub fn matrix<T: Plain>(&self, array: &'a Lent, dim: usize) -> Result<Matrix<T>> {
        Ok(match self.place(array)? {
            // SAFETY: The array holds these values while it is lent.
            Place::Host(values) => Matrix::from_host(self.res, unsafe { &*values }, dim)?,
            // SAFETY: So it does here, `place` has followed its stream, and the loan's end waits for every use.
            Place::Gpu { address, len } => unsafe { interop::matrix_from_raw(self.res, address, len, dim, ())? },
        })
    }

    /// As `matrix`, in the array's own type and shape.
    pub fn rows(&self, array: &'a Lent) -> Result<AnyMatrix> {
        with_element!(array.element_type()?, T => Ok(self.matrix::<T>(array, array.dim())?.into()))
    }

    /// A copy of the values, which may be kept.
    pub fn copy<T: Plain>(&self, array: &'a Lent) -> Result<Buffer<T>> {
        Ok(self.matrix(array, 1)?.into_buffer(self.res)?)
    }

    pub fn copy_rows(&self, array: &'a Lent) -> Result<AnyMatrix> {
        with_element!(array.element_type()?, T => Ok(Matrix::from_buffer(self.copy::<T>(array)?, array.dim())?.into()))
    }

    /// Has `write` fill `result`, a new array that nothing else uses yet: in place on a GPU, and else through a buffer.
    pub fn fill<T: Plain, R>(&self, result: &'a Lent, write: impl FnOnce(ViewMut<T>) -> Result<R>) -> Result<R> {
        match self.place::<T>(result)? {
            Place::Host(values) => {
                let mut buffer = Buffer::filled(self.res, values.len(), bytemuck::Zeroable::zeroed())?;
                let outcome = write(buffer.view_mut())?;
                self.store(result, buffer.view()).map(|()| outcome)
            }
            // SAFETY: As in `matrix`, and nothing else uses a result.
            Place::Gpu { address, len } => unsafe { interop::with_raw_view_mut(self.res, address, len, write) }?,
        }
    }

    /// Copies `values` into `result`, which is as for `fill`.
    pub fn store<T: Plain>(&self, result: &'a Lent, values: View<T>) -> Result<()> {
        match self.place(result)? {
            // SAFETY: The array holds these values while it is lent, and nothing else uses a result.
            Place::Host(target) => Ok(values.copy_to_host(self.res, unsafe { &mut *target })?),
            Place::Gpu { .. } => self.fill(result, |mut target| Ok(target.copy_from(self.res, values)?)),
        }
    }

    /// Checks the array, and makes later work wait for its library's.
    fn place<T>(&self, array: &Lent) -> Result<Place<T>> {
        let (len, own_device) = (array.bytes / size_of::<T>(), self.res.device().choice());
        if len == 0 {
            return Ok(Place::Host(&mut []));
        }
        if !array.is_contiguous || !array.address.is_multiple_of(size_of::<T>()) {
            return Err(Error::value("the array must be contiguous and aligned; pass a copy of it"));
        }
        if array.device == DeviceChoice::Cpu {
            let start = with_exposed_provenance_mut(array.address);
            return Ok(Place::Host(std::ptr::slice_from_raw_parts_mut(start, len)));
        }
        if array.device != own_device {
            return Err(Error::value(format_args!("the array is on {}; move it to {own_device}", array.device)));
        }
        if self.followed.replace(Some(array.stream)) != Some(array.stream) {
            // SAFETY: It is the default stream, or the calling thread's current one in the array's library.
            unsafe { interop::wait_for_raw(self.res, with_exposed_provenance_mut(array.stream)) }?;
        }
        Ok(Place::Gpu { address: array.address as u64, len })
    }

    /// Waits for the device, and reports a fault that the work met.
    pub fn end(self) -> Result<()> {
        self.followed.take().map_or(Ok(()), |_| Ok(self.res.synchronize()?))
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        // A wait fails only if the GPU is lost, and then nothing uses the arrays.
        let _ = self.followed.get().map(|_| self.res.synchronize());
    }
}
