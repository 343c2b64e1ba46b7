//! What is searched: a saved index, or vectors of which one is still to be built.

use std::path::Path;

use warpline_ann::{BuildParams, Index, Metric, Names, SearchParams};

use crate::Result;
use crate::columns::Columns;
use crate::index::file;
use crate::input::VectorFile;
use crate::job::Job;
use crate::labels::Labels;

pub enum Source<'a> {
    Saved(Index),
    Vectors(Box<(VectorFile<'a>, Option<Labels>)>, Metric),
}

impl<'a> Source<'a> {
    pub fn read(path: &'a Path, columns: &Columns, metric: Option<Metric>, job: &mut Job) -> Result<Self> {
        if !Index::is_index_file(path) {
            let mut vectors = VectorFile::read(path, columns, job).map_err(|error| match error.downcast_ref() {
                Some(warpline_io::Error::Extension { .. }) => {
                    format!("{error}. Nor does it start as a Warpline index does").into()
                }
                _ => error,
            })?;
            let labels = Labels::of(&mut vectors, None, None, job)?;
            return Ok(Self::Vectors(Box::new((vectors, labels)), metric.unwrap_or(Metric::L2)));
        }
        let name = path.display();
        if columns.id_column.is_some() {
            return Err(format!("{name} is an index, which has its own ids; leave out --id-column").into());
        }
        let index = job.timed("open", |res| file::open(res, path))?;
        match metric {
            Some(asked) if asked != index.metric() => {
                let cause = format!("{name} was built for {}, not {asked}", index.metric());
                Err(format!("{cause}; leave out --metric, or build another index").into())
            }
            _ => Ok(Self::Saved(index)),
        }
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Saved(index) => index.len(),
            Self::Vectors(read, _) => read.0.rows(),
        }
    }

    pub fn dim(&self) -> usize {
        match self {
            Self::Saved(index) => index.dim(),
            Self::Vectors(read, _) => read.0.dim(),
        }
    }

    pub fn metric(&self) -> Metric {
        match self {
            Self::Saved(index) => index.metric(),
            Self::Vectors(_, metric) => *metric,
        }
    }

    /// Lends the table of names, which may hold a string for every row.
    pub fn with_names<R>(&self, work: impl FnOnce(&Names) -> R) -> R {
        match self {
            Self::Saved(index) => work(&index.names()),
            Self::Vectors(read, _) => work(read.1.as_ref().map_or(&Names::default(), |labels| &labels.names)),
        }
    }

    /// Whether a saved index has this id, or vectors have a row of this number.
    pub fn contains(&self, id: u64) -> bool {
        match self {
            Self::Saved(index) => index.contains(id),
            Self::Vectors(read, _) => read.0.has_row(id as usize),
        }
    }

    /// Builds a graph only if the `search` of so many `queries` would repay it.
    pub fn into_index(self, queries: usize, search: &SearchParams, job: &mut Job) -> Result<Index> {
        let index = match self {
            Self::Saved(index) => index,
            Self::Vectors(read, metric) => {
                let (vectors, labels) = *read;
                let params = BuildParams::new(metric).for_one_search(&job.res, vectors.rows(), queries, search);
                job.timed("build", |res| vectors.into_index(res, &params, None, labels))?
            }
        };
        job.summary.index(&index);
        Ok(index)
    }
}
