//! `--truth`: a file of each query's true neighbours.

use std::path::Path;

use warpline_ann::{Hits, Index, Metric, Queries};
use warpline_device::Resources;
use warpline_io::{Ids, read_ids};

use crate::Result;
use crate::input::VectorFile;
use crate::reading::note_skipped;
use crate::source::Source;
use crate::summary::{Summary, count};

pub struct Truth<'a> {
    path: &'a Path,
    /// The first k of each query's row.
    ids: Vec<u64>,
}

impl<'a> Truth<'a> {
    /// Reads the file and checks it against a search of `source` for the `k` nearest to each query `asked`.
    pub fn read(path: &'a Path, asked: &VectorFile, source: &Source, k: usize, summary: &mut Summary) -> Result<Self> {
        let (file, queries) = (read_ids(path)?, asked.rows_in_file());
        note_skipped(path, file.skipped(), summary);
        let name = path.display();
        let (mut table, mut columns) = (file.values(), file.column_count());
        if queries == 1 && columns == 1 && !table.is_empty() {
            columns = table.len();
        } else if file.rows() == queries + 1 && table[..columns].iter().copied().eq(0..columns as u64) {
            // Only the number of queries tells pandas' header from a row of ids.
            table = &table[columns..];
            summary.note(format!("{name}: skipped a header line"));
        }

        if table.len() / columns != queries {
            let (found, wanted) = (count(file.rows(), "row", "rows"), count(queries, "query", "queries"));
            return Err(format!("{name} has {found} for {wanted}; it needs one row of ids for each query").into());
        }
        if columns < k {
            let found = count(columns, "id", "ids");
            return Err(format!("{name} has {found} for each query, but k is {k}; use -k {columns}, or --check").into());
        }
        let ids: Vec<u64> = table.chunks(columns).flat_map(|row| &row[..k]).copied().collect();
        if let Some(at) = ids.iter().position(|&id| id != Ids::MISSING && !source.contains(id)) {
            let rows = source.rows();
            let cause = format!("{name}, row {}: the id {} is not among the {rows} vectors", at / k, ids[at]);
            return Err(format!("{cause}; use the truth for these vectors, counted from 0, or --check").into());
        }
        Ok(Self { path, ids: asked.row_numbers().flat_map(|row| &ids[row * k..][..k]).copied().collect() })
    }

    pub fn measure(
        &self,
        res: &Resources,
        index: &Index,
        queries: &Queries,
        hits: &Hits,
        summary: &mut Summary,
    ) -> Result<()> {
        let (name, metric) = (self.path.display(), index.metric());
        let truth = index.score(res, queries, &self.ids, hits.k())?;
        let recall = hits.recall(res, &truth)?;
        summary.recall(recall, &name);

        // Recall is counted by distance, so a truth made for other data would pass any search in silence.
        let (found, listed) = (hits.distances().to_vec(res)?, truth.distances().to_vec(res)?);
        let beats = |(&found, &listed): (&f32, &f32)| {
            let gain = if metric == Metric::Dot { found - listed } else { listed - found };
            gain > 1e-4 * listed.abs() + 1e-6
        };
        let rows = found.chunks(hits.k()).zip(listed.chunks(hits.k()));
        let beaten = rows.filter(|(found, listed)| found.iter().zip(*listed).any(beats)).count();
        if beaten > 0 {
            summary.note(format!(
                "{name}: the search found nearer vectors than it lists for {}, so recall may be overstated; \
                 was it made for these vectors and {metric}?",
                count(beaten, "query", "queries")
            ));
        }
        Ok(())
    }
}
