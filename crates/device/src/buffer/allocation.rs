//! Untyped memory that knows its device and the streams that have used it.

use std::sync::Arc;

use crate::cuda::{Stream, StreamOrder};
use crate::device::Kind;
use crate::memory::{Block, MemoryResource};
use crate::{Backend, DeviceChoice, Error, Gpu, Resources, Result};

pub(super) struct Allocation {
    block: Block,
    place: Place,
}

enum Place {
    Host(Arc<dyn MemoryResource<()>>),
    Cuda(Arc<dyn MemoryResource<Arc<Stream>>>, StreamOrder),
}

impl Allocation {
    /// Zeroed on the CPU, and not filled on a GPU.
    pub fn new(res: &Resources, bytes: usize) -> Result<Self> {
        let place = match (&res.device().kind, res.backend()) {
            (Kind::Cpu(memory), _) => Place::Host(memory.clone()),
            (Kind::Cuda(context, memory), Backend::Cuda(gpu)) => {
                context.healthy()?;
                Place::Cuda(memory.clone(), StreamOrder::new(gpu.stream().clone()))
            }
            (Kind::Cuda(..), Backend::Cpu(_)) => unreachable!("resources on a GPU have a stream"),
        };
        let block = match &place {
            _ if bytes == 0 => Block::EMPTY,
            Place::Host(memory) => memory.allocate(bytes, &())?,
            Place::Cuda(memory, order) => memory.allocate(bytes, order.home())?,
        };
        Ok(Self { block, place })
    }

    pub fn bytes(&self) -> usize {
        self.block.bytes
    }

    pub fn device(&self) -> DeviceChoice {
        match &self.place {
            Place::Host(_) => DeviceChoice::Cpu,
            Place::Cuda(_, order) => order.home().context.choice(),
        }
    }

    /// The start of the memory, if it is on the host.
    pub fn on_host(&self) -> Result<*mut u8> {
        self.check_device(DeviceChoice::Cpu)?;
        Ok(std::ptr::with_exposed_provenance_mut(self.block.address as usize))
    }

    /// The start of the memory, which work now queued on `gpu` may read.
    pub fn for_reading(&self, gpu: &Gpu) -> Result<u64> {
        self.check_device(gpu.stream().context.choice())?;
        if let Place::Cuda(_, order) = &self.place {
            order.before_read(gpu.stream())?;
        }
        Ok(self.block.address)
    }

    /// The start of the memory, which work now queued on `gpu` may write.
    pub fn for_writing(&mut self, gpu: &Gpu) -> Result<u64> {
        self.check_device(gpu.stream().context.choice())?;
        if let Place::Cuda(_, order) = &mut self.place {
            order.before_write(gpu.stream())?;
        }
        Ok(self.block.address)
    }

    fn check_device(&self, expected: DeviceChoice) -> Result<()> {
        if self.device() == expected {
            return Ok(());
        }
        Err(Error::WrongDevice { expected: expected.to_string(), found: self.device().to_string() })
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        match &mut self.place {
            _ if self.block.bytes == 0 => {}
            // SAFETY: The block came from this resource, and CPU work ends before its borrows do.
            Place::Host(memory) => unsafe { memory.deallocate(self.block, &()) },
            Place::Cuda(memory, order) => {
                order.before_free();
                // SAFETY: The block came from this resource, and the home stream now follows its every use.
                unsafe { memory.deallocate(self.block, order.home()) };
            }
        }
    }
}
