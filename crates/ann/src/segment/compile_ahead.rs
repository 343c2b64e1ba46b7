//! The kernels that a build or a search will launch, so that a first run compiles them side by side.
//!
//! One that is missing here still compiles at its launch, and one too many only costs a core some time. Which variants run
//! depends on the data, so these are the usual ones. `tests/search/first_run.rs` names any that a usual run adds.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use warpline_device::{AnyKernel, Resources, Result};

use super::Snapshot;
use crate::distance::estimate::CENTRE_DISTANCES;
use crate::distance::is_hopper;
use crate::distance::lists::cuda::{Pipeline, SCAN_LISTS, SCAN_LISTS_HOPPER, TAKE_BEST};
use crate::distance::nearest::cuda::{NEAREST, variant};
use crate::graph::search::variants::{WARP_SEARCH, variant_for};
use crate::quantize::Encoding;
use crate::quantize::rabitq::cuda::{ENCODE_RABITQ, ROTATE_QUERIES};
use crate::{BuildParams, Metric};

type Variant = (&'static dyn AnyKernel, usize);

/// Which calls launch a kernel. Each also launches those of the ones before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Call {
    Search,
    Build,
    LargeBuild,
}

/// A build of more rows than this may sort with the radix sort, and choose among many lists.
const MOST_SMALL_BUILD_ROWS: usize = 2048;
/// A search of no more rows than this needs only kernels that compile quickly.
const MOST_TINY_ROWS: usize = 128;

/// A kernel's name, and the macros that pick its variant. These take from 3.5 s down to 0.5 s each, and go first.
const SLOW: &[(Call, &str)] = &[
    (Call::Build, "sort_medium KEY=u64"),
    (Call::LargeBuild, "sort_medium KEY=u32"),
    (Call::Search, "top_k_block KEY=u64"),
    (Call::LargeBuild, "top_k_block KEY=u32"),
    (Call::LargeBuild, "radix_sweep KEY=u64 VALUE=u32 ONLY_FLIPS=true THREADS=512"),
    (Call::LargeBuild, "radix_sweep KEY=u64 VALUE=u8 ONLY_FLIPS=true THREADS=512"),
    (Call::Search, "nearest_hopper ENCODING=kFp16 ONLY_BEST=0"),
    (Call::Search, "nearest_hopper ENCODING=kSq8 ONLY_BEST=0"),
    (Call::Search, "nearest_hopper ENCODING=kSq8 ONLY_BEST=1"),
    (Call::LargeBuild, "nearest ENCODING=kFp32 ONLY_BEST=0"),
    (Call::Build, "scan_tiles OP=IntegerSum WORD=u64"),
];

const QUICK: &[(Call, &str)] = &[
    (Call::Search, "top_k_warp KEY=u64 POSITIONS=false"),
    (Call::Search, "encode"),
    (Call::Search, "statistics"),
    (Call::Search, "convert"),
    (Call::Search, "prove"),
    (Call::Search, "order_queries"),
    (Call::Search, "choose_lists"),
    (Call::Search, "plan_jobs"),
    (Call::Search, "group_pairs"),
    (Call::Search, "take_best ENCODING=kSq8"),
    (Call::Search, "signatures"),
    (Call::Search, "emit"),
    (Call::Build, "top_k_warp KEY=u32"),
    (Call::Build, "top_k_lengths"),
    (Call::Build, "rank_sort KEY=u64"),
    (Call::Build, "duplicates"),
    (Call::Build, "split_keys"),
    (Call::Build, "assign"),
    (Call::Build, "means"),
    (Call::Build, "vote"),
    (Call::Build, "entries"),
    (Call::Build, "prune"),
    (Call::Build, "reverse_edges"),
    (Call::Build, "link_edges"),
    (Call::Build, "pack_sq4"),
    (Call::LargeBuild, "digit_histogram KEY=u64"),
    (Call::LargeBuild, "sample_prefixes"),
    (Call::LargeBuild, "sort_short_runs"),
    (Call::LargeBuild, "sort_long_runs"),
    (Call::LargeBuild, "top_k_minima KEY=u64"),
    (Call::LargeBuild, "scatter"),
];

/// For a graph build, and the searches that follow it.
pub(crate) fn for_build(res: &Resources, rows: usize, dim: usize, params: &BuildParams) -> Result<()> {
    let call = if rows > MOST_SMALL_BUILD_ROWS { Call::LargeBuild } else { Call::Build };
    compile(res, call, dim, params.metric, Encoding::Sq8.or_rabitq(params.metric, dim, dim, params.code_room))
}

/// For the first search of the process, whose index may have come from a file.
pub(crate) fn for_search(res: &Resources, snapshot: &Snapshot) -> Result<()> {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if !IS_DONE.load(Relaxed) && res.device().is_gpu() && snapshot.len() > MOST_TINY_ROWS {
        let rabitq = snapshot.segments.first().and_then(|first| first.core.graph.as_ref()?.ivf.quantizer.rabitq);
        compile(res, Call::Search, snapshot.settings.dim, snapshot.settings.params.metric, rabitq)?;
        IS_DONE.store(true, Relaxed);
    }
    Ok(())
}

fn compile(res: &Resources, call: Call, dim: usize, metric: Metric, rabitq: Option<Encoding>) -> Result<()> {
    if !res.device().is_gpu() {
        return Ok(());
    }
    let kernels = registry();
    let listed = |table: &[(Call, &str)]| {
        Vec::from_iter(table.iter().filter(|row| row.0 <= call).filter_map(|row| find(&kernels, row.1)))
    };
    let sq8_bytes = Encoding::Sq8.code_bytes(metric.columns(dim));
    let beam_search = |encoding, code_bytes| (&WARP_SEARCH as &dyn AnyKernel, variant_for(encoding, code_bytes).0);
    let pipeline = Pipeline::variant(Encoding::Sq8, sq8_bytes);
    let scoring =
        [(Encoding::Fp16, false), (Encoding::Sq8, false), (Encoding::Sq8, true)].map(|(encoding, only_best)| {
            (&NEAREST as &dyn AnyKernel, variant(res, encoding, encoding.code_bytes(metric.columns(dim)), only_best))
        });
    let by_codes = match rabitq {
        None => vec![
            beam_search(Encoding::Sq8, sq8_bytes),
            beam_search(Encoding::Sq4, sq8_bytes / 2),
            (
                if pipeline == 0 && is_hopper(res) { &SCAN_LISTS_HOPPER } else { &SCAN_LISTS },
                Pipeline::scan_variant(res, Encoding::Sq8, sq8_bytes),
            ),
        ],
        Some(encoding) => vec![
            beam_search(encoding, encoding.code_bytes(dim)),
            (&SCAN_LISTS, Pipeline::scan_variant(res, encoding, dim)),
            (&TAKE_BEST, Pipeline::variant(encoding, dim) - 1),
            (&CENTRE_DISTANCES, 0),
            (&ENCODE_RABITQ, 0),
            (&ROTATE_QUERIES, 0),
        ],
    };
    let by_index: Vec<Variant> =
        vec![(&crate::ivf::schedule::SCORE_CENTRES, pipeline), (&crate::distance::rerank::RERANK, metric as usize)];
    res.compile_ahead(&[listed(SLOW), scoring.into(), by_codes, by_index, listed(QUICK)].concat())
}

fn registry() -> Vec<&'static dyn AnyKernel> {
    [crate::KERNELS, &warpline_sort::kernels()].concat()
}

/// The first variant that fits a row of a table.
fn find(kernels: &[&'static dyn AnyKernel], text: &str) -> Option<Variant> {
    let (name, macros) = text.split_once(' ').unwrap_or((text, ""));
    let kernel = *kernels.iter().find(|kernel| kernel.name() == name)?;
    let fits = |&variant: &usize| {
        let defines = kernel.defines(variant).unwrap_or_default();
        macros.split_whitespace().all(|wanted| defines.iter().any(|&define| Some(define) == wanted.split_once('=')))
    };
    Some((kernel, (0..kernel.variants()).find(fits)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_names_a_variant() {
        let kernels = registry();
        let unknown =
            Vec::from_iter(SLOW.iter().chain(QUICK).map(|row| row.1).filter(|row| find(&kernels, row).is_none()));
        assert_eq!(unknown, [""; 0]);
    }
}
