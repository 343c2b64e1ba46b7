//! Pinned host memory, which copies use after their calls have returned.
//!
//! The host's own accesses cannot be seen. So each buffer has a mirror of what its bytes in flight should be, and a
//! difference, at any time before the host has waited for the copy, shows that the host wrote them.

use std::collections::BTreeMap;
use std::ops::Range;

use super::streams::{Epoch, VectorClock};
use super::{Result, Status};
use crate::emulation::finding::{Kind, report};

/// What the host reads from a download that has not happened yet.
const POISON: u8 = 0xFB;

struct Transfer {
    bytes: Range<usize>,
    epoch: Epoch,
    is_download: bool,
    has_run: bool,
}

impl Transfer {
    fn overlaps(&self, bytes: &Range<usize>) -> bool {
        self.bytes.start < bytes.end && bytes.start < self.bytes.end
    }

    fn describe(&self) -> String {
        let what = if self.is_download { "download" } else { "upload" };
        format!("{what} of {} bytes on stream {}", self.bytes.len(), self.epoch.stream)
    }
}

#[derive(Default)]
pub struct Pinned {
    /// By the buffer's address.
    mirrors: BTreeMap<usize, Vec<u8>>,
    in_flight: Vec<Transfer>,
}

impl Pinned {
    /// # Safety
    /// The range must stay valid until it is removed.
    pub unsafe fn add(&mut self, start: usize, bytes: usize) {
        self.mirrors.insert(start, vec![0; bytes]);
    }

    pub fn remove(&mut self, start: usize) -> Result {
        let bytes = start..start + self.mirrors.remove(&start).ok_or(Status::InvalidValue)?.len();
        if let Some(transfer) = self.in_flight.iter().find(|transfer| transfer.overlaps(&bytes)) {
            let summary = format!("{} pinned bytes are freed before the host has waited for their copy", bytes.len());
            report(Kind::HostBuffer, summary, &[transfer.describe()]);
        }
        Ok(())
    }

    pub fn holds(&self, bytes: &Range<usize>) -> bool {
        let Some((start, mirror)) = self.mirrors.range(..=bytes.start).next_back() else { return false };
        let (offset, size) = (bytes.start - start, mirror.len());
        if offset < size && bytes.len() > size - offset {
            let summary = format!("copy of {} bytes at byte {offset} of {size} pinned bytes", bytes.len());
            report(Kind::OutOfBounds, summary, &[]);
        }
        offset < size
    }

    /// The host's bytes and their mirror, if they are pinned.
    fn both(&mut self, bytes: &Range<usize>) -> Option<(&mut [u8], &mut [u8])> {
        let (start, mirror) = self.mirrors.range_mut(..=bytes.start).next_back()?;
        let mirror = mirror.get_mut(bytes.start - start..bytes.end - start)?;
        // SAFETY: The range is within a live buffer, and the program has lent it to a copy.
        Some((unsafe { std::slice::from_raw_parts_mut(bytes.start as *mut u8, bytes.len()) }, mirror))
    }

    /// Notes a copy that has just been queued.
    pub fn begin(&mut self, bytes: Range<usize>, epoch: Epoch, is_download: bool) {
        let overlapping: Vec<_> = (0..self.in_flight.len()).filter(|&i| self.in_flight[i].overlaps(&bytes)).collect();
        overlapping.iter().for_each(|&other| self.check_unchanged(other));
        if is_download && overlapping.is_empty() {
            self.both(&bytes).into_iter().for_each(|(host, _)| host.fill(POISON));
        }
        self.expect_present_contents(&bytes);
        self.in_flight.push(Transfer { bytes, epoch, is_download, has_run: false });
    }

    pub fn expect_present_contents(&mut self, bytes: &Range<usize>) {
        self.both(bytes).into_iter().for_each(|(host, mirror)| mirror.copy_from_slice(host));
    }

    /// Checks the copy at `epoch`, which is about to run, against the host and against other streams' copies.
    pub fn verify(&mut self, bytes: &Range<usize>, epoch: Epoch, after: &VectorClock) {
        let Some(index) = self.in_flight.iter().position(|transfer| transfer.epoch == epoch) else { return };
        self.check_unchanged(index);
        let mine = &self.in_flight[index];
        let races = |other: &&Transfer| {
            other.has_run
                && other.overlaps(bytes)
                && (mine.is_download || other.is_download)
                && !after.covers(other.epoch)
        };
        if let Some(other) = self.in_flight.iter().find(races) {
            let summary = "pinned memory is used twice, with no event or wait between".into();
            report(Kind::StreamRace, summary, &[mine.describe(), other.describe()]);
        }
        self.in_flight[index].has_run = true;
    }

    /// Gives back to the host the bytes of the copies that it has waited for.
    pub fn retire(&mut self, finished: &VectorClock) {
        for index in 0..self.in_flight.len() {
            if finished.covers(self.in_flight[index].epoch) {
                self.check_unchanged(index);
            }
        }
        self.in_flight.retain(|transfer| !finished.covers(transfer.epoch));
    }

    fn check_unchanged(&mut self, index: usize) {
        let bytes = self.in_flight[index].bytes.clone();
        if self.both(&bytes).is_some_and(|(host, mirror)| host != mirror) {
            let summary = "the host changed pinned memory before it had waited for a copy that uses it".into();
            report(Kind::HostBuffer, summary, &[self.in_flight[index].describe()]);
        }
    }
}
