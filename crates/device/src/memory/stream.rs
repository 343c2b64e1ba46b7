//! A stream, as a memory resource sees it.

use std::mem::MaybeUninit;
use std::ptr::{self, with_exposed_provenance_mut};
use std::{ffi::c_void, fmt};

use crate::cuda::GpuStream;
use crate::{DeviceChoice, Error, Result};

/// An order of work on one device.
///
/// It stays valid for the life of the process, and keeps its order even when the driver's stream behind it is a borrowed
/// one that has since been destroyed. The CPU has a single stream, on which work is finished as soon as it is queued.
#[derive(Clone, Copy)]
pub struct Stream(pub(crate) Option<&'static GpuStream>);

impl Stream {
    pub(crate) const CPU: Self = Self(None);

    /// A small number that no other stream has, fit to index a table.
    #[inline]
    pub fn index(self) -> usize {
        self.0.map_or(0, |stream| stream.index)
    }

    /// The device that it runs on.
    pub fn device(self) -> DeviceChoice {
        self.0.map_or(DeviceChoice::Cpu, |stream| stream.context.choice())
    }

    /// Waits for the work queued so far.
    pub fn synchronize(self) -> Result<()> {
        self.0.map_or(Ok(()), GpuStream::synchronize)
    }

    /// Whether the work queued so far has finished.
    pub fn is_idle(self) -> Result<bool> {
        self.0.map_or(Ok(true), GpuStream::has_finished)
    }

    /// Makes later work on this stream wait for the work queued on `other` so far.
    pub fn follow(self, other: Self) -> Result<()> {
        match (self.0, other.0) {
            (Some(stream), Some(other)) => stream.wait_for(other),
            _ => other.synchronize(),
        }
    }

    /// Calls `work` with the driver's `CUstream`, and with its context current. Fails on the CPU.
    ///
    /// The handle is good only during the call, and `work` must not call back into this crate.
    pub fn with_raw<R>(self, work: impl FnOnce(*mut c_void) -> R) -> Result<R> {
        self.on_gpu("a driver's stream")?.with_raw(|raw| work(raw.cast()))
    }

    /// The GPU's side of this stream, or an error that says that `what` needs one.
    pub(crate) fn on_gpu(self, what: &str) -> Result<&'static GpuStream> {
        self.0.ok_or_else(|| Error::invalid("device", format!("is the CPU, but {what} needs a GPU")))
    }

    /// # Safety
    /// `to` must start `bytes` that this stream may write.
    pub(super) unsafe fn fill(self, to: u64, byte: u8, bytes: usize) -> Result<()> {
        // SAFETY: The caller vouches for the range.
        unsafe {
            match self.0 {
                Some(stream) => stream.fill(to, &[byte], bytes)?,
                None => ptr::write_bytes(with_exposed_provenance_mut::<u8>(to as usize), byte, bytes),
            }
        }
        Ok(())
    }

    /// # Safety
    /// `from` must start `N` written bytes that this stream may read.
    pub(super) unsafe fn read<const N: usize>(self, from: u64) -> Result<[u8; N]> {
        let mut bytes = [MaybeUninit::uninit(); N];
        // SAFETY: The caller vouches for the range, and a download that succeeds has written every byte.
        unsafe {
            let Some(stream) = self.0 else { return Ok(ptr::read(with_exposed_provenance_mut(from as usize))) };
            stream.download(&mut bytes, from)?;
            Ok(bytes.map(|byte| byte.assume_init()))
        }
    }
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        self.0.map(ptr::from_ref) == other.0.map(ptr::from_ref)
    }
}

impl Eq for Stream {}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Stream({} on {})", self.index(), self.device())
    }
}
