//! A snapshot as values and tensors, which `docs/index-file.md` lists.

use std::collections::HashMap;

use safetensors::Dtype;
use warpline_device::{Error, Matrix, Resources, Result};

use super::error::damaged;
use super::graph::RESIDUAL_CODES;
use super::read::{Loaded, Placed};
use super::write::Contents;
use super::{EXTRA, FileError, FileResult, Section, SectionWriter, names, tags};
use crate::common::{bitmap_where, has_bit, words};
use crate::graph::Graph;
use crate::quantize::{Encoding, TrainingSample};
use crate::recall::Learned;
use crate::segment::{Ids, Room, Segment, SegmentCore, Settings, Snapshot, without_deleted};
use crate::vectors::check_finite;
use crate::{BuildParams, ElementType, Hits, Queries};

/// Leaves numbers for any rows that could still be added.
const MAX_NUMBER: u64 = 1 << 62;
const NAMES: &str = "names.";
/// What audits have shown of the graph, and of IVF.
const EFFORTS: [(&str, bool); 2] = [("efforts", false), ("ivf_efforts", true)];

fn dtype_of(element: ElementType) -> Dtype {
    [Dtype::F32, Dtype::F16, Dtype::U8, Dtype::I8, Dtype::BF16][element as usize]
}

pub(super) fn store<'a>(res: &Resources, snapshot: &'a Snapshot) -> Result<Contents<'a>> {
    let (Settings { params, dim, element, labelled }, mut contents) = (&snapshot.settings, Contents::default());
    let mut out = contents.section(String::new());
    out.value("metric", params.metric);
    out.value("dim", dim);
    out.value("element", element);
    out.value("degree", params.degree);
    out.value("graph", params.graph);
    out.value("labelled", labelled);
    tags::store_kind(snapshot.tag_kind, &mut out);
    out.value("next_number", snapshot.next_number);
    out.value("segments", snapshot.segments.len());
    if let Some(queries) = without_deleted(res, snapshot.queries.as_ref(), &snapshot.segments)? {
        out.on_host("queries", &queries.matrix.to_vec(res)?, *dim);
    }
    for (at, segment) in snapshot.segments.iter().enumerate() {
        store_segment(res, segment, contents.section(format!("{at}.")))?;
    }
    names::store(snapshot, contents.section(NAMES.into()));
    Ok(contents)
}

/// A deleted row gets a live one's vector, and a label that means nothing.
fn store_segment<'a>(res: &Resources, segment: &'a Segment, mut out: SectionWriter<'_, 'a>) -> Result<()> {
    let (core, live) = (&segment.core, segment.live.as_ref().map(|live| &live.bits));
    let mut spare = (0..Hits::MISSING).rev().filter(|&label| segment.find(label).is_none());
    let labels = core.ids.labels().unwrap_or_default().iter().enumerate();
    let labels = labels.filter_map(|(row, &label)| if segment.is_live(row) { Some(label) } else { spare.next() });
    out.value("first_number", core.ids.number(0));
    out.on_host("numbers", core.ids.numbers().unwrap_or_default(), 1);
    out.on_host("labels", &Vec::from_iter(labels), 1);
    for (name, is_ivf) in EFFORTS {
        let learned = segment.auditor.learned().into_iter().filter(|learned| learned.workload.is_ivf == is_ivf);
        out.extra().on_host(name, &Vec::from_iter(learned.flat_map(Learned::to_row)), 8);
    }
    tags::store(segment, &mut out);
    out.on_host("live", live.map_or(&[][..], words), 1);

    let (sources, centres) = match (live, &core.graph) {
        (None, _) => (None, None),
        (Some(live), Some(graph)) => {
            let erased = graph.erased(res, live, core.rows())?;
            (Some(erased.sources), Some(erased.centres))
        }
        (Some(live), None) => {
            let (rows, any) = (0..core.len() as u32, live.minimum().expect("a row is live") as u32);
            (Some(rows.map(|row| if live.contains(row as usize) { row } else { any }).collect()), None)
        }
    };
    out.rows("vectors", dtype_of(core.rows().kind), core.rows(), sources);
    core.graph.as_ref().map_or(Ok(()), |graph| graph.store(res, &segment.calibration, centres.as_ref(), &mut out))
}

pub(super) fn load(res: &Resources, mut loaded: Loaded) -> FileResult<Snapshot> {
    let mut snapshot = load_all(res, &mut loaded).map_err(blame_file)?;
    let names = loaded.tensors.keys().chain(loaded.values.keys());
    snapshot.unread_section = names.filter(|name| name.starts_with(EXTRA)).min().cloned();
    match loaded.tensors.keys().filter(|name| !name.starts_with(EXTRA)).min() {
        Some(name) => Err(damaged(format!("the tensor {name} is no part of an index"))),
        None => Ok(snapshot),
    }
}

/// The checks of a build, when they fail here, are the file's fault.
fn blame_file(error: FileError) -> FileError {
    match error {
        FileError::Device(
            cause @ (Error::InvalidArgument { .. } | Error::InvalidData { .. } | Error::NotFinite { .. }),
        ) => damaged(cause.to_string().split(';').next().unwrap_or_default()),
        other => other,
    }
}

/// Where each segment's vectors are to be kept, given the index's `values`, and `rows_of` a tensor of some type and
/// length. It refuses an index whose codes and graphs would not fit.
pub(super) fn place(
    mut room: Room,
    values: &mut Loaded,
    rows_of: impl Fn(&str, Dtype, usize) -> Option<usize>,
) -> FileResult<HashMap<String, Placed>> {
    let file = Section { file: values, prefix: String::new() };
    let Settings { params, dim, element, .. } = load_settings(&file).map_err(blame_file)?;
    let (mut sizes, mut resident) = (Vec::new(), 0);
    for at in 0..file.value("segments")? {
        let Some(rows) = rows_of(&format!("{at}.vectors"), dtype_of(element), dim) else { break };
        params.check(rows, dim).map_err(|error| blame_file(error.into()))?;
        resident +=
            code_bytes(&file, at, params.metric.columns(dim))?.map_or(0, |bytes| rows * params.resident_bytes(bytes));
        sizes.push((at, rows * dim * element.bytes()));
    }
    room.reserve(resident)?;
    let placed =
        |(at, bytes): (usize, _)| (format!("{at}.vectors"), Placed { placement: room.place(bytes), element, dim });
    Ok(sizes.into_iter().map(placed).collect())
}

/// The memory of each code of segment `at`, if it has a graph. A false name is left for the graph to refuse.
fn code_bytes(file: &Section, at: usize, columns: usize) -> FileResult<Option<usize>> {
    let value = |name: &str| file.optional::<String>(&format!("{at}.{name}"));
    let name = value(RESIDUAL_CODES)?.or(value("codes")?);
    let encoding =
        Encoding::OF_ROWS.into_iter().chain(Encoding::RABITQ).find(|known| Some(known.name()) == name.as_deref());
    let sq4_bytes = value("nibble_stretch")?.map_or(0, |_| Encoding::Sq4.code_bytes(columns));
    Ok(encoding.map(|encoding| encoding.row_bytes(columns) + sq4_bytes))
}

fn load_settings(file: &Section) -> FileResult<Settings> {
    let params = BuildParams {
        graph: file.value("graph")?,
        ..BuildParams::new(file.value("metric")?).degree(file.value("degree")?)
    };
    let dim = file.value("dim")?;
    params.check(0, dim)?;
    let element: ElementType = file.value("element")?;
    element.check_for(params.metric, "vectors")?;
    Ok(Settings { params, dim, element, labelled: file.value("labelled")? })
}

fn load_all(res: &Resources, loaded: &mut Loaded) -> FileResult<Snapshot> {
    let mut file = Section { file: loaded, prefix: String::new() };
    let mut snapshot = Snapshot::empty(load_settings(&file)?);
    let dim = snapshot.settings.dim;
    snapshot.tag_kind = tags::load_kind(&file)?;
    snapshot.next_number = file.value("next_number")?;
    file.require("next_number", snapshot.next_number <= MAX_NUMBER, "is too large")?;
    let queries = Queries::new(res, &Matrix::<f32>::from_buffer(file.on_device(res, "queries", dim)?, dim)?)?;
    snapshot.queries = (!queries.is_empty()).then_some(queries);

    let mut free_numbers = 0..snapshot.next_number;
    for at in 0..file.value::<usize>("segments")? {
        file.prefix = format!("{at}.");
        let mut segment = load_segment(res, &snapshot.settings, &mut file)?;
        if let Some(is_text) = snapshot.tag_kind {
            segment = tags::load(&mut file, is_text, segment)?;
        }
        let [first, last] = [0, segment.core.len() - 1].map(|row| segment.core.ids.number(row));
        let are_free = free_numbers.contains(&first) && free_numbers.contains(&last);
        file.require("numbers", are_free, "must lie between those of the segment before and next_number")?;
        free_numbers.start = last + 1;
        snapshot.segments.push(segment.knowing(load_learned(&mut file.extra())?));
    }
    file.prefix = NAMES.into();
    snapshot.names = names::load(&mut file)?.into();
    Ok(snapshot)
}

fn load_learned(file: &mut Section) -> FileResult<Vec<Learned>> {
    let mut learned = Vec::new();
    for (name, is_ivf) in EFFORTS {
        for &row in file.on_host::<f64>(name, 8)?.as_chunks().0 {
            learned
                .push(Learned::from_row(row, is_ivf).ok_or_else(|| file.damaged(name, "has a row that is no effort"))?);
        }
    }
    Ok(learned)
}

fn load_segment(res: &Resources, settings: &Settings, file: &mut Section) -> FileResult<Segment> {
    let Settings { ref params, dim, element, labelled } = *settings;
    let vectors = file.vectors(dtype_of(element), dim)?;
    let (rows, len) = (vectors.rows(), vectors.rows().len());
    let extremes = check_finite(res, rows, "vectors")?;

    let (first, numbers): (u64, Vec<u64>) = (file.value("first_number")?, file.on_host("numbers", 1)?);
    let rise =
        numbers.is_empty() || (numbers.len() == len && numbers[0] == first && numbers.is_sorted_by(|a, b| a < b));
    file.require("numbers", rise && first <= MAX_NUMBER, "must rise from first_number, one for each row")?;
    let ids = if numbers.is_empty() { Ids::counting(first, len) } else { Ids::numbered(res, numbers)? };
    let labels = labelled.then(|| file.on_host("labels", 1)).transpose()?;
    let ids = ids.with_labels(res, labels)?.distinct()?;

    let sample = TrainingSample::take(res, rows)?;
    let core = SegmentCore::new(res, vectors, ids, params.metric, extremes, &sample)?;
    let has_graph = params.graph && file.optional::<String>("codes")?.is_some();
    let built = has_graph.then(|| Graph::load(res, core.rows(), params, file)).transpose()?;
    let segment = Segment::new(res, core, built)?;

    let words: Vec<u32> = file.on_host("live", 1)?;
    if words.is_empty() {
        return Ok(segment);
    }
    file.require("live", words.len() == len.div_ceil(32), "must have a bit for each row")?;
    let live = bitmap_where(len, |row| has_bit(&words, row));
    file.require("live", !live.is_clear(), "must have a bit that is set")?;
    Ok(segment.keeping(res, live)?)
}
