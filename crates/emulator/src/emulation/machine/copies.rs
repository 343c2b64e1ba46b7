//! `cp.async`. A copy may land at any time until its wait, so it is checked at both ends, and lands at the last.

use std::collections::VecDeque;

use super::Machine;
use super::fiber::hook;
use crate::emulation::check::AccessKind;

#[derive(Clone, Copy)]
struct Pending {
    to: usize,
    from: usize,
    bytes: usize,
    /// The rest is filled with zeroes.
    source_bytes: usize,
    group: u32,
    caller: usize,
}

/// One thread's copies in flight.
#[derive(Clone, Default)]
pub struct Copies {
    pending: VecDeque<Pending>,
    committed_groups: u32,
}

impl Copies {
    pub fn clear(&mut self) {
        self.pending.clear();
    }
}

hook!(wl_copy_async(to, from, bytes, source_bytes) "r8", Machine::copy_async);
hook!(wl_commit_copies() "rdi", Machine::commit_copies);
hook!(wl_wait_for_copies(newest) "rsi", Machine::wait_for_copies);

impl Machine {
    fn copy_async(&mut self, to: usize, from: usize, bytes: usize, source_bytes: usize, caller: usize) -> usize {
        self.require_shared(to, caller);
        if ![4, 8, 16].contains(&bytes) || source_bytes > bytes {
            let summary = format!("cp.async cannot copy {source_bytes} bytes into {bytes}");
            self.report_here(crate::emulation::finding::Kind::Undefined, summary, caller);
        }
        let copies = &mut self.block.copies[self.me.thread()];
        let copy = Pending { to, from, bytes, source_bytes, group: copies.committed_groups, caller };
        copies.pending.push_back(copy);
        self.check_copy(copy);
        self.shadow.unwrite(to, bytes);
        0
    }

    fn check_copy(&mut self, Pending { to, from, bytes, source_bytes, caller, .. }: Pending) {
        if source_bytes == bytes {
            self.require_global(from, caller);
            self.aligned_access(from, bytes, AccessKind::Read, caller);
        } else {
            (from..from + source_bytes).for_each(|at| self.aligned_access(at, 1, AccessKind::Read, caller));
        }
        self.aligned_access(to, bytes, AccessKind::Write, caller);
    }

    fn commit_copies(&mut self, _caller: usize) -> usize {
        self.block.copies[self.me.thread()].committed_groups += 1;
        0
    }

    fn wait_for_copies(&mut self, newest: usize, _caller: usize) -> usize {
        let thread = self.me.thread();
        let groups = self.block.copies[thread].committed_groups;
        while let Some(copy) =
            self.block.copies[thread].pending.pop_front_if(|copy| groups - copy.group > newest as u32)
        {
            self.land(copy);
        }
        0
    }

    /// All of the running thread's, committed or not.
    pub(super) fn land_all_copies(&mut self) {
        while let Some(copy) = self.block.copies[self.me.thread()].pending.pop_front() {
            self.land(copy);
        }
    }

    fn land(&mut self, copy: Pending) {
        self.check_copy(copy);
        // SAFETY: Both ranges have just been checked.
        unsafe {
            std::ptr::write_bytes(copy.to as *mut u8, 0, copy.bytes);
            std::ptr::copy(copy.from as *const u8, copy.to as *mut u8, copy.source_bytes);
        }
    }
}
