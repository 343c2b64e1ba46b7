//! Where the pairs or the groups go: a file, or standard output.

use std::iter::once;

use warpline_io::{Error, Reals, RowIds, SparseMatrix, SparseWriter, Staged};

use super::Args;
use crate::Result;
use crate::destination::{self, Kind};
use crate::job::Job;
use crate::summary::count;
use crate::table::Table;

pub struct Answer {
    /// Of each row.
    pub ids: RowIds,
    pub found: Found,
    /// Each row's product with itself, if the result is a matrix of products.
    pub own_products: Option<Vec<f64>>,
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
    Table(Table),
    Matrix(SparseWriter),
}

impl Output {
    pub fn new(args: &Args) -> Result<Self> {
        let inputs = args.inputs();
        if let Some(path) = args.matrix_path() {
            let writer = SparseWriter::new(path)?;
            destination::check(writer.destination(), Kind::Sparse, &inputs)?;
            return Ok(Self::Matrix(writer));
        }
        let table = Table::new(args.output.as_deref()).map_err(|error| match error {
            Error::Extension { .. } if !args.groups => format!("{error}, or .npz for a matrix"),
            _ => error.to_string(),
        })?;
        table.destination().map_or(Ok(()), |path| destination::check(path, Kind::Results, &inputs))?;
        Ok(Self::Table(table))
    }

    pub fn write(self, Answer { ids, found, own_products }: Answer, job: &mut Job) -> Result<()> {
        job.end_progress();
        match &found {
            Found::Pairs(pairs) => job.summary.pairs(pairs.columns().len()),
            Found::Groups(firsts) => {
                let groups = (0..).zip(firsts).filter(|&(row, &first)| row == first).count();
                let repeats =
                    count(firsts.len() - groups, "row is not its group's first", "rows are not their group's first");
                job.summary.line("groups", format!("{groups}; {repeats}")).field("groups", groups);
            }
        }
        let file = match (self, found) {
            (Self::Table(table), Found::Groups(firsts)) => table.write_groups(&ids, &firsts)?,
            (Self::Table(table), Found::Pairs(pairs)) => table.write_pairs(&pairs, &ids, &ids)?,
            (Self::Matrix(writer), Found::Pairs(pairs)) => {
                let diagonal = |row: u64| own_products.as_ref().map_or(0.0, |products| products[row as usize]);
                Some(writer.ids(ids).stage(&with_diagonal(&pairs, diagonal)?)?)
            }
            (Self::Matrix(_), Found::Groups(_)) => unreachable!("groups always get a table"),
        };
        Ok(Staged::publish_all(file)?)
    }
}

/// Puts each row first among its own entries. scikit-learn's estimators drop a row's first entry as itself.
fn with_diagonal(matrix: &SparseMatrix, diagonal: impl Fn(u64) -> f64) -> Result<SparseMatrix> {
    fn led_by<T: Copy>(offsets: &[u64], entries: &[T], first: impl Fn(u64) -> T) -> Vec<T> {
        let rows = (0..).zip(offsets.windows(2)).map(|(row, ends)| (row, &entries[ends[0] as usize..ends[1] as usize]));
        rows.flat_map(|(row, entries)| once(first(row)).chain(entries.iter().copied())).collect()
    }
    let offsets = matrix.offsets();
    let values = match matrix.values() {
        Reals::F32(values) => Reals::F32(led_by(offsets, values, |row| diagonal(row) as f32)),
        Reals::F64(values) => Reals::F64(led_by(offsets, values, diagonal)),
        _ => unreachable!("distances are computed in f32 or f64"),
    };
    let (columns, offsets) =
        (led_by(offsets, matrix.columns(), |row| row), (0..).zip(offsets).map(|(row, at)| row + at));
    Ok(SparseMatrix::new(offsets.collect(), columns, values, matrix.column_count())?)
}
