//! Saving to a folder: writing the files that it lacks, and staging the manifest that commits them.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::slice;
use std::sync::Arc;
use std::time::SystemTime;

use same_file::Handle;
use sha2::{Digest, Sha256};
use warpline_device::Resources;
use warpline_replace::{Destination, Staged, sync_folder};

use super::{Entry, Listing, MANIFEST, SEGMENT, STATE, parse_file_name, read_state, start};
use crate::common::{has_bit, lock};
use crate::segment::{Segment, SharedLock, Snapshot};
use crate::store::layout::{self, Form, NAMES};
use crate::store::read::ERASABLE;
use crate::store::write::Contents;
use crate::store::{FileError, FileResult, PART, ROW_CHECKSUMS, Section, begins_as_an_index, check_whole, names};

/// With the [`ERASABLE`] ones and all the values, these tensors make up a segment file. The others are its state.
const UNCHANGING: [&str; 7] = ["numbers", "origin", "entry_offsets", "entries", "node_rows", "next_copy", "edges"];

/// A save whose manifest has been staged.
pub(crate) struct Commit {
    snapshot: Arc<Snapshot>,
    listing: Listing,
    /// The rows of each segment that erasing overwrites.
    erased: Vec<Vec<[u32; 2]>>,
}

/// Checks that an index can be saved in `folder`, which need not exist. Creates nothing that lasts.
pub(crate) fn check(folder: &Path) -> io::Result<()> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            return Destination::check(folder.components().as_path()).map(drop);
        }
        entries => entries?,
    };
    if !File::open(folder.join(MANIFEST)).is_ok_and(begins_as_an_index) {
        // A first save may have been cut short.
        let is_spare = |name: &str| {
            name.starts_with('.')
                || name.starts_with("manifest.")
                || name == "lost+found"
                || parse_file_name(name).is_some()
        };
        for entry in entries {
            let name = entry?.file_name().to_string_lossy().into_owned();
            if !is_spare(&name) {
                return Err(io::Error::other(format!(
                    "it is a folder that holds {name}, and no index; choose an empty one"
                )));
            }
        }
    }
    Destination::check(&folder.join(MANIFEST)).map(drop)
}

/// Makes the folder, if need be, and returns the path of its manifest.
pub(crate) fn create(folder: &Path) -> io::Result<PathBuf> {
    check(folder)?;
    match fs::create_dir(folder) {
        Ok(()) => sync_folder(&folder.join(".."))?,
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
        Err(cause) => return Err(cause),
    }
    Ok(folder.join(MANIFEST))
}

/// The lock of the `manifest` is held. No reader sees what this writes until the manifest is published.
pub(crate) fn stage(res: &Resources, manifest: &Destination, snapshot: Arc<Snapshot>) -> FileResult<(Staged, Commit)> {
    let _span = tracing::debug_span!("save_folder").entered();
    check_whole(&snapshot)?;
    let before = match Listing::read(manifest.folder()) {
        Err(error @ FileError::Io(_)) => return Err(error),
        // What cannot be read is replaced, as a file would be.
        listing => listing.unwrap_or_default(),
    };
    let (mut contents, mut entries, mut erased) = (layout::store_index(res, &snapshot)?, Vec::new(), Vec::new());
    let generation = before.generation.wrapping_add(1);
    contents.section(String::new()).value(PART, MANIFEST);
    contents.section(String::new()).value("generation", generation);
    names::store_kind(&snapshot.names, &mut contents.section(NAMES.into()));
    for (at, segment) in snapshot.segments.iter().enumerate() {
        let (entry, rows) = save_segment(res, manifest, &before, &snapshot, segment)?;
        let mut out = contents.section(format!("{at}."));
        out.value(SEGMENT, &entry.name);
        out.value(STATE, &entry.state);
        layout::store_learned(segment, &mut out);
        entries.push(entry);
        erased.push(rows);
    }
    let staged = manifest.stage(|out| contents.write(res, out), FileError::Io)?;
    res.report("publishing", 0, 1)?;
    Ok((staged, Commit { snapshot, listing: Listing { generation, entries }, erased }))
}

fn save_segment(
    res: &Resources,
    manifest: &Destination,
    before: &Listing,
    snapshot: &Snapshot,
    segment: &Segment,
) -> FileResult<(Entry, Vec<[u32; 2]>)> {
    let mut unchanging = Contents::default();
    unchanging.section(String::new()).value(PART, SEGMENT);
    let erased = layout::store_segment(res, segment, Form::Folder, &mut unchanging.section(String::new()))?;
    let mut state = unchanging.split_off(|name| {
        !UNCHANGING.contains(&name) && !ERASABLE.contains(&name.strip_suffix(ROW_CHECKSUMS).unwrap_or(name))
    });
    state.section(String::new()).value(PART, STATE);
    names::store(snapshot.names_in(slice::from_ref(segment)), state.section(NAMES.into()));
    let mut bytes = Vec::new();
    state.write(res, &mut bytes)?;
    let state = format!("{:016x}", u64::from_le_bytes(Sha256::digest(&bytes).as_chunks().0[0]));

    let names = lock(&segment.core.saved_as).clone();
    let is_reusable = |old: &&Entry| {
        names.contains(&old.name) && can_keep(manifest.folder(), old, &state, segment).is_ok_and(|can| can)
    };
    let kept = before.entries.iter().find(is_reusable).map(|old| old.name.clone());
    let entry = Entry { name: kept.clone().unwrap_or_else(|| format!("{:016x}", new_name())), state };
    if kept.is_none() {
        manifest.sibling(&entry.segment_file()).stage(|out| unchanging.write(res, out), FileError::Io)?.publish()?;
        lock(&segment.core.saved_as).push(entry.name.clone());
    }
    // One that is there has these bytes, and readers may hold its lock.
    let state = manifest.sibling(&entry.state_file());
    if !state.path().exists() {
        res.report("publishing", 0, 1)?;
        state.stage(|out| out.write_all(&bytes), |cause| cause)?.publish()?;
    }
    Ok((entry, erased))
}

/// Not from a generator that the program may have seeded.
fn new_name() -> u64 {
    RandomState::new().hash_one((std::process::id(), SystemTime::now()))
}

/// Whether the segment file of `old`, which was written from this segment, can serve it in a new `state`.
fn can_keep(folder: &Path, old: &Entry, state: &str, segment: &Segment) -> FileResult<bool> {
    let file = File::open(folder.join(old.segment_file()))?;
    start(&mut &file, &file, SEGMENT)?;
    let mut loaded = read_state(&folder.join(old.state_file()))?;
    if old.state == state {
        return Ok(true);
    }
    // Erasing would reach a copy of the folder that was made of hard links.
    #[cfg(unix)]
    if segment.live.is_some() && std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) > 1 {
        return Ok(false);
    }
    // Another writer may have erased rows that are live here.
    let live: Vec<u32> = Section { file: &mut loaded, prefix: String::new() }.on_host("live", 1)?;
    Ok(live.is_empty() || segment.live_rows().all(|row| has_bit(&live, row)))
}

impl Commit {
    /// If the manifest has been published, lets the index that was saved give up its hold on older states.
    pub(crate) fn settle(self, folder: &Path) -> FileResult<()> {
        if Listing::read(folder).is_ok_and(|listing| listing == self.listing) {
            for ((segment, entry), erased) in self.snapshot.segments.iter().zip(&self.listing.entries).zip(self.erased)
            {
                if let Some((lease, mapping)) = segment.lease.as_ref().zip(segment.core.rows().mapping())
                    && *lease.mapped == Handle::from_path(folder.join(entry.segment_file()))?
                {
                    mapping.trust(erased.into_iter().map(|[row, _]| row));
                    lease.move_to(SharedLock::take(File::open(folder.join(entry.state_file()))?)?);
                }
            }
        }
        Ok(())
    }
}
