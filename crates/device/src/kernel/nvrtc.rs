//! NVRTC, NVIDIA's run-time compiler. Every call to it is in this file.

use std::ffi::{CString, c_char, c_int, c_void};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libloading::Library;

use super::Program;
use crate::{Error, Result, Version};

type Status = c_int;
type RawProgram = *mut c_void;
type Strings = *const *const c_char;

const SUCCESS: Status = 0;

/// Declares the functions that are used. cudarc has them too, but only from the first library that it finds by name.
macro_rules! functions {
    ($($field:ident = $symbol:ident($($argument:ty),*);)*) => {
        struct Functions {
            $($field: unsafe extern "C" fn($($argument),*) -> Status,)*
        }

        impl Functions {
            fn find(library: &Library) -> std::result::Result<Self, libloading::Error> {
                // SAFETY: Each type is the function's signature in `nvrtc.h`.
                unsafe { Ok(Self { $($field: *library.get(stringify!($symbol))?,)* }) }
            }
        }
    };
}

functions! {
    version = nvrtcVersion(*mut c_int, *mut c_int);
    count_architectures = nvrtcGetNumSupportedArchs(*mut c_int);
    list_architectures = nvrtcGetSupportedArchs(*mut c_int);
    create = nvrtcCreateProgram(*mut RawProgram, *const c_char, *const c_char, c_int, Strings, Strings);
    compile = nvrtcCompileProgram(RawProgram, c_int, Strings);
    log_size = nvrtcGetProgramLogSize(RawProgram, *mut usize);
    log = nvrtcGetProgramLog(RawProgram, *mut c_char);
    cubin_size = nvrtcGetCUBINSize(RawProgram, *mut usize);
    cubin = nvrtcGetCUBIN(RawProgram, *mut c_char);
    destroy = nvrtcDestroyProgram(*mut RawProgram);
}

/// One loaded NVRTC library. Dropping it unloads it.
pub struct Nvrtc {
    version: Version,
    functions: Functions,
    _libraries: (Library, Option<Library>),
}

static COMPILING: AtomicUsize = AtomicUsize::new(0);

/// How many kernels this process is compiling now, for a progress display to explain the wait of a first run.
pub fn compiling_kernels() -> usize {
    COMPILING.load(Relaxed)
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

    /// Loads the library with this path or name, whatever its version.
    pub(super) fn open(path: &Path) -> std::result::Result<Self, libloading::Error> {
        // SAFETY: NVRTC's initialisers have no preconditions.
        let library = unsafe { Library::new(path) }?;
        let (functions, mut major, mut minor) = (Functions::find(&library)?, 0, 0);
        // SAFETY: The call writes two integers through valid pointers.
        unsafe { (functions.version)(&mut major, &mut minor) };
        // NVRTC loads its built-ins by name when it first compiles. Older pip packages do not say that they lie beside
        // it, but the loader finds a library that is already loaded.
        let builtins = path.with_file_name(match cfg!(windows) {
            true => format!("nvrtc-builtins64_{major}{minor}.dll"),
            false => format!("libnvrtc-builtins.so.{major}.{minor}"),
        });
        // SAFETY: As for NVRTC itself.
        let builtins = unsafe { Library::new(&builtins) }.ok();
        Ok(Self { version: Version::new(major as u32, minor as u32), functions, _libraries: (library, builtins) })
    }

    /// Its version.
    pub fn version(&self) -> Version {
        self.version
    }

    /// Fails unless this compiler is supported, and its code will run under that driver and on `sm_{arch}`.
    pub(super) fn check(&self, driver: Option<Version>, arch: Option<u32>) -> Result<()> {
        let found = self.version;
        match (driver, arch) {
            _ if found < Self::OLDEST => Err(Error::NvrtcTooOld { found, needed: Self::OLDEST }),
            (Some(driver), _) if found.major() > driver.major() => Err(Error::NvrtcTooNew { found, driver }),
            (_, Some(arch)) if !self.architectures().contains(&arch) => Err(Error::UnknownArchitecture { found, arch }),
            _ => Ok(()),
        }
    }

    /// The architectures that this compiler knows, such as 90.
    pub fn architectures(&self) -> Vec<u32> {
        let mut count = 0;
        // SAFETY: The call writes one integer through a valid pointer.
        let counted = succeeded(unsafe { (self.functions.count_architectures)(&mut count) });
        let mut known = vec![0; count as usize];
        // SAFETY: `known` has room for as many as NVRTC has just said that it writes.
        let listed = counted && succeeded(unsafe { (self.functions.list_architectures)(known.as_mut_ptr()) });
        if listed { known.into_iter().map(|arch| arch as u32).collect() } else { Vec::new() }
    }

    /// Compiles `program`. `log_options` are not in its cache key, so they must change nothing but the log.
    pub(crate) fn compile(&self, program: &Program, log_options: &[&str]) -> Result<Compiled> {
        let _span = tracing::info_span!("compile", kernel = program.name).entered();
        let failure = |log: String| Error::Compile { kernel: program.name.to_owned(), log };
        let check =
            |status| if succeeded(status) { Ok(()) } else { Err(failure(format!("NVRTC returned status {status}"))) };
        let strings = |texts: Vec<&str>| CStrings::new(texts).ok_or_else(|| failure("the source holds a NUL".into()));

        let main = strings(vec![&program.text, program.name])?;
        let headers = strings(program.headers.iter().map(|header| header.text).collect())?;
        let paths = strings(program.headers.iter().map(|header| header.path).collect())?;
        let options = strings(program.options.iter().map(String::as_str).chain(log_options.iter().copied()).collect())?;

        let (functions, mut raw) = (&self.functions, std::ptr::null_mut());
        let (text, name) = (main.pointers[0], main.pointers[1]);
        // SAFETY: Every string ends in a NUL and outlives the call, and there is one path for each header.
        check(unsafe { (functions.create)(&mut raw, text, name, headers.len(), headers.as_ptr(), paths.as_ptr()) })?;
        let handle = ProgramHandle(raw, functions);
        COMPILING.fetch_add(1, Relaxed);
        // SAFETY: The program is live, and the options are that many strings, each ending in a NUL.
        let status = unsafe { (functions.compile)(raw, options.len(), options.as_ptr()) };
        COMPILING.fetch_sub(1, Relaxed);
        let log = handle.fetch(functions.log_size, functions.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n']).to_owned();
        if !succeeded(status) {
            return Err(failure(if log.is_empty() { format!("NVRTC returned status {status}") } else { log }));
        }
        let cubin = handle.fetch(functions.cubin_size, functions.cubin).filter(|cubin| !cubin.is_empty());
        Ok(Compiled { cubin: cubin.ok_or_else(|| failure("NVRTC made no machine code".into()))?, log })
    }
}

fn succeeded(status: Status) -> bool {
    status == SUCCESS
}

struct ProgramHandle<'a>(RawProgram, &'a Functions);

impl ProgramHandle<'_> {
    /// Reads one of the program's outputs, given NVRTC's pair of functions for its size and its bytes.
    fn fetch(
        &self,
        get_size: unsafe extern "C" fn(RawProgram, *mut usize) -> Status,
        get_bytes: unsafe extern "C" fn(RawProgram, *mut c_char) -> Status,
    ) -> Option<Vec<u8>> {
        let mut size = 0;
        // SAFETY: The program is live, and the call writes one integer through a valid pointer.
        succeeded(unsafe { get_size(self.0, &mut size) }).then_some(())?;
        let mut bytes = vec![0u8; size];
        // SAFETY: `bytes` has the size that NVRTC has just given.
        (size == 0 || succeeded(unsafe { get_bytes(self.0, bytes.as_mut_ptr().cast()) })).then_some(bytes)
    }
}

impl Drop for ProgramHandle<'_> {
    fn drop(&mut self) {
        // SAFETY: This is the handle's last use.
        unsafe { (self.1.destroy)(&mut self.0) };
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

    fn as_ptr(&self) -> Strings {
        self.pointers.as_ptr()
    }
}
