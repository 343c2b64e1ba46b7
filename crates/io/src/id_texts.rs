//! A list of ids that may be any text.

use std::io::read_to_string;
use std::path::Path;

use crate::format::Format;
use crate::input::Input;
use crate::{Error, List, Result, read_list};

/// Reads ids as text: one column of a `.csv` or `.tsv`, which may be quoted; the integers of a `.npy`; or else each line
/// as it stands. Empty lines are left out, and a header is an id like any other.
pub fn read_id_texts(path: impl AsRef<Path>) -> Result<Vec<String>> {
    let path = path.as_ref();
    if Format::of(path) == Some(Format::Npy) {
        return integers(read_list(path)?).ok_or_else(|| Error::in_file(path, "ids must be of an integer type"));
    }
    let text = read_to_string(Input::open_even_if_empty(path)?.file).map_err(|cause| Error::read(path, cause))?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(&text);
    let separator = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "csv" => b',',
        Some(extension) if extension == "tsv" => b'\t',
        _ => return Ok(text.lines().filter(|line| !line.is_empty()).map(String::from).collect()),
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

fn integers(list: List) -> Option<Vec<String>> {
    macro_rules! texts {
        ($($type:ident)*) => {
            match list {
                $(List::$type(ids) => Some(ids.iter().map(ToString::to_string).collect()),)*
                _ => None,
            }
        };
    }
    texts!(U8 U16 U32 U64 I8 I16 I32 I64)
}
