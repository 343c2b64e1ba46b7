//! Sizes that only a GPU searches in good time.

use bytemuck::{cast_slice, cast_slice_mut};
use rayon::prelude::*;
use warpline_ann::{BuildParams, Index, Matrix, Metric, SearchParams};

use crate::support::{
    Data, Found, METRICS, Oracle, Random, Type, assert_exact, limited_resources, resources, sized, through_graph,
};

const ROW_BYTES: usize = 1024;
const ROW_WORDS: usize = ROW_BYTES / 8;

/// Rows of bytes in clusters of about a thousand, made eight bytes at a time.
fn clustered_bytes(rows: usize) -> Vec<u64> {
    let mut words = vec![0; rows * ROW_WORDS];
    words.par_chunks_mut(ROW_WORDS).enumerate().for_each(|(row, words)| {
        let mut noise = Random::new(row as u64);
        let mut centre = Random::new(!(noise.below(rows.div_ceil(1000)) as u64));
        words.fill_with(|| (centre.word() & 0x7f7f_7f7f_7f7f_7f7f) + (noise.word() & 0x3f3f_3f3f_3f3f_3f3f));
    });
    words
}

#[test]
#[ignore = "needs a GPU with 16 GiB"]
fn the_last_rows_of_more_than_4_gib_find_themselves() {
    let (res, count, last) = (resources(), sized(4_300_000, 150), sized(200, 4));
    let words = clustered_bytes(count);
    let bytes: &[u8] = cast_slice(&words);
    let rows = Matrix::from_host(&res, bytes, ROW_BYTES).unwrap();
    let queries = Matrix::from_host(&res, &bytes[(count - last) * ROW_BYTES..], ROW_BYTES).unwrap();
    let index = Index::build(&res, &rows, &BuildParams::new(Metric::L2)).unwrap();
    for params in [SearchParams::new(1).exact(), SearchParams::new(1).beam(256)] {
        let found = Found::read(&res, &index.search(&res, &queries, &params).unwrap());
        assert_eq!(found.ids, (count - last..count).map(|row| row as u64).collect::<Vec<_>>(), "{params:?}");
        assert_eq!(found.distances, vec![0.0; last], "{params:?}");
    }
}

#[test]
#[ignore = "needs a GPU with 8 GiB"]
fn exact_search_merges_several_slices_of_codes() {
    // 1 GiB of f16 codes.
    let slice = sized((1 << 30) / (2 * ROW_BYTES), 100);
    let count = 2 * slice + slice / 10;
    let mut words = clustered_bytes(count);
    let bytes: &mut [u8] = cast_slice_mut(&mut words);
    // More copies of row 1 than a first pass keeps, in every slice, so that its query is redone.
    for copy in 1..50 {
        bytes.copy_within(ROW_BYTES..2 * ROW_BYTES, copy * count / 50 * ROW_BYTES);
    }
    let values: Vec<f32> = bytes.par_iter().map(|&byte| byte.into()).collect();
    let rows = Data::new(values, ROW_BYTES).stored_as(Type::U8);
    let queries = rows.select([0, 1, slice - 1, slice, 2 * slice - 1, 2 * slice, count - 1]);
    for metric in METRICS {
        assert_exact(&resources(), &rows, &queries, metric, &[1, 10, 300]);
    }
}

/// The truth is exact search, of which the oracle checks a sample.
#[track_caller]
fn assert_graph_serves(data: &Data) {
    let (res, (rows, host_queries)) = (resources(), data.hold_out(sized(10_000, 40)));
    let (index, sample) = (rows.index(&res, &BuildParams::new(Metric::L2)).unwrap(), host_queries.slice(0..16));
    assert_exact(&res, &rows, &sample, Metric::L2, &[100]);
    let (oracle, queries) = (Oracle::new(&rows, &sample, Metric::L2, 100), host_queries.queries(&res).unwrap());
    for k in [1, 10, 100] {
        let truth = index.search(&res, &queries, &SearchParams::new(k).exact()).unwrap();
        for &asked in sized(&[0.9, 0.95, 0.99][..], &[0.9]) {
            let hits = index.search(&res, &queries, &through_graph(&index, k, asked)).unwrap();
            oracle.assert_valid(&Found::read(&res, &hits));
            let recall = hits.recall(&res, &truth).unwrap();
            assert!(recall >= asked - 0.01, "{index:?}, k={k}: {recall} for {asked}, {:?}", hits.method());
        }
    }
    let chosen = index.search(&res, &queries, &SearchParams::new(10)).unwrap().method();
    if sized(true, false) {
        assert_eq!(crate::support::beam_of(chosen), Some(index.beam_for(10, 0.95).unwrap()));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_million_rows_in_tight_clusters_reach_their_recall_through_the_graph() {
    assert_graph_serves(&Random::new(1).clusters(sized(1000, 2), 0.01, sized(1_010_000, 300), 24));
}

#[test]
#[ignore = "needs a GPU"]
fn a_million_rows_of_which_half_are_copies_reach_their_recall_through_the_graph() {
    let mut random = Random::new(2);
    let distinct = random.gaussian(sized(510_000, 200), 16);
    let copies = random.copies(&distinct.slice(0..distinct.len() / 2), sized(500_000, 160));
    assert_graph_serves(&copies.followed_by(&distinct));
}

#[test]
#[ignore = "needs a GPU with 8 GiB"]
fn a_build_doubles_the_degree_only_where_neighbours_scatter() {
    let (res, mut random, count) = (resources(), Random::new(1), sized(1_000_000, 70));
    let degree_of = |index: &Index| index.to_parts::<f32>(&res).unwrap().graph.unwrap().dim();
    let (params, noise) = (BuildParams::new(Metric::L2), random.gaussian(count, 96));
    assert_eq!(degree_of(&random.clusters(count / 70, 0.1, count, 96).index(&res, &params).unwrap()), 32);
    assert_eq!(degree_of(&noise.index(&res, &params.clone().degree(32)).unwrap()), 32);
    let little_memory = limited_resources(params.memory_needed(count, 96).unwrap());
    assert_eq!(degree_of(&noise.index(&little_memory, &params).unwrap()), 32);

    // Rows that come later get the same degree, which the file keeps. A small set is searched whole, so misses nothing.
    let (index, mut file) = (noise.index(&res, &params).unwrap(), Vec::new());
    index.add(&res, &random.gaussian(count / 50, 96).matrix(&res, |value| value).unwrap()).unwrap();
    index.write(&res, &mut file).unwrap();
    assert_eq!(degree_of(&Index::read(&res, &file[..]).unwrap()), sized(64, 32));
}
