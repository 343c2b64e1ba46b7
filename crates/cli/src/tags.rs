//! The tags of a file's rows or queries.

use std::path::{Path, PathBuf};

use warpline_ann::{Index, Tag, Tags};
use warpline_io::{IdReader, RowIds, may_be_text};

use crate::Result;
use crate::id_list::{check_one_each, read_list};
use crate::input::VectorFile;
use crate::job::Job;

#[derive(clap::Args)]
#[group(id = "tagging")]
pub struct TagSource {
    /// One tag, such as a tenant, for all the rows or queries. A query finds only rows that have its tag
    #[arg(long, value_name = "TAG", conflicts_with_all = ["tags", "tag_column"], allow_negative_numbers = true)]
    tag: Option<String>,
    /// An integer or a string for each of them as its tag: text with one a line, .npy, Parquet or Arrow
    #[arg(long, value_name = "FILE")]
    pub tags: Option<PathBuf>,
    /// The column that has their tags: in that file, or else in their own Parquet, Arrow, .npz or .safetensors
    #[arg(long, value_name = "NAME")]
    tag_column: Option<String>,
}

/// A tag for every row of a file, also for those that are invalid.
pub struct FileTags(Vec<Tag>);

impl TagSource {
    pub fn is_given(&self) -> bool {
        self.tag.is_some() || self.tags.is_some() || self.tag_column.is_some()
    }

    /// They are of the kind that the `index` has, if it has any.
    pub fn read(&self, vectors: &VectorFile, index: Option<&Index>, job: &mut Job) -> Result<Option<FileTags>> {
        let (rows, is_text) = (vectors.rows_in_file(), index.and_then(Index::has_text_tags));
        let tags = match (&self.tag, &self.tags, &self.tag_column) {
            (None, None, None) => return Ok(None),
            (Some(tag), ..) => {
                let integer =
                    tag.parse::<i128>().ok().filter(|number| is_text != Some(true) && number.to_string() == *tag);
                vec![integer.map_or_else(|| tag.as_str().into(), Tag::from); rows]
            }
            (_, file, _) => self.read_file(file.as_deref().unwrap_or(vectors.path()), rows, is_text, job)?,
        };
        Ok(Some(FileTags(tags)))
    }

    fn read_file(&self, path: &Path, rows: usize, is_text: Option<bool>, job: &mut Job) -> Result<Vec<Tag>> {
        let reader = match (is_text, IdReader::new().for_rows(rows)) {
            (Some(true), reader) => reader.texts(&|_| false),
            (Some(false), reader) => reader.integers(),
            (None, reader) => reader,
        };
        let tags = match read_list(
            path,
            self.tag_column.iter().fold(reader, IdReader::column),
            "--tag-column or --query-tag-column",
            job,
        )? {
            RowIds::Integers(tags) => Vec::from_iter(tags.into_iter().map(Tag::from)),
            tags => tags.texts().iter().map(|tag| tag.as_str().into()).collect(),
        };
        // Kept, they would hide the row from its tenant. Dropped, they might show it to another.
        let is_padded = |tag: &Tag| matches!(tag, Tag::Text(text) if text.trim() != &**text);
        if let Some(row) = tags.iter().position(is_padded).filter(|_| may_be_text(path) && path.is_file()) {
            let cause =
                format!("{}, row {row}: the tag {:?} has spaces around it", path.display(), tags[row].to_string());
            return Err(format!("{cause}; remove them, or to keep them, give the tags in .npy or Parquet").into());
        }
        check_one_each(path, tags.len(), "tag", rows).map(|()| tags)
    }
}

impl FileTags {
    /// Of the rows that are not passed over.
    pub fn of(&self, vectors: &VectorFile) -> Tags {
        vectors.row_numbers().map(|row| Some(&self.0[row])).collect()
    }
}
