//! Where the pairs or the groups go: a file, or standard output.

use std::iter::{once, repeat_n};

use warpline_io::{Cells, Error, Reals, RecordsWriter, RowIds, SparseMatrix, SparseWriter, write_tsv};

use super::Args;
use crate::job::Job;
use crate::summary::count;
use crate::{Result, output};

pub struct Answer {
    /// Of each row.
    pub ids: RowIds,
    pub found: Found,
}

pub enum Found {
    Pairs(SparseMatrix),
    /// The first row of each row's group.
    Groups(Vec<u64>),
}

impl Found {
    pub fn groups(firsts: &[u32]) -> Self {
        Self::Groups(firsts.iter().map(|&first| first.into()).collect())
    }
}

pub enum Output {
    Printed,
    Table(RecordsWriter),
    Matrix(SparseWriter),
}

impl Output {
    pub fn new(args: &Args) -> Result<Self> {
        let Some(path) = &args.output else { return Ok(Self::Printed) };
        let is_npz = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npz"));
        if is_npz && !args.groups {
            let writer = SparseWriter::new(path)?;
            output::check_distinct(&[writer.destination()], &[&args.source])?;
            return Ok(Self::Matrix(writer));
        }
        let writer = RecordsWriter::new(path).map_err(|error| match error {
            Error::Extension { .. } if !args.groups => format!("{error}, or .npz for a matrix"),
            _ => error.to_string(),
        })?;
        output::check_distinct(&[writer.destination()], &[&args.source])?;
        Ok(Self::Table(writer))
    }

    pub fn write(self, Answer { ids, found }: Answer, job: &mut Job) -> Result<()> {
        job.stage("writing");
        match found {
            Found::Groups(firsts) => {
                let rows = Vec::from_iter(0..firsts.len() as u64);
                let groups = rows.iter().zip(&firsts).filter(|(row, first)| row == first).count();
                let repeats =
                    count(rows.len() - groups, "row is not its group's first", "rows are not their group's first");
                job.summary.line("groups", format!("{groups}; {repeats}")).field("groups", groups);
                self.write_table(&[("id", Cells::Ids(&ids, &rows)), ("group", Cells::Ids(&ids, &firsts))], job)
            }
            Found::Pairs(matrix) => {
                let pairs = matrix.columns().len();
                job.summary.line("pairs", pairs.to_string()).field("pairs", pairs);
                self.write_pairs(&matrix, ids, job)
            }
        }
    }

    fn write_pairs(self, matrix: &SparseMatrix, ids: RowIds, job: &mut Job) -> Result<()> {
        if let Self::Matrix(writer) = self {
            return Ok(writer.ids(ids).stage(&with_diagonal(matrix)?)?.publish()?);
        }
        let lengths = || matrix.offsets().windows(2).map(|ends| ends[1] - ends[0]);
        let queries = Vec::from_iter((0..).zip(lengths()).flat_map(|(row, len)| repeat_n(row, len as usize)));
        let ranks = Vec::from_iter(lengths().flat_map(|len| 0..len));
        let distances = match matrix.values() {
            Reals::F32(values) => Cells::F32(values),
            Reals::F64(values) => Cells::F64(values),
            _ => unreachable!("distances are computed in f32 or f64"),
        };
        let (query, id) = (Cells::Ids(&ids, &queries), Cells::Ids(&ids, matrix.columns()));
        self.write_table(
            &[("query", query), ("rank", Cells::Numbers(&ranks)), ("id", id), ("distance", distances)],
            job,
        )
    }

    fn write_table(self, columns: &[(&str, Cells)], job: &mut Job) -> Result<()> {
        if let Self::Table(writer) = self {
            if let Cells::Ids(ids, _) = columns[0].1 {
                output::note_formulas(ids, writer.destination(), &mut job.summary);
            }
            return Ok(writer.stage(columns)?.publish()?);
        }
        job.end_progress();
        output::print(|out| write_tsv(out, columns))
    }
}

/// Puts each row first among its own entries, at 0. scikit-learn's estimators drop a row's first entry as itself.
fn with_diagonal(matrix: &SparseMatrix) -> Result<SparseMatrix> {
    fn led_by<T: Copy>(offsets: &[u64], entries: &[T], first: impl Fn(u64) -> T) -> Vec<T> {
        let rows = (0..).zip(offsets.windows(2)).map(|(row, ends)| (row, &entries[ends[0] as usize..ends[1] as usize]));
        rows.flat_map(|(row, entries)| once(first(row)).chain(entries.iter().copied())).collect()
    }
    let offsets = matrix.offsets();
    let values = match matrix.values() {
        Reals::F32(values) => Reals::F32(led_by(offsets, values, |_| 0.0)),
        Reals::F64(values) => Reals::F64(led_by(offsets, values, |_| 0.0)),
        _ => unreachable!("distances are computed in f32 or f64"),
    };
    let (columns, offsets) =
        (led_by(offsets, matrix.columns(), |row| row), (0..).zip(offsets).map(|(row, at)| row + at));
    Ok(SparseMatrix::new(offsets.collect(), columns, values, matrix.column_count())?)
}
