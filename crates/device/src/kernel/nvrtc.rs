//! NVRTC, NVIDIA's run-time compiler. Every call to it is in this file.

use std::ffi::{CString, c_char};
use std::sync::OnceLock;

use cudarc::nvrtc::sys::{self, nvrtcProgram, nvrtcResult};

use super::Program;
use crate::{Error, Result, Version};

/// Proof that a supported NVRTC is loaded. cudarc panics if any of its functions is called without one.
#[derive(Clone, Copy, Debug)]
pub struct Nvrtc {
    version: Version,
}

/// One compiled variant.
#[derive(Debug)]
pub struct Compiled {
    /// The machine code.
    pub cubin: Vec<u8>,
    /// The warnings, and if asked for, the registers, spills and shared memory.
    pub log: String,
}

impl Nvrtc {
    /// The oldest version that Warpline supports.
    pub const OLDEST: Version = Version::new(12, 4);

    /// Finds the library, once for the process.
    pub fn load() -> Result<Self> {
        static VERSION: OnceLock<Option<Version>> = OnceLock::new();
        let version = VERSION.get_or_init(|| {
            let (mut major, mut minor) = (0, 0);
            // SAFETY: The library's initialisers have no preconditions. If it is present, the call writes two integers.
            let found = unsafe { sys::is_culib_present() && succeeded(sys::nvrtcVersion(&mut major, &mut minor)) };
            found.then(|| Version::new(major as u32, minor as u32))
        });
        match *version {
            None => Err(Error::NoNvrtc),
            Some(found) if found < Self::OLDEST => Err(Error::NvrtcTooOld { found, needed: Self::OLDEST }),
            Some(version) => Ok(Self { version }),
        }
    }

    /// The version that was found.
    pub fn version(self) -> Version {
        self.version
    }

    /// Fails unless this compiler's code will run on `sm_{arch}` under that driver.
    pub(crate) fn compatible_with(self, driver: Version, arch: u32) -> Result<Self> {
        if self.version.major() > driver.major() {
            return Err(Error::NvrtcTooNew { found: self.version, driver });
        }
        self.targeting(arch)
    }

    /// Fails unless this compiler knows `sm_{arch}`.
    pub(super) fn targeting(self, arch: u32) -> Result<Self> {
        if self.architectures().contains(&arch) {
            return Ok(self);
        }
        Err(Error::UnknownArchitecture { found: self.version, arch })
    }

    /// The architectures that this compiler knows, such as 90.
    pub fn architectures(self) -> Vec<u32> {
        let mut count = 0;
        // SAFETY: The call writes one integer through a valid pointer.
        let counted = succeeded(unsafe { sys::nvrtcGetNumSupportedArchs(&mut count) });
        let mut known = vec![0; count as usize];
        // SAFETY: `known` has room for as many as NVRTC has just said that it writes.
        let listed = counted && succeeded(unsafe { sys::nvrtcGetSupportedArchs(known.as_mut_ptr()) });
        if listed { known.into_iter().map(|arch| arch as u32).collect() } else { Vec::new() }
    }

    /// Compiles `program`. `log_options` are not in its cache key, so they must change nothing but the log.
    pub(crate) fn compile(self, program: &Program, log_options: &[&str]) -> Result<Compiled> {
        let _span = tracing::info_span!("compile", kernel = program.name).entered();
        let failure = |log: String| Error::Compile { kernel: program.name.to_owned(), log };
        let check = |status| if succeeded(status) { Ok(()) } else { Err(failure(format!("{status:?}"))) };
        let strings = |texts: Vec<&str>| CStrings::new(texts).ok_or_else(|| failure("the source holds a NUL".into()));

        let main = strings(vec![&program.text, program.name])?;
        let headers = strings(program.headers.iter().map(|header| header.text).collect())?;
        let paths = strings(program.headers.iter().map(|header| header.path).collect())?;
        let options = strings(program.options.iter().map(String::as_str).chain(log_options.iter().copied()).collect())?;

        let mut raw = std::ptr::null_mut();
        let (text, name) = (main.pointers[0], main.pointers[1]);
        // SAFETY: Every string ends in a NUL and outlives the call, and there is one path for each header.
        check(unsafe {
            sys::nvrtcCreateProgram(&mut raw, text, name, headers.len(), headers.as_ptr(), paths.as_ptr())
        })?;
        let handle = ProgramHandle(raw);
        // SAFETY: The program is live, and the options are that many strings, each ending in a NUL.
        let status = unsafe { sys::nvrtcCompileProgram(raw, options.len(), options.as_ptr()) };
        let log = handle.fetch(sys::nvrtcGetProgramLogSize, sys::nvrtcGetProgramLog).unwrap_or_default();
        let log = String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).to_owned();
        if !succeeded(status) {
            return Err(failure(if log.is_empty() { format!("{status:?}") } else { log }));
        }
        let cubin = handle.fetch(sys::nvrtcGetCUBINSize, sys::nvrtcGetCUBIN).filter(|cubin| !cubin.is_empty());
        Ok(Compiled { cubin: cubin.ok_or_else(|| failure("NVRTC made no machine code".into()))?, log })
    }
}

fn succeeded(status: nvrtcResult) -> bool {
    status == nvrtcResult::NVRTC_SUCCESS
}

struct ProgramHandle(nvrtcProgram);

impl ProgramHandle {
    /// Reads one of the program's outputs, given NVRTC's pair of functions for its size and its bytes.
    fn fetch(
        &self,
        get_size: unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult,
        get_bytes: unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult,
    ) -> Option<Vec<u8>> {
        let mut size = 0;
        // SAFETY: The program is live, and the call writes one integer through a valid pointer.
        succeeded(unsafe { get_size(self.0, &mut size) }).then_some(())?;
        let mut bytes = vec![0u8; size];
        // SAFETY: `bytes` has the size that NVRTC has just given.
        (size == 0 || succeeded(unsafe { get_bytes(self.0, bytes.as_mut_ptr().cast()) })).then_some(bytes)
    }
}

impl Drop for ProgramHandle {
    fn drop(&mut self) {
        // SAFETY: This is the handle's last use.
        unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

/// A C array of C strings.
struct CStrings {
    pointers: Vec<*const c_char>,
    _owners: Vec<CString>,
}

impl CStrings {
    fn new(texts: Vec<&str>) -> Option<Self> {
        let owners: Vec<CString> = texts.into_iter().map(|text| CString::new(text).ok()).collect::<Option<_>>()?;
        Some(Self { pointers: owners.iter().map(|owner| owner.as_ptr()).collect(), _owners: owners })
    }

    fn len(&self) -> i32 {
        self.pointers.len() as i32
    }

    fn as_ptr(&self) -> *const *const c_char {
        self.pointers.as_ptr()
    }
}
