//! Choosing an NVRTC: the first of those installed that suits the driver and the GPU.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{error::Error as _, fmt};

use super::Nvrtc;
use super::locations::candidates;
use crate::{Error, Result, Version, cuda, lock};

/// Which NVRTC compiles for a GPU, and which were passed over. From [`GpuInfo::nvrtc`](crate::GpuInfo::nvrtc).
#[derive(Clone)]
pub struct NvrtcSearch {
    /// If none suits, the error is that of the first that loaded.
    found: Result<(PathBuf, &'static Nvrtc)>,
    passed_over: Vec<(PathBuf, String)>,
}

/// The driver's version and the architecture that a compiler must suit, where they are known.
type Target = (Option<Version>, Option<u32>);

impl NvrtcSearch {
    /// A search that succeeds is kept for the process, and its library stays loaded.
    pub(crate) fn new(driver: Option<Version>, arch: Option<u32>) -> Self {
        static KEPT: Mutex<Vec<(Target, NvrtcSearch)>> = Mutex::new(Vec::new());
        let mut kept = lock(&KEPT);
        if let Some((_, search)) = kept.iter().find(|(target, _)| *target == (driver, arch)) {
            return search.clone();
        }
        let mut search = Self { found: Err(Error::NoNvrtc), passed_over: Vec::new() };
        for path in candidates() {
            let reason = match Nvrtc::open(&path).map(|nvrtc| nvrtc.check(driver, arch).map(|()| nvrtc)) {
                Ok(Ok(nvrtc)) => {
                    search.found = Ok((path, Box::leak(Box::new(nvrtc))));
                    kept.push(((driver, arch), search.clone()));
                    break;
                }
                Ok(Err(error)) => {
                    // The rest of the message is the remedy.
                    let reason = error.to_string().split(';').take(1).collect();
                    if matches!(search.found, Err(Error::NoNvrtc)) {
                        search.found = Err(error);
                    }
                    reason
                }
                // A bare name is only a guess.
                Err(_) if !path.is_absolute() => continue,
                Err(error) => error.source().map_or_else(|| error.to_string(), ToString::to_string),
            };
            // By a bare name, the loader may find one that was already listed.
            if path.is_absolute() || search.passed_over.iter().all(|(_, listed)| *listed != reason) {
                search.passed_over.push((path, reason));
            }
        }
        search
    }

    pub(crate) fn compiler(self) -> Result<&'static Nvrtc> {
        self.found.map(|(_, nvrtc)| nvrtc)
    }

    /// The chosen library's path, or its name if the system's loader found it, and its version.
    pub fn chosen(&self) -> Option<(&Path, Version)> {
        self.found.as_ref().ok().map(|(path, nvrtc)| (path.as_path(), nvrtc.version()))
    }

    /// The libraries that were tried before it, each with why it would not do.
    pub fn passed_over(&self) -> &[(PathBuf, String)] {
        &self.passed_over
    }
}

impl fmt::Debug for NvrtcSearch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NvrtcSearch").field("chosen", &self.chosen()).field("passed_over", &self.passed_over).finish()
    }
}

impl Nvrtc {
    /// The first supported NVRTC.
    pub fn load() -> Result<&'static Self> {
        NvrtcSearch::new(None, None).compiler()
    }

    /// The first that knows `sm_{arch}`. One whose code this host's driver can load comes before any other.
    pub fn for_architecture(arch: u32) -> Result<&'static Self> {
        let search = |driver| NvrtcSearch::new(driver, Some(arch)).compiler();
        cuda::driver_version().and_then(|driver| search(Some(driver))).or_else(|_| search(None))
    }
}
