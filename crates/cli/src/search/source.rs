//! What is searched: a saved index, or vectors of which one is still to be built.

use warpline_ann::Index;

use super::Args;
use crate::Result;
use crate::index::file;
use crate::input::VectorFile;
use crate::job::Job;

pub enum Source<'a> {
    Saved(Index),
    Vectors(VectorFile<'a>),
}

impl<'a> Source<'a> {
    pub fn read(args: &'a Args, job: &mut Job) -> Result<Self> {
        let path = &args.source;
        if !Index::is_index_file(path) {
            return VectorFile::read(path, &mut job.summary).map(Self::Vectors).map_err(|error| {
                match error.downcast_ref() {
                    Some(warpline_io::Error::Extension { .. }) => format!("{error}; nor is it a Warpline index").into(),
                    _ => error,
                }
            });
        }
        let index = job.timed("open", |res| file::open(res, path))?;
        match args.metric {
            Some(asked) if asked != index.metric() => {
                let cause = format!("{} was built for {}, not {asked}", path.display(), index.metric());
                Err(format!("{cause}; leave out --metric, or build another index").into())
            }
            _ => Ok(Self::Saved(index)),
        }
    }

    pub fn rows(&self) -> usize {
        match self {
            Self::Saved(index) => index.len(),
            Self::Vectors(vectors) => vectors.rows(),
        }
    }

    pub fn dim(&self) -> usize {
        match self {
            Self::Saved(index) => index.dim(),
            Self::Vectors(vectors) => vectors.dim(),
        }
    }

    pub fn contains(&self, id: u64) -> bool {
        match self {
            Self::Saved(index) => index.contains(id),
            Self::Vectors(vectors) => id < vectors.rows() as u64,
        }
    }

    pub fn into_index(self, args: &Args, job: &mut Job) -> Result<Index> {
        match self {
            Self::Saved(index) => Ok(index),
            Self::Vectors(vectors) => {
                job.timed("build", |res| vectors.into_index(res, &args.build_params(), None, None))
            }
        }
    }
}
