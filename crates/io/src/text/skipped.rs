//! What a text file held beside its data.

use std::fmt;

/// The parts of a text file that were not data. Displays as a list: "a header line, an index column".
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Skipped {
    pub(crate) title_lines: usize,
    pub(crate) header: bool,
    pub(crate) index_columns: usize,
    pub(crate) empty_rows: usize,
}

impl Skipped {
    /// The lines of text above the header or the data.
    pub fn title_lines(&self) -> usize {
        self.title_lines
    }

    /// Whether a line named the columns.
    pub fn header(&self) -> bool {
        self.header
    }

    /// Whether the first column labelled the rows.
    pub fn index_column(&self) -> bool {
        self.index_columns > 0
    }

    /// The empty rows between the ids of a list. Among vectors, an empty row is invalid.
    pub fn empty_rows(&self) -> usize {
        self.empty_rows
    }

    pub(crate) fn include(&mut self, other: Self) {
        self.title_lines += other.title_lines;
        self.header |= other.header;
        self.index_columns = self.index_columns.max(other.index_columns);
        self.empty_rows += other.empty_rows;
    }

    /// Whether there is nothing to report.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let counts = [
            (self.title_lines, "a", "title line"),
            (self.header.into(), "a", "header line"),
            (self.index_columns, "an", "index column"),
            (self.empty_rows, "an", "empty row"),
        ];
        let parts = counts.into_iter().filter_map(|(count, article, name)| match count {
            0 => None,
            1 => Some(format!("{article} {name}")),
            _ => Some(format!("{count} {name}s")),
        });
        if self.is_empty() { f.write_str("nothing") } else { f.write_str(&parts.collect::<Vec<_>>().join(", ")) }
    }
}
