//! What an index keeps of its audits, and shows.

use warpline_ann::{Index, SearchMethod, SearchParams};

use crate::model::{bytes_of, floats};
use crate::sets::{IMAGES, ORACLES, assert_reaches, share_found};
use crate::support::{limited_resources, resources, search, sized};

#[test]
fn a_file_keeps_the_efforts_that_were_learned_and_no_query() {
    let (res, params, unlike) = (resources(), SearchParams::new(10), &IMAGES.unlike);
    let index = IMAGES.index(&res);
    let before = bytes_of(&res, &index);
    search(&res, &index, unlike, &params);
    // These wait for an audit.
    (0..5).for_each(|query| _ = index.search_one(&res, unlike.row(query), &SearchParams::new(3)).unwrap());
    let bytes = bytes_of(&res, &index);
    let has_value =
        |bytes: &[u8], query| bytes.windows(8).any(|own| own == bytemuck::cast_slice::<_, u8>(&unlike.row(query)[..2]));
    assert!(
        bytes.len() - before.len() < 2 * size_of_val(unlike.row(0)) && !(0..5).any(|query| has_value(&bytes, query))
    );

    let again = Index::read(&res, &bytes[..]).unwrap();
    assert_eq!((again.stats(), again.beam_for(10, 0.95)), (index.stats(), index.beam_for(10, 0.95)));
    assert!(bytes_of(&res, &again) == bytes);
    // Each has opened the file anew, so no audit has had its say.
    let shares = (0..unlike.len().min(60))
        .collect::<Vec<_>>()
        .chunks(15)
        .flat_map(|queries| {
            let again = Index::read(&res, &bytes[..]).unwrap();
            let hits = |query: usize| again.search_one(&res, unlike.row(query), &params).unwrap();
            Vec::from_iter(queries.iter().map(|&query| share_found(&ORACLES[1], query, &hits(query), 10)))
        })
        .collect::<Vec<_>>();
    assert_reaches(&shares, 0.95, "after opening");
}

#[test]
fn a_graph_that_is_built_again_starts_from_the_efforts_of_the_old() {
    let (res, params) = (resources(), SearchParams::new(10));
    let index = IMAGES.index(&res);
    search(&res, &index, &IMAGES.unlike, &params);
    let learned = index.stats().audited_recall;
    index.delete(&res, &[0]).unwrap();
    index.compact(&res).unwrap();
    assert_eq!((index.stats().audited_recall, learned.is_some()), (learned, sized(true, false)));
    index.recalibrate(&res, &floats(&res, &IMAGES.unlike)).unwrap();
    assert_eq!(index.stats().audited_recall, None, "the efforts were of the old calibration");
}

#[test]
fn stats_show_rows_segments_codes_memory_and_the_audited_recall() {
    let res = limited_resources(usize::MAX);
    let (index, rows) = (IMAGES.index(&res), IMAGES.rows.len());
    let (counted, held) = (index.stats().bytes as f64, res.device().used_bytes() as f64);
    assert!(counted <= held && held <= 1.01 * counted + 4096.0, "{counted} of {held} bytes");
    index.add(&res, &floats(&res, &IMAGES.like.slice(0..3))).unwrap();
    index.delete(&res, &[1, 2]).unwrap();
    search(&res, &index, &IMAGES.unlike, &SearchParams::new(10).method(SearchMethod::Graph));

    let stats = index.stats();
    assert_eq!((stats.rows, stats.deleted_rows, stats.dim), (rows + 1, 2, 64));
    let segments = Vec::from_iter(stats.segments.iter().map(|of| (of.rows, of.codes.is_some(), of.vector_bytes)));
    assert_eq!(segments, [(rows - 2, true, rows * 256), (3, false, 768)]);
    assert_eq!(stats.segments[0].audits.len(), sized(1, 0));
    for audit in &stats.segments[0].audits {
        assert_eq!((audit.k, audit.asked_recall, audit.beam), (10, 0.95, index.beam_for(10, 0.95)));
        assert!(
            audit.queries >= 128 && audit.recall >= 0.95 && stats.audited_recall == Some(audit.recall),
            "{audit:?}"
        );
    }
}
