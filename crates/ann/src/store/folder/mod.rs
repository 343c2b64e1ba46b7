//! An index as a folder, as in Lucene: immutable files under one small manifest.
//!
//! Each segment has a *segment file*, which is written once, and a *state file* for what changes, such as its live rows.
//! A reader that maps a segment's vectors holds a shared lock on its state file. A writer removes a state file only under
//! an exclusive lock, and touches a segment file only when it holds all of that segment's old state files.

mod open;
mod save;
mod sweep;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{self, Path};

use warpline_device::{Device, Resources};

pub(crate) use self::open::open;
pub(crate) use self::save::{Commit, check, create, stage};
pub(crate) use self::sweep::sweep;
use super::read::{Loaded, Reading};
use super::{FileError, FileResult, PART, Section};

pub(crate) const MANIFEST: &str = "manifest";
/// The other values of [`PART`], which are also the files' extensions.
const SEGMENT: &str = "segment";
const STATE: &str = "state";
/// A segment's name, and the hash in a state file's, have this many hexadecimal digits.
const DIGITS: usize = 16;

/// Whether `path` ends in a slash, or names a folder.
pub(crate) fn is_folder(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().last().is_some_and(|&last| path::is_separator(last.into())) || path.is_dir()
}

/// The files of one segment.
#[derive(Clone, PartialEq)]
struct Entry {
    name: String,
    state: String,
}

impl Entry {
    fn segment_file(&self) -> String {
        format!("{}.{SEGMENT}", self.name)
    }

    fn state_file(&self) -> String {
        format!("{}.{}.{STATE}", self.name, self.state)
    }
}

fn is_name(text: &str) -> bool {
    text.len() == DIGITS && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// The segment to which a file belongs, and its state unless it is the segment file.
fn parse_file_name(file: &str) -> Option<(&str, Option<&str>)> {
    match Vec::from_iter(file.split('.'))[..] {
        [name, SEGMENT] if is_name(name) => Some((name, None)),
        [name, state, STATE] if is_name(name) && is_name(state) => Some((name, Some(state))),
        _ => None,
    }
}

/// The header of the manifest.
#[derive(Default, PartialEq)]
struct Listing {
    /// Each save raises it.
    generation: u64,
    entries: Vec<Entry>,
}

impl Listing {
    fn read(folder: &Path) -> FileResult<Self> {
        let file = open_manifest(folder)?;
        Self::of(&mut start(&mut &file, &file, MANIFEST)?.values())
    }

    fn of(manifest: &mut Loaded) -> FileResult<Self> {
        let file = Section { file: manifest, prefix: String::new() };
        let value = |at: usize, part: &str| {
            let (name, value): (_, String) = (format!("{at}.{part}"), file.value(&format!("{at}.{part}"))?);
            file.require(&name, is_name(&value), "must be 16 hexadecimal digits").map(|()| value)
        };
        let entry = |at| Ok(Entry { name: value(at, SEGMENT)?, state: value(at, STATE)? });
        let entries = (0..file.value("segments")?).map(entry).collect::<FileResult<_>>()?;
        Ok(Self { generation: file.value("generation")?, entries })
    }
}

fn open_manifest(folder: &Path) -> FileResult<File> {
    File::open(folder.join(MANIFEST)).map_err(|cause| match cause.kind() {
        ErrorKind::NotFound if folder.is_dir() => FileError::NotAnIndex,
        _ => cause.into(),
    })
}

/// Reads the header of a `file`, which must be this `part` of a folder.
fn start<'a>(reader: &'a mut &File, file: &'a File, part: &str) -> FileResult<Reading<'a>> {
    let reading = Reading::start(reader, Some(file))?;
    let mut values = reading.values();
    let section = Section { file: &mut values, prefix: String::new() };
    section.require(PART, section.value::<String>(PART)? == part, &format!("must be {part}")).map(|()| reading)
}

/// Reads a state file, on behalf of no device.
fn read_state(path: &Path) -> FileResult<Loaded> {
    let file = File::open(path)?;
    start(&mut &file, &file, STATE)?.finish(&Resources::new(&Device::cpu())?, &HashMap::new())
}

/// Says which of the folder's files has the fault.
fn blame(name: &str, error: FileError) -> FileError {
    let problem = match error {
        FileError::Io(cause) if cause.kind() == ErrorKind::NotFound => "it is missing".into(),
        FileError::Io(cause) => return io::Error::new(cause.kind(), format!("its file {name}: {cause}")).into(),
        FileError::NotAnIndex => "it does not begin as an index does".into(),
        FileError::Truncated { found, needed } => format!("it ends after {found} bytes, and needs at least {needed}"),
        FileError::Damaged { problem } => problem,
        other => return other,
    };
    FileError::Damaged { problem: format!("in its file {name}, {problem}") }
}
