//! A list of ids: integers of either sign, or any text.

use std::io::read_to_string;
use std::path::Path;

use crate::format::Format;
use crate::input::Input;
use crate::text::{self, Integers};
use crate::{Error, List, Result, Skipped, read_ids, read_list};

/// Reads one column or one row of integers, in any format of [`read_ids`], and says what else text held.
///
/// ```
/// # use warpline_io::read_id_integers;
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("ids.csv");
/// std::fs::write(&path, "id\n7\n-2\n")?;
/// let (ids, skipped) = read_id_integers(&path)?;
/// assert_eq!((ids, skipped.header()), (vec![7, -2], true));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_id_integers(path: impl AsRef<Path>) -> Result<(Vec<i128>, Skipped)> {
    let path = path.as_ref();
    let (ids, columns, skipped) = match Format::of(path) {
        Some(Format::Text(_)) | None => {
            let table = text::read(Input::open_even_if_empty(path)?, Integers)?;
            (table.values, table.columns, table.skipped)
        }
        Some(Format::Npy) if let Some(ids) = read_list(path).ok().and_then(integers) => (ids, 1, Skipped::default()),
        Some(_) => {
            let table = read_ids(path)?;
            (table.values().iter().map(|&id| id.into()).collect(), table.column_count(), Skipped::default())
        }
    };
    // A second column may be a score or a count, and must not be taken for rows to delete.
    if columns > 1 && (ids.len() > columns || skipped.header()) {
        let reason = format!("it has {} rows of {columns} values; give one column of ids", ids.len() / columns);
        return Err(Error::in_file(path, reason));
    }
    Ok((ids, skipped))
}

/// Reads ids as text: one column of a `.csv` or `.tsv`, which may be quoted; the integers of a `.npy`; or else each line
/// as it stands. Empty lines are left out, and a header is an id like any other.
///
/// ```
/// # use warpline_io::read_id_texts;
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("ids.csv");
/// std::fs::write(&path, "cat\n\"dog, small\"\n")?;
/// assert_eq!(read_id_texts(&path)?, ["cat", "dog, small"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn read_id_texts(path: impl AsRef<Path>) -> Result<Vec<String>> {
    let path = path.as_ref();
    if Format::of(path) == Some(Format::Npy) {
        return Ok(read_id_integers(path)?.0.iter().map(i128::to_string).collect());
    }
    let text = read_to_string(Input::open_even_if_empty(path)?.file).map_err(|cause| Error::read(path, cause))?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    let separator = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "csv" => b',',
        Some(extension) if extension == "tsv" => b'\t',
        _ => return Ok(text.split(['\r', '\n']).filter(|line| !line.is_empty()).map(String::from).collect()),
    };
    let reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes());
    let only_cell = |record: csv::Result<csv::StringRecord>| {
        let record = record.map_err(|cause| Error::read(path, cause))?;
        if record.iter().skip(1).all(str::is_empty) {
            return Ok(record[0].to_owned());
        }
        let reason = format!("there are {} cells; give one column of ids, and quote those that need it", record.len());
        Err(Error::in_line(path, record.position().map_or(1, csv::Position::line), reason))
    };
    reader.into_records().map(only_cell).collect()
}

fn integers(list: List) -> Option<Vec<i128>> {
    macro_rules! widened {
        ($($type:ident)*) => {
            match list {
                $(List::$type(ids) => Some(ids.into_iter().map(i128::from).collect()),)*
                _ => None,
            }
        };
    }
    widened!(U8 U16 U32 U64 I8 I16 I32 I64)
}
