//! `--allow`: the only rows that may be found.

use std::path::Path;

use warpline_ann::{Filter, Index, Names};

use crate::Result;
use crate::id_list::IdList;
use crate::job::Job;
use crate::summary::count;

pub struct Allowed<'a>(IdList<'a>);

impl<'a> Allowed<'a> {
    pub fn read(path: Option<&'a Path>, names: &Names, job: &mut Job) -> Result<Option<Self>> {
        path.map(|path| IdList::read(path, names, job).map(Self)).transpose()
    }

    pub fn most_rows(&self) -> usize {
        self.0.labels.len()
    }

    pub fn filter(self, index: &Index, job: &mut Job) -> Result<Filter> {
        let filter = index.allow_ids(&job.res, &self.0.labels)?;
        self.report(filter.allowed(), filter.unknown(), job);
        Ok(filter)
    }

    /// The rising numbers of the allowed rows, of so many that have no other ids.
    pub fn rows(mut self, rows: usize, job: &mut Job) -> Vec<u64> {
        let mut listed = std::mem::take(&mut self.0.labels);
        listed.sort_unstable();
        listed.dedup();
        let unknown = listed.drain(listed.partition_point(|&row| row < rows as u64)..).len();
        self.report(listed.len(), unknown, job);
        listed
    }

    fn report(&self, allowed: usize, unknown: usize, job: &mut Job) {
        job.summary.line("allowed", count(allowed, "row", "rows")).field("allowed", allowed);
        self.0.note_unknown(unknown, &mut job.summary);
    }
}
