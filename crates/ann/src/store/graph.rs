//! A graph in the index file. Its codes are made again from the vectors, unless it is in a folder.

use warpline_device::{Buffer, Resources, Result};

use super::check::first_bad_node;
use super::codes::{load_codes, skip_codes};
use super::fit::Fit;
use super::layout::Form;
use super::{FileResult, Section, SectionWriter};
use crate::common::bitmap_of;
use crate::distance::NO_ID;
use crate::graph::{Graph, MAX_BEAM};
use crate::ivf::Ivf;
use crate::kmeans::Buckets;
use crate::quantize::{Codes, Encoder, Encoding, Quantizer, Scaling};
use crate::recall::{Calibration, Curves};
use crate::vectors::Rows;
use crate::{BuildParams, Metric};

pub(super) const RESIDUAL_CODES: &str = "residual_codes";
/// A RaBitQ code names its list in 16 bits.
const MOST_LISTS: usize = 1 << 16;
const IVF_CALIBRATION: &str = "ivf_calibration";

impl Graph {
    /// Any `centres` take the place of its own.
    pub(crate) fn store<'a>(
        &'a self,
        res: &Resources,
        calibration: &Calibration,
        centres: Option<&Codes>,
        out: &mut SectionWriter<'_, 'a>,
    ) -> Result<()> {
        let (quantizer, centres) = (&self.ivf.quantizer, centres.unwrap_or(&self.ivf.centres).view());
        out.value("codes", centres.encoding.name());
        out.value("scale", quantizer.scaling.scale);
        out.value("query_length", quantizer.for_queries().length);
        out.value("rerank", quantizer.depth_for_10);
        quantizer.for_rows().lift_square.inspect(|square| out.value("lift_square", square));
        quantizer.sq4_stretch.inspect(|stretch| out.value("nibble_stretch", stretch));
        quantizer.rabitq.inspect(|encoding| out.value(RESIDUAL_CODES, encoding.name()));
        out.on_device("origin", quantizer.scaling.centre.view(), 1);

        let columns = quantizer.scaling.centre.len();
        out.on_host("centres", &centres.decode(res, columns)?, columns);
        out.on_host("calibration", calibration.beams.points().as_flattened(), 3);
        out.extra().on_host(IVF_CALIBRATION, calibration.strips.points().as_flattened(), 3);
        out.on_device("entry_offsets", self.entries.offsets.view(), 1);
        out.on_device("entries", self.entries.members.view(), 1);
        out.on_device("node_rows", self.ivf.node_rows.view(), 1);
        self.next_duplicate().inspect(|&next| out.on_device("next_copy", next, 1));
        out.on_device("edges", self.edges.view(), self.degree);
        Ok(())
    }

    /// Checks all that a search takes on trust. `rows` are finite, and there is at least one.
    /// The calibration is of the stored codes, even if it gets shorter ones.
    pub(super) fn load(
        res: &Resources,
        rows: Rows,
        params: &BuildParams,
        (form, fit): (Form, Fit),
        file: &mut Section,
    ) -> FileResult<(Self, Calibration)> {
        let mut quantizer = load_quantizer(res, rows.dim, params, file)?;
        if fit.shorter.is_some() {
            (quantizer.rabitq, quantizer.sq4_stretch) = (fit.shorter, None);
            skip_codes(file);
        }
        let (encoding, columns) = (quantizer.for_rows().encoding, quantizer.scaling.centre.len());
        let centres: Vec<f32> = file.on_host("centres", columns)?;
        file.require(
            "centres",
            !centres.is_empty() && centres.iter().all(|value| value.is_finite()),
            "must be finite",
        )?;
        let centres = Codes::of_values(res, encoding, &centres, columns)?;

        let (node_rows, next_duplicate): (Vec<u32>, Vec<u32>) =
            (file.on_host("node_rows", 1)?, file.on_host("next_copy", 1)?);
        let covered = covers_each_row_once(&node_rows, &next_duplicate, rows.len());
        file.require("node_rows", covered, "must, with the chains of copies, name each row once")?;
        let (degree, nodes) = (params.degree, node_rows.len());
        let edges: Buffer<u32> = file.on_device(res, "edges", degree)?;
        file.require("edges", edges.len() == nodes * degree, "must have a row for each node")?;
        if let Some(node) = first_bad_node(res, edges.view(), degree)? {
            return Err(file.damaged("edges", &format!("of node {node} must be distinct nodes")));
        }

        let (offsets, entries): (Vec<u32>, Vec<u32>) = (file.on_host("entry_offsets", 1)?, file.on_host("entries", 1)?);
        let are_nodes =
            entries.is_sorted_by(|a, b| a < b) && entries.last().is_some_and(|&last| (last as usize) < nodes);
        file.require("entries", are_nodes, "must be rising nodes")?;
        let lists = centres.view().len();
        file.require("centres", lists <= MOST_LISTS, "must be at most 65,536")?;
        let divide = offsets.len() == lists + 1 && offsets.is_sorted() && offsets[lists] as usize == entries.len();
        file.require("entry_offsets", divide, "must divide the entries among the centres")?;
        let calibration = Calibration {
            beams: load_curves(file, "calibration", MAX_BEAM)?,
            strips: load_curves(&mut file.extra(), IVF_CALIBRATION, u32::MAX as usize)?,
        };

        let node_rows = Buffer::from_host(res, &node_rows)?;
        let next_duplicate = (nodes < rows.len()).then(|| Buffer::from_host(res, &next_duplicate)).transpose()?;
        let entries =
            Buckets { offsets: Buffer::from_host(res, &offsets)?, members: Buffer::from_host(res, &entries)? };
        let (offsets, firsts) = (Ivf::offsets(res, &entries, nodes)?, rows.select(node_rows.view()));
        let codes = match form {
            Form::Folder if fit.shorter.is_none() => {
                load_codes(res, &quantizer, firsts, centres.view(), &offsets, file)?
            }
            _ => quantizer.encode_lists(res, firsts, centres.view(), Buffer::from_host(res, &offsets)?.view())?,
        };
        let product_dim = (params.metric == Metric::Dot).then_some(rows.dim);
        let mut ivf = Ivf::new(res, quantizer, centres, codes, node_rows, &entries, product_dim)?;
        if !fit.drops_sq4 {
            ivf.load_sq4(res)?;
        }
        Ok((Self { metric: params.metric, ivf, next_duplicate, edges, degree, entries }, calibration))
    }
}

fn load_curves(file: &mut Section, name: &str, most_effort: usize) -> FileResult<Curves> {
    let curves = Curves::from_points(file.on_host::<f64>(name, 3)?.as_chunks().0, most_effort);
    curves.ok_or_else(|| file.damaged(name, "has a row that is no measurement"))
}

fn load_quantizer(res: &Resources, dim: usize, params: &BuildParams, file: &mut Section) -> FileResult<Quantizer> {
    let name: String = file.value("codes")?;
    let known = Encoding::OF_ROWS.into_iter().find(|known| known.name() == name);
    let encoding = known.ok_or_else(|| file.damaged("codes", "must be u8, f16 or f32"))?;
    let size = |name: &str| match file.optional::<f64>(name)? {
        Some(size) if !(size.is_finite() && size >= 0.0) => Err(file.damaged(name, "must be finite, and not negative")),
        size => Ok(size),
    };
    let needed = |name: &str| size(name)?.ok_or_else(|| file.damaged(name, "is missing"));
    let (scale, query_length, sq4_stretch) = (needed("scale")?, needed("query_length")?, size("nibble_stretch")?);
    let plain = Encoder { lift_square: size("lift_square")?, ..Encoder::plain(encoding) };
    file.require("nibble_stretch", sq4_stretch.is_none() || encoding == Encoding::Sq8, "needs u8 codes")?;
    let depth_for_10 = file.value("rerank")?;
    file.require("rerank", (10..=MAX_BEAM).contains(&depth_for_10), "must be from 10 to 4096")?;
    let origin: Vec<f32> = file.on_host("origin", 1)?;
    let is_whole =
        origin.len() == plain.columns(params.metric.columns(dim)) && origin.iter().all(|value| value.is_finite());
    file.require("origin", is_whole, "must have a finite value for each column")?;

    let mut quantizer =
        Quantizer::new(params.metric, plain, query_length, Scaling { centre: Buffer::from_host(res, &origin)?, scale });
    (quantizer.depth_for_10, quantizer.sq4_stretch) = (depth_for_10, sq4_stretch);
    file.require("lift_square", plain.lift_square.is_none() || params.metric == Metric::Dot, "needs the metric dot")?;
    if let Some(name) = file.optional::<String>(RESIDUAL_CODES)? {
        quantizer.rabitq = Encoding::RABITQ.into_iter().find(|known| known.name() == name);
        file.require(RESIDUAL_CODES, quantizer.rabitq.is_some(), "must be rabitq1, rabitq2 or rabitq4")?;
        let suit = encoding != Encoding::Fp32 && sq4_stretch.is_none() && params.metric != Metric::Hamming;
        file.require(RESIDUAL_CODES, suit, "go with none of f32 codes, nibble_stretch and hamming")?;
    }
    Ok(quantizer)
}

/// Whether each row is either a node's or the next duplicate of an earlier row. `next_duplicate` may be empty.
fn covers_each_row_once(node_rows: &[u32], next_duplicate: &[u32], rows: usize) -> bool {
    let duplicates = || (0..).zip(next_duplicate).filter(|&(_, &duplicate)| duplicate != NO_ID);
    let named = || node_rows.iter().chain(duplicates().map(|(_, duplicate)| duplicate)).copied();
    (next_duplicate.is_empty() || next_duplicate.len() == rows)
        && duplicates().all(|(row, &duplicate): (u32, _)| duplicate > row)
        && named().all(|row| (row as usize) < rows)
        && named().count() == rows
        && bitmap_of(named(), rows).is_full()
}
