//! Where the hits go: files, standard output, or both.

use std::borrow::Cow;
use std::io::{self, Write};

use warpline_ann::{Hits, Metric};
use warpline_device::Resources;
use warpline_io::{DistancesWriter, IdsWriter};

use super::Args;
use crate::summary::Summary;
use crate::{Result, output};

/// Past this many missing hits, 2 GiB of ids, k is surely a mistake.
const MAX_PADDING: usize = 1 << 28;

pub struct Outputs {
    ids: Option<IdsWriter>,
    distances: Option<DistancesWriter>,
    k: usize,
}

impl Outputs {
    pub fn new(args: &Args) -> Result<Self> {
        let ids = args.output.as_ref().map(IdsWriter::new).transpose()?;
        let distances = args.distances.as_ref().map(DistancesWriter::new).transpose()?;
        let paths = ids.iter().map(IdsWriter::destination).chain(distances.iter().map(DistancesWriter::destination));
        output::check_distinct(&paths.collect::<Vec<_>>(), &args.inputs())?;
        Ok(Self { ids, distances, k: args.k })
    }

    /// Files have k columns however few rows there are to find.
    pub fn check_size(&self, queries: usize, rows: usize) -> Result<()> {
        let padding = self.k.saturating_sub(rows).saturating_mul(queries);
        if padding > MAX_PADDING && (self.ids.is_some() || self.distances.is_some()) {
            let k = self.k;
            let cause =
                format!("k is {k} but there are only {rows} vectors, which would fill the output with missing hits");
            return Err(format!("{cause}; use -k {}", rows.max(1)).into());
        }
        Ok(())
    }

    /// Publishes the files last, so that no failure leaves one behind.
    pub fn write(self, res: &Resources, hits: &Hits, metric: Metric, summary: &mut Summary) -> Result<()> {
        let (ids, distances) = (hits.ids().to_vec(res)?, hits.distances().to_vec(res)?);
        if distances.iter().zip(&ids).any(|(distance, &id)| distance.is_infinite() && id != Hits::MISSING) {
            summary.note("some distances are too large for f32, so those hits tie; scale the vectors down".into());
        }
        let (found, k) = (hits.k(), self.k);
        let prints = self.ids.is_none();
        let mut files = Vec::new();
        if let Some(writer) = self.ids {
            files.push(writer.stage(&widen(&ids, found, k, Hits::MISSING), k)?);
        }
        if let Some(writer) = self.distances {
            let missing = if metric == Metric::Dot { f32::NEG_INFINITY } else { f32::INFINITY };
            files.push(writer.stage(&widen(&distances, found, k, missing), k)?);
        }
        if prints {
            output::print(|out| write_lines(out, &ids, &distances, found))?;
        }
        files.into_iter().try_for_each(|file| Ok(file.publish()?))
    }
}

/// Pads rows of `from` values to `to` values.
fn widen<T: Copy>(values: &[T], from: usize, to: usize, missing: T) -> Cow<'_, [T]> {
    if from == to {
        return values.into();
    }
    values.chunks(from).flat_map(|row| row.iter().copied().chain(std::iter::repeat_n(missing, to - from))).collect()
}

fn write_lines(out: &mut impl Write, ids: &[u64], distances: &[f32], k: usize) -> io::Result<()> {
    writeln!(out, "query\trank\tid\tdistance")?;
    for (position, (&id, distance)) in ids.iter().zip(distances).enumerate() {
        if id != Hits::MISSING {
            writeln!(out, "{}\t{}\t{id}\t{distance}", position / k, position % k)?;
        }
    }
    Ok(())
}
