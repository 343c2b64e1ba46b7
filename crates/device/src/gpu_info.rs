//! A GPU that has not been opened.

use crate::cuda::Properties;
use crate::{DeviceChoice, NvrtcSearch, Version};

/// One entry of [`Device::gpus`](crate::Device::gpus).
///
/// ```
/// # use warpline_device::{Device, Error};
/// let largest = Device::gpus()?.into_iter().max_by_key(|gpu| gpu.memory_bytes());
/// let device = largest.and_then(|gpu| Device::open(gpu.choice()).ok()).unwrap_or_else(Device::cpu);
/// assert!(!device.name().is_empty());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GpuInfo(pub(crate) Properties);

impl GpuInfo {
    /// The choice that opens it.
    pub fn choice(&self) -> DeviceChoice {
        DeviceChoice::Cuda(self.0.ordinal)
    }

    /// Its model.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The size of its memory.
    pub fn memory_bytes(&self) -> usize {
        self.0.memory_bytes
    }

    /// Its compute capability, such as 9.0.
    pub fn compute_capability(&self) -> Version {
        self.0.capability
    }

    /// Looks for the NVRTC that compiles for it, as opening it does.
    pub fn nvrtc(&self) -> NvrtcSearch {
        NvrtcSearch::new(Some(self.0.driver), Some(self.0.arch()))
    }
}
