//! The options that settle what a file leaves open, and the advice that names them.

use std::path::{Path, PathBuf};

use warpline_ann::Index;
use warpline_io::{Error, Setting, Skipped, may_be_text};

use crate::Result;
use crate::summary::Summary;

#[derive(clap::Args, Clone)]
pub struct Reading {
    /// Text starts with a header that could pass for data. Among several text files, this is for those in doubt, or for FILE
    #[arg(long, global = true, value_name = "FILE", num_args = 0..=1, require_equals = true)]
    header: Option<Vec<PathBuf>>,

    /// Text starts with data that could pass for a header; likewise
    #[arg(long, global = true, value_name = "FILE", num_args = 0..=1, require_equals = true)]
    no_header: Option<Vec<PathBuf>>,

    /// So many first columns of vectors in text are an index; among several text files, in those in doubt
    #[arg(long, global = true, value_name = "N")]
    index_columns: Option<usize>,

    /// The column to read in a list of ids: its name, its number from 1, or `all`
    #[arg(long, global = true, value_name = "COLUMN")]
    pub list_column: Option<String>,

    #[arg(skip)]
    has_several_texts: bool,
}

/// What the user has said of one file.
#[derive(Clone, Copy)]
pub struct Stated {
    pub header: Option<bool>,
    pub index_columns: Option<usize>,
}

pub const SKIP_ADVICE: &str = "; --skip-invalid passes over such rows";

impl Reading {
    /// A command that reads several files says which, so that an answer about one takes no row from another.
    pub fn set_inputs<'a>(&mut self, inputs: impl IntoIterator<Item = &'a Path>) {
        let is_text = |path: &&Path| may_be_text(path) && !Index::is_index_file(path);
        self.has_several_texts = inputs.into_iter().filter(is_text).count() > 1;
    }

    /// Calls `read` again if it raises a doubt that an option settles, and notes what it skipped.
    pub fn read<T>(
        &self,
        path: &Path,
        column_option: &str,
        summary: &mut Summary,
        read: impl Fn(Stated) -> warpline_io::Result<(T, Skipped)>,
    ) -> Result<T> {
        let general = self.header_if(<[PathBuf]>::is_empty)?;
        let own = self.header_if(|files| files.iter().any(|file| is_same_name(file, path)))?;
        let mut stated = match self.has_several_texts {
            true => Stated { header: own, index_columns: None },
            false => Stated { header: own.or(general), index_columns: self.index_columns },
        };
        let (data, skipped) = loop {
            let error = match read(stated) {
                Ok(read) => break read,
                Err(error) => error,
            };
            match error.setting() {
                Some(Setting::Header) if stated.header.is_none() && general.is_some() => stated.header = general,
                Some(Setting::IndexColumns { least, .. })
                    if stated.index_columns.is_none() && self.index_columns >= Some(least) =>
                {
                    stated.index_columns = self.index_columns;
                }
                _ => return Err(self.advise(error, path, column_option)),
            }
        };
        note_skipped(path, &skipped, summary);
        if general == Some(true) && stated.header.is_none() && !skipped.header() && may_be_text(path) && path.is_file()
        {
            summary.note(format!(
                "{0}: the first line is read as data; if it is a header, pass --header={0}",
                path.display()
            ));
        }
        Ok(data)
    }

    fn header_if(&self, applies: impl Fn(&[PathBuf]) -> bool) -> Result<Option<bool>> {
        match [&self.header, &self.no_header].map(|files| files.as_deref().is_some_and(&applies)) {
            [true, true] => Err("--header and --no-header disagree; give each its file, as in --header=FILE".into()),
            [header, no_header] => Ok((header || no_header).then_some(header)),
        }
    }

    fn advise(&self, error: Error, path: &Path, column_option: &str) -> Box<dyn std::error::Error> {
        let remedy = match error.setting() {
            Some(Setting::Header) => {
                let file = if self.has_several_texts { format!("={}", path.display()) } else { String::new() };
                format!("; pass --header{file} if it is a header, or --no-header{file} if not")
            }
            Some(Setting::IndexColumns { least, likely }) => {
                format!("; pass --index-columns {likely} to leave it out, or --index-columns {least} to keep it")
            }
            Some(Setting::Column) => format!("; pick one with {column_option}"),
            Some(Setting::ColumnOrAll) => {
                format!("; pick one with {column_option}, or take every cell with --list-column all")
            }
            Some(Setting::SkipInvalid) => SKIP_ADVICE.into(),
            _ => return error.into(),
        };
        format!("{error}{remedy}").into()
    }
}

fn is_same_name(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

pub fn note_skipped(path: &Path, skipped: &Skipped, summary: &mut Summary) {
    if !skipped.is_empty() {
        summary.note(format!("{}: skipped {skipped}", path.display()));
    }
}
