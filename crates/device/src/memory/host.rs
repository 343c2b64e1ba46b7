//! Ordinary host memory, for the CPU back end.

use std::alloc::{self, Layout};
use std::ptr::with_exposed_provenance_mut;

use super::{Block, Contents, MIN_ALIGN, MemoryResource, Stream};
use crate::{Error, Result};

const HUGE_PAGE: usize = 2 << 20;

/// Ordinary host memory, from the global allocator. It is the CPU's default, and serves only the CPU.
#[derive(Clone, Copy, Debug, Default)]
pub struct HostMemory;

/// The host's physical memory, or less where a control group of either version limits it.
#[cfg(unix)]
pub(crate) fn host_bytes() -> Option<usize> {
    static BYTES: std::sync::LazyLock<Option<usize>> = std::sync::LazyLock::new(|| {
        // SAFETY: The call only reads a setting.
        let setting = |name| usize::try_from(unsafe { libc::sysconf(name) }).ok();
        let physical = setting(libc::_SC_PHYS_PAGES)?.checked_mul(setting(libc::_SC_PAGESIZE)?)?;
        let limit = |file| std::fs::read_to_string(file).ok()?.trim().parse().ok();
        let files = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
        files.into_iter().filter_map(limit).chain([physical]).min()
    });
    *BYTES
}

#[cfg(not(unix))]
pub(crate) fn host_bytes() -> Option<usize> {
    None
}

fn alignment(bytes: usize) -> usize {
    if bytes >= 2 * HUGE_PAGE { HUGE_PAGE } else { MIN_ALIGN }
}

/// Leaves room to align by hand. Asked for a large alignment, the system allocator writes the zeros itself; otherwise
/// it hands out fresh pages untouched, which costs nothing and lets them become huge ones.
fn padded_layout(bytes: usize) -> Option<Layout> {
    Layout::array::<u8>(bytes.checked_add(alignment(bytes))?).ok()
}

// SAFETY: Each block is an aligned part of its own zeroed allocation, which has room for the alignment.
unsafe impl MemoryResource for HostMemory {
    fn allocate(&self, bytes: usize, stream: Stream) -> Result<Block> {
        if stream != Stream::CPU {
            let problem = format!("is {}, which cannot reach HostMemory; use PinnedMemory", stream.device());
            return Err(Error::invalid("device", problem));
        }
        let layout = padded_layout(bytes).ok_or(Error::exhausted(bytes))?;
        // SAFETY: The padding makes the size non-zero.
        let origin = unsafe { alloc::alloc_zeroed(layout) }.expose_provenance();
        if origin == 0 {
            return Err(Error::exhausted(bytes));
        }
        let address = origin.next_multiple_of(alignment(bytes));
        // Graph search reads rows at random, and with small pages most of those reads also miss the TLB.
        #[cfg(target_os = "linux")]
        if alignment(bytes) == HUGE_PAGE {
            let whole_pages = bytes - bytes % HUGE_PAGE;
            // SAFETY: The range is page-aligned and ours. The advice changes no contents, so a refusal is harmless.
            unsafe { libc::madvise(with_exposed_provenance_mut(address), whole_pages, libc::MADV_HUGEPAGE) };
        }
        Ok(Block { address: address as u64, bytes, tag: origin as u64, contents: Contents::Zeroed })
    }

    unsafe fn deallocate(&self, block: Block, _: Stream) {
        if let Some(layout) = padded_layout(block.bytes) {
            // SAFETY: `allocate` got the address in the tag from the global allocator, with this layout.
            unsafe { alloc::dealloc(with_exposed_provenance_mut(block.tag as usize), layout) };
        }
    }
}
