//! A graph's codes, as a folder stores them.

use safetensors::Dtype;
use warpline_device::{Buffer, Resources, Result};

use super::{FileResult, Section, SectionWriter};
use crate::ElementType;
use crate::common::Scratch;
use crate::graph::{Graph, StandIns};
use crate::quantize::{Codes, CodesView, Quantizer};
use crate::vectors::{Rows, chunks_of};

/// Each node's code and its biases, as bytes.
pub(super) const OF_NODES: [&str; 2] = ["node_codes", "node_biases"];
pub(super) const ERASED_NODES: &str = "erased_nodes";
/// The lists whose RaBitQ codes were made from centres that have since been replaced.
const STALE_LISTS: &str = "stale_lists";

impl Graph {
    /// Returns the centres that take the place of its own.
    pub(super) fn store_codes<'a>(
        &'a self,
        res: &Resources,
        rows: Rows,
        stand_ins: Option<StandIns>,
        out: &mut SectionWriter<'_, 'a>,
    ) -> Result<Option<Codes>> {
        let CodesView { values, biases, .. } = self.ivf.codes.view();
        for (name, bytes) in OF_NODES.into_iter().zip([values, biases.cast()]) {
            let nodes = Rows::new(ElementType::U8, bytes, bytes.len() / self.nodes());
            out.erasable(name, Dtype::U8, nodes, stand_ins.as_ref().map(|stand_ins| stand_ins.substitutes.clone()));
        }
        let Some(stand_ins) = stand_ins else { return Ok(None) };
        out.on_host(ERASED_NODES, Vec::from_iter(stand_ins.changed_nodes()).as_flattened(), 2);
        let (centres, changed) = self.thin_centres(res, rows, &stand_ins)?;
        out.on_host(STALE_LISTS, if self.ivf.quantizer.rabitq.is_some() { &changed[..] } else { &[] }, 1);
        Ok(Some(centres))
    }
}

/// Passes over all that [`load_codes`] would read.
pub(super) fn skip_codes(file: &mut Section) {
    for name in OF_NODES.into_iter().chain([ERASED_NODES, STALE_LISTS]) {
        file.file.tensors.remove(&format!("{}{name}", file.prefix));
    }
}

/// The codes of the `nodes`, which lie in lists from these `offsets`.
pub(super) fn load_codes(
    res: &Resources,
    quantizer: &Quantizer,
    nodes: Rows,
    centres: CodesView,
    offsets: &[u32],
    file: &mut Section,
) -> FileResult<Codes> {
    let encoding = quantizer.rabitq.unwrap_or(centres.encoding);
    let code_bytes = quantizer.rabitq.map_or(centres.code_bytes, |encoding| encoding.code_bytes(nodes.dim));
    let mut stored = |name, size| {
        let stored = file.vectors(name, Dtype::U8, size)?;
        file.require(name, stored.rows().len() == nodes.len(), "must have a row for each node").map(|()| stored)
    };
    let (values, biases) = (stored(OF_NODES[0], code_bytes)?, stored(OF_NODES[1], 4 * encoding.bias_words())?);
    let sources = file.sources(res, ERASED_NODES, values.rows())?;
    let [values, biases] = [values, biases].map(|stored| {
        let rows = sources.as_ref().map_or(stored.rows(), |sources| stored.rows().select(sources.view()));
        let (size, mut bytes) = (rows.row_bytes(), Buffer::scratch(res, rows.len() * rows.row_bytes())?);
        let copied = chunks_of(size).run(res, 0..rows.len(), |chunk| {
            res.report("loading codes", chunk.start, rows.len())?;
            let out = bytes.slice_mut(chunk.start * size..chunk.end * size);
            rows.slice(chunk).convert_into(res, ElementType::U8, out).map(drop)
        });
        copied.map(|()| bytes)
    });
    let mut codes = Codes::stored(encoding, code_bytes, values?, biases?.into_cast());

    let stale: Vec<u32> = file.on_host(STALE_LISTS, 1)?;
    file.require(STALE_LISTS, stale.iter().all(|&list| (list as usize) < centres.len()), "must be lists")?;
    for list in stale.into_iter().map(|list| list as usize) {
        let span = offsets[list] as usize..offsets[list + 1] as usize;
        // The lists before it are empty, and those after it start past its rows.
        let own = Vec::from_iter((0..offsets.len()).map(|other| if other <= list { 0 } else { span.len() as u32 }));
        let fresh =
            quantizer.encode_lists(res, nodes.slice(span.clone()), centres, Buffer::from_host(res, &own)?.view())?;
        codes.overwrite(res, span.start, fresh.view())?;
    }
    Ok(codes)
}
