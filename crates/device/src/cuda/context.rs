//! All that a process keeps for one GPU.

use std::sync::{Arc, Mutex, OnceLock};

use cudarc::driver::sys::{self, CUresult};

use super::Stream;
use super::driver::{Handle, Properties, check};
use super::memory::DriverMemory;
use super::module::Functions;
use crate::kernel::{DiskCache, Nvrtc};
use crate::memory::{MemoryResource, Pool};
use crate::{DeviceChoice, Error, Result, lock};

/// A GPU's primary context, with its pool and kernels. It lasts as long as the process, since making one takes a good
/// part of a second.
pub(crate) struct Context {
    raw: Handle<sys::CUcontext>,
    fault: OnceLock<Error>,
    pub properties: Properties,
    /// The compiler, or why only cached kernels can run.
    pub compiler: Result<Nvrtc>,
    pub memory: Arc<dyn MemoryResource<Arc<Stream>>>,
    pub(super) functions: Functions,
    /// Streams that no `Resources` holds now.
    pub(super) spare_streams: Mutex<Vec<Arc<Stream>>>,
}

impl Context {
    pub fn open(ordinal: usize) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&'static Context>> = Mutex::new(Vec::new());
        let mut open = lock(&OPEN);
        if let Some(context) = open.iter().find(|context| context.properties.ordinal == ordinal) {
            return context.healthy().map(|()| *context);
        }
        let context = Box::leak(Box::new(Self::new(ordinal)?));
        open.push(context);
        Ok(context)
    }

    fn new(ordinal: usize) -> Result<Self> {
        let properties = Properties::query(ordinal)?;
        let compiler = Nvrtc::load().and_then(|nvrtc| nvrtc.suit(properties.driver, properties.arch()));
        if let Err(error) = &compiler
            && !DiskCache::from_env().is_some_and(DiskCache::is_prefilled)
        {
            return Err(error.clone());
        }
        let mut raw = std::ptr::null_mut();
        // SAFETY: The device came from the driver, and the call writes one handle through a valid pointer.
        check("cuDevicePrimaryCtxRetain", unsafe { sys::cuDevicePrimaryCtxRetain(&mut raw, properties.device) })?;
        let pooled = std::env::var_os("WARPLINE_POOL").is_none_or(|value| value != "off");
        Ok(Self {
            raw: Handle(raw),
            fault: OnceLock::new(),
            properties,
            compiler,
            memory: if pooled { Arc::new(Pool::new()) } else { Arc::new(DriverMemory) },
            functions: Functions::default(),
            spare_streams: Mutex::default(),
        })
    }

    pub fn choice(&self) -> DeviceChoice {
        DeviceChoice::Cuda(self.properties.ordinal)
    }

    /// Fails with the first fatal fault, if there has been one.
    pub fn healthy(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |fault| Err(fault.clone()))
    }

    /// Refuses all further work on this GPU, and returns the first fault.
    pub(super) fn fail(&self, error: Error) -> Error {
        let fault = match error {
            Error::Driver { call, message } => Error::Fault { call, message },
            other => other,
        };
        self.fault.get_or_init(|| fault).clone()
    }

    /// Makes one driver call, with this context current on the calling thread.
    pub(super) fn call(&self, name: &'static str, call: impl FnOnce() -> CUresult) -> Result<()> {
        self.healthy()?;
        self.bind().and_then(|()| check(name, call())).map_err(|error| match error {
            Error::Fault { .. } => self.fail(error),
            other => self.fault.get().cloned().unwrap_or(other),
        })
    }

    /// As [`call`](Self::call), but the status `no` is an answer and gives `false`.
    pub(super) fn ask(&self, name: &'static str, no: CUresult, call: impl FnOnce() -> CUresult) -> Result<bool> {
        let mut yes = true;
        self.call(name, || {
            let status = call();
            yes = status != no;
            if yes { status } else { CUresult::CUDA_SUCCESS }
        })?;
        Ok(yes)
    }

    /// Asks the driver each time, because other libraries on this thread may have changed the current context.
    fn bind(&self) -> Result<()> {
        let mut current = std::ptr::null_mut();
        // SAFETY: The call writes one handle through a valid pointer.
        check("cuCtxGetCurrent", unsafe { sys::cuCtxGetCurrent(&mut current) })?;
        if current == self.raw.0 {
            return Ok(());
        }
        // SAFETY: The context was retained and is never released.
        check("cuCtxSetCurrent", unsafe { sys::cuCtxSetCurrent(self.raw.0) })
    }
}
