//! Erasing deleted rows from a folder, and removing the files that its manifest does not list.
//!
//! An old state file is the mark that its segment may need erasing, so it goes last. Whatever a kill or a reader leaves
//! undone, the next sweep does.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use warpline_device::Resources;
use warpline_replace::sync_folder;

use super::{Entry, Listing, MANIFEST, SEGMENT, parse_file_name, read_state, start};
use crate::store::codes::{ERASED_NODES, OF_NODES};
use crate::store::layout::{ERASED_ROWS, VECTORS};
use crate::store::{FileError, FileResult, ROW_CHECKSUMS, Section};

/// The rows that are erased between two reports.
const REPORTED_ROWS: usize = 4096;

/// The lock of the manifest is held. It is told to `res`, if there is one, but cannot be cancelled.
pub(crate) fn sweep(res: Option<&Resources>, folder: &Path) -> FileResult<()> {
    let listing = match Listing::read(folder) {
        Err(FileError::NotAnIndex) if !folder.join(MANIFEST).exists() => Listing::default(),
        listing => listing?,
    };
    let report = |done, total| _ = res.map(|res| res.report("erasing", done, total));
    // A writer may have died just after its rename, and no crash may bring back the manifest before that.
    sync_folder(folder)?;
    // The old state files of each segment that has any file.
    let mut segments = BTreeMap::<String, Vec<PathBuf>>::new();
    for entry in fs::read_dir(folder)? {
        let file = entry?.file_name();
        if let Some((name, state)) = file.to_str().and_then(parse_file_name) {
            let is_old =
                |state: &&str| !listing.entries.iter().any(|entry| entry.name == name && entry.state == *state);
            segments.entry(name.into()).or_default().extend(state.filter(is_old).map(|_| folder.join(&file)));
        }
    }
    for (name, old) in segments {
        let locks = old.iter().map(|path| try_lock(path)).collect::<io::Result<Vec<_>>>()?;
        if locks.iter().any(Option::is_none) {
            // Those that readers hold are mark enough, and the others hold labels of deleted rows.
            old.iter()
                .zip(&locks)
                .filter(|(_, lock)| lock.is_some())
                .try_for_each(|(path, _)| fs::remove_file(path))?;
            continue;
        }
        match listing.entries.iter().find(|entry| entry.name == name) {
            Some(_) if old.is_empty() => continue,
            Some(entry) => erase(folder, entry, &report)?,
            None => match fs::remove_file(folder.join(format!("{name}.{SEGMENT}"))) {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                removed => removed?,
            },
        }
        report(1, 1);
        old.iter().try_for_each(fs::remove_file)?;
    }
    Ok(())
}

/// `None` if a reader holds it.
fn try_lock(path: &Path) -> io::Result<Option<File>> {
    // NFS grants this lock only on a file that is open for writing, and another user's may not be.
    let file = File::options().write(true).open(path).or_else(|_| File::open(path))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(cause)) => Err(cause),
    }
}

/// Overwrites each deleted row and code that differs from its source, which is live and so is never written.
fn erase(folder: &Path, entry: &Entry, report: &dyn Fn(usize, usize)) -> FileResult<()> {
    let mut state = read_state(&folder.join(entry.state_file()))?;
    if !state.tensors.contains_key(ERASED_ROWS) {
        return Ok(());
    }
    let mut state = Section { file: &mut state, prefix: String::new() };
    let file = File::options().read(true).write(true).open(folder.join(entry.segment_file()))?;
    let mut reader = &file;
    let header = start(&mut reader, &file, SEGMENT)?;
    for (list, tensors) in [(ERASED_ROWS, &[VECTORS][..]), (ERASED_NODES, &OF_NODES)] {
        // A checksum would confirm a guess at the row.
        let names = tensors.iter().flat_map(|name| [name.to_string(), format!("{name}{ROW_CHECKSUMS}")]);
        let extents = Vec::from_iter(names.filter_map(|name| header.extent(&name)));
        let rows = extents.iter().map(|(span, size)| (span.end - span.start) as usize / size).min();
        let pairs = state.erased(list, rows.unwrap_or(0))?;
        for (span, size) in extents {
            let (mut old, mut new) = (vec![0; size], vec![0; size]);
            let at = |row: u32| (&file).seek(SeekFrom::Start(span.start + u64::from(row) * size as u64)).map(|_| &file);
            for (done, &[row, source]) in pairs.iter().enumerate() {
                if done.is_multiple_of(REPORTED_ROWS) {
                    report(done, pairs.len());
                }
                at(row)?.read_exact(&mut old)?;
                at(source)?.read_exact(&mut new)?;
                if old != new {
                    at(row)?.write_all(&new)?;
                }
            }
        }
    }
    Ok(file.sync_data()?)
}
