//! Decides where the data starts. A line that might be a damaged row is left as data, to be refused with its cause.

use super::cells::{is_name, is_number};
use super::records::Record;

pub(super) struct Preamble {
    pub title_lines: usize,
    pub header: bool,
    pub index_column: bool,
}

impl Preamble {
    pub fn find(head: &[Record], are_ids: bool) -> Self {
        let width = head.last().map_or(0, Record::len);
        let words = head.iter().take_while(|record| is_words(record, width)).count();
        let (above, rest) = head.split_at(words);
        let titled = Self { title_lines: words, header: false, index_column: false };
        let Some((first, below)) = rest.split_first() else { return titled };

        // pandas names columns 0, 1, 2..., after a cell for the index unless told to leave that out.
        let has_rows = !below.is_empty();
        if has_rows && first.len() > 1 && !is_number(&first.cell(0)) && counts_from(0, first.cells().skip(1)) {
            let label_column =
                !first.cell(0).is_empty() && above.last().is_some_and(|names| names.len() == first.len());
            if !label_column {
                return Self { header: true, index_column: true, ..titled };
            }
        }
        // Other numbers as names, such as years, are told from a row with a gap by the index below the gap.
        if below.len() > 1 && first.cell(0).is_empty() && counts_from(0, below.iter().map(|record| record.cell(0))) {
            return Self { header: true, index_column: true, ..titled };
        }
        if let Some(names) = above.last() {
            let headed = |index_column| Self { title_lines: words - 1, header: true, index_column };
            let indexed = first.len() > 1 && names_an_index(&names.cell(0), are_ids);
            if names.len() == first.len() || (indexed && names.len() > first.len()) {
                return headed(indexed);
            }
            // R's write.table gives its row numbers no cell in the header.
            let numbered = has_rows && counts_from(1, rest.iter().map(|record| record.cell(0)));
            if names.len() > 1 && names.len() + 1 == first.len() && numbered {
                return headed(true);
            }
        }
        // A lone 0 is a header only above floats as pandas writes them, which always have a point or an exponent.
        let like_pandas = first.len() > 1 || below.iter().all(|record| record.cell(0).contains(['.', 'e']));
        Self { header: !are_ids && has_rows && like_pandas && counts_from(0, first.cells()), ..titled }
    }

    pub fn lines(&self) -> usize {
        self.title_lines + usize::from(self.header)
    }
}

/// Whether this is a title or a line of names, above rows that have `width` cells.
fn is_words(record: &Record, width: usize) -> bool {
    if record.cells().any(|cell| is_number(&cell)) {
        record.len() != width && is_name(&record.cell(0))
    } else {
        record.cells().any(|cell| is_name(&cell))
    }
}

fn names_an_index(name: &str, are_ids: bool) -> bool {
    match name.to_ascii_lowercase().as_str() {
        "" | "unnamed: 0" | "index" => true,
        "id" => !are_ids,
        _ => false,
    }
}

fn counts_from(first: usize, cells: impl Iterator<Item = impl AsRef<str>>) -> bool {
    (first..).zip(cells).all(|(count, cell)| cell.as_ref() == count.to_string())
}
