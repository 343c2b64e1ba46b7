//! Where the hits go: files, standard output, or both.

use std::borrow::Cow;
use std::io::{self, Write};

use warpline_ann::{Hits, Index, Metric, Names};
use warpline_device::Resources;
use warpline_io::{Cells, DistancesWriter, IdsWriter, Staged, write_tsv};

use super::Args;
use crate::labels::{are_plain, ids_of};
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

    pub fn check_holds(&self, names: &Names) -> Result<()> {
        Ok(self.ids.iter().filter(|_| !are_plain(names)).try_for_each(IdsWriter::check_holds_text)?)
    }

    /// Publishes the files last, so that no failure leaves one behind.
    pub fn write(self, res: &Resources, hits: &Hits, index: &Index, summary: &mut Summary) -> Result<()> {
        let (ids, distances) = (hits.ids().to_vec(res)?, hits.distances().to_vec(res)?);
        let (found, k, names) = (hits.k(), self.k, index.names());
        let prints = self.ids.is_none();
        let mut files = Vec::new();
        if let Some(writer) = self.ids {
            files.push(stage_ids(writer, &widen(&ids, found, k, Hits::MISSING), k, &names, summary)?);
        }
        if let Some(writer) = self.distances {
            let missing = if index.metric() == Metric::Dot { f32::NEG_INFINITY } else { f32::INFINITY };
            files.push(writer.stage(&widen(&distances, found, k, missing), k)?);
        }
        if prints {
            output::print(|out| write_lines(out, &ids, &distances, found, &names))?;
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

fn stage_ids(writer: IdsWriter, labels: &[u64], k: usize, names: &Names, summary: &mut Summary) -> Result<Staged> {
    if are_plain(names) {
        return Ok(writer.stage(labels, k)?);
    }
    let ids = ids_of(labels, names);
    output::note_formulas(&ids, writer.destination(), summary);
    let texts = ids.texts();
    let cells = labels.iter().zip(texts.iter()).map(|(&label, text)| (label != Hits::MISSING).then_some(text.as_str()));
    Ok(writer.stage_texts(&Vec::from_iter(cells), k)?)
}

fn write_lines(out: &mut impl Write, labels: &[u64], distances: &[f32], k: usize, names: &Names) -> io::Result<()> {
    let found = Vec::from_iter((0..labels.len() as u64).filter(|&at| labels[at as usize] != Hits::MISSING));
    let (queries, ranks): (Vec<_>, Vec<_>) = found.iter().map(|at| (at / k as u64, at % k as u64)).unzip();
    let (ids, distances) = (ids_of(labels, names), Vec::from_iter(found.iter().map(|&at| distances[at as usize])));
    let (query, rank) = (Cells::Numbers(&queries), Cells::Numbers(&ranks));
    write_tsv(
        out,
        &[("query", query), ("rank", rank), ("id", Cells::Ids(&ids, &found)), ("distance", Cells::F32(&distances))],
    )
}
