//! Tables of results, in a file or on standard output.

use std::iter::repeat_n;
use std::path::Path;

use warpline_ann::{Names, NeighborBatch};
use warpline_io::{Cells, Reals, RecordsWriter, RowIds, SparseMatrix, Staged, write_tsv};

use crate::labels::ids_of;
use crate::{Result, output};

pub const ID_COLUMN: &str = "id";
pub const PAIR_COLUMNS: [&str; 4] = ["query", "rank", "id", "distance"];
pub const GROUP_COLUMNS: [&str; 2] = ["id", "group"];
pub const CLUSTER_COLUMNS: [&str; 2] = ["id", "cluster"];

/// With no file, it is printed.
pub struct Table(Option<RecordsWriter>);

impl Table {
    pub fn new(path: Option<&Path>) -> warpline_io::Result<Self> {
        path.map(RecordsWriter::new).transpose().map(Self)
    }

    pub fn destination(&self) -> Option<&Path> {
        self.0.as_ref().map(RecordsWriter::destination)
    }

    /// A record for each entry of `pairs`, whose rows are the `queries` and whose columns the `ids`.
    pub fn write_pairs(self, pairs: &SparseMatrix, queries: &RowIds, ids: &RowIds) -> Result<Option<Staged>> {
        let lengths = || pairs.offsets().windows(2).map(|ends| ends[1] - ends[0]);
        let rows = Vec::from_iter((0..).zip(lengths()).flat_map(|(row, len)| repeat_n(row, len as usize)));
        let ranks = Vec::from_iter(lengths().flat_map(|len| 0..len));
        let distances = match pairs.values() {
            Reals::F32(values) => Cells::F32(values),
            Reals::F64(values) => Cells::F64(values),
            _ => unreachable!("distances are computed in f32 or f64"),
        };
        let (query, id) = (Cells::Ids(queries, &rows), Cells::Ids(ids, pairs.columns()));
        self.write(PAIR_COLUMNS, [query, Cells::Numbers(&ranks), id, distances])
    }

    /// As [`Self::write_pairs`], to its file, for the neighbours that `search` gives a batch at a time.
    pub fn write_neighbors(
        self,
        names: &Names,
        search: impl FnOnce(&mut dyn FnMut(NeighborBatch) -> Result<()>) -> Result<()>,
    ) -> Result<Staged> {
        let mut all_ids = None;
        self.0.expect("it has a file").stage_batches(|write| {
            search(&mut |NeighborBatch { ids, rows, k, columns, distances, .. }| {
                let ids = all_ids.get_or_insert_with(|| ids_of(ids, names));
                let (rows, ranks): (Vec<_>, Vec<_>) =
                    rows.flat_map(|row| (0..k as u64).map(move |rank| (row as u64, rank))).unzip();
                let columns = Vec::from_iter(columns.iter().map(|&column| u64::from(column)));
                let cells =
                    [Cells::Ids(ids, &rows), Cells::Numbers(&ranks), Cells::Ids(ids, &columns), Cells::F32(distances)];
                Ok(write(&Vec::from_iter(PAIR_COLUMNS.into_iter().zip(cells)))?)
            })
        })
    }

    /// `firsts` has the first row of each row's group.
    pub fn write_groups(self, ids: &RowIds, firsts: &[u64]) -> Result<Option<Staged>> {
        let rows = Vec::from_iter(0..firsts.len() as u64);
        self.write(GROUP_COLUMNS, [Cells::Ids(ids, &rows), Cells::Ids(ids, firsts)])
    }

    pub fn write_clusters(self, ids: &RowIds, labels: &[u32]) -> Result<Option<Staged>> {
        let (rows, labels): (Vec<u64>, Vec<u64>) = (0..).zip(labels.iter().map(|&label| u64::from(label))).unzip();
        self.write(CLUSTER_COLUMNS, [Cells::Ids(ids, &rows), Cells::Numbers(&labels)])
    }

    fn write<const N: usize>(self, names: [&str; N], cells: [Cells; N]) -> Result<Option<Staged>> {
        let columns = Vec::from_iter(names.into_iter().zip(cells));
        match self.0 {
            Some(writer) => Ok(Some(writer.stage(&columns)?)),
            None => output::print(|out| write_tsv(out, &columns)).map(|()| None),
        }
    }
}
