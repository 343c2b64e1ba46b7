//! Searching by IVF, with stated probes and for a recall.

use warpline_ann::{BuildParams, Index, Method, Metric, Resources, SearchMethod, SearchParams, WithinParams};
use warpline_device::testing::fail_spaced_allocations;

use crate::support::{Data, Found, METRICS, Oracle, Random, TYPES, limited_resources, resources, search, sized};

fn probes_of(method: Method) -> usize {
    let Method::Ivf { probes, .. } = method else { panic!("{method:?} is no scan") };
    probes
}

fn reopened(index: &Index) -> Index {
    let (res, mut file) = (resources(), Vec::new());
    index.write(&res, &mut file).unwrap();
    Index::read(&res, &file[..]).unwrap()
}

#[test]
fn every_list_and_every_hit_make_an_exact_search_in_any_type_and_metric() {
    let (res, mut random) = (resources(), Random::new(1));
    for (turn, element) in TYPES.into_iter().enumerate() {
        let source = random.noise(element, sized(1500, 40), 9);
        let (rows, queries) = (random.copies(&source, sized(2000, 60)).stored_as(element), random.noise(element, 3, 9));
        for &metric in sized(&METRICS[..], &METRICS[turn % 3..][..1]) {
            let index = rows.index(&res, &BuildParams::new(metric).degree(4)).unwrap();
            let found = search(&res, &index, &queries, &SearchParams::new(rows.len() + 1).probes(usize::MAX));
            probes_of(found.method);
            Oracle::new(&rows, &queries, metric, rows.len() + 1).assert_nearest(&found);
        }
    }
}

#[test]
fn stated_probes_give_the_same_hits_in_any_batch_under_any_limit_and_from_a_file() {
    let res = resources();
    let (rows, queries) = Random::new(2).gaussian(sized(30_000, 1100), 6).hold_out(sized(300, 5));
    let (index, params) = (rows.index_from_a_cpu(&res, 4), SearchParams::new(3).probes(2));
    let found = search(&res, &index, &queries, &params);
    assert_eq!(probes_of(found.method), 2);
    assert_eq!(search(&res, &reopened(&index), &queries, &params), found);
    assert_eq!(search(&limited_resources(1 << 20), &index, &queries, &params), found);
    assert_eq!(search(&res, &index, &queries.slice(3..4), &params).of_query(0), found.of_query(3));
    let single = index.search_one(&res, queries.row(3), &params).unwrap();
    assert_eq!(Vec::from_iter(single.iter().map(|hit| hit.id)), found.of_query(3).0);
}

#[test]
fn a_filter_that_leaves_the_nearest_lists_empty_is_served_from_further_ones() {
    let res = resources();
    let (rows, queries) = Random::new(3).gaussian(sized(30_000, 1100), 2).hold_out(sized(100, 4));
    let queries = queries.map(|_, column, value| if column == 0 { -value.abs() } else { value });
    let allowed = Vec::from_iter((0..rows.len()).filter(|&row| rows.row(row)[0] > 1.0));
    let index = rows.index_from_a_cpu(&res, 4);
    let filter = index.allow_ids(&res, &Vec::from_iter(allowed.iter().map(|&row| row as u64))).unwrap();
    let mut found = search(&res, &index, &queries, &SearchParams::new(5).probes(4).filter(&filter));
    probes_of(found.method);
    found.ids.iter_mut().for_each(|id| *id = allowed.binary_search(&(*id as usize)).unwrap() as u64);
    let recall = Oracle::new(&rows.select(allowed), &queries, Metric::L2, 5).recall(&found);
    assert!(recall >= 0.9, "{recall}");
}

#[test]
fn a_product_is_found_for_queries_far_outside_the_range_of_the_rows() {
    let (res, mut random) = (resources(), Random::new(4));
    let rows =
        random.gaussian(sized(3000, 200), 24).map(|_, column, value| value + if column < 12 { 3.0 } else { 0.0 });
    let queries =
        random.gaussian(sized(100, 4), 24).map(|_, column, value| value * if column == 0 { 9e3 } else { 1e3 });
    let index = rows.index(&res, &BuildParams::new(Metric::Dot).degree(4)).unwrap();
    let found = search(&res, &index, &queries, &SearchParams::new(10).probes(usize::MAX));
    let recall = Oracle::new(&rows, &queries, Metric::Dot, 10).recall(&found);
    assert!(probes_of(found.method) > 0 && recall >= 0.97, "{recall}");
}

fn embeddings(rows: usize, queries: usize) -> (Data, Data) {
    let mut random = Random::new(5);
    let all = random.clusters(rows / 300, 1.0, rows + queries, 12);
    random.vary_lengths(all, 0.2).hold_out(queries)
}

#[test]
fn a_stated_method_is_used_and_reaches_each_recall() {
    let (res, (rows, queries)) = (resources(), embeddings(sized(20_000, 900), sized(1000, 64)));
    for &metric in sized(&METRICS[..], &[Metric::L2]) {
        let (index, oracle) = (
            rows.index(&res, &BuildParams::new(metric).degree(sized(16, 4))).unwrap(),
            Oracle::new(&rows, &queries, metric, 40),
        );
        for &(k, asked) in sized(&[(1, 0.9), (10, 0.95), (10, 0.98), (40, 0.95)][..], &[(3, 0.9)]) {
            let found = search(&res, &index, &queries, &SearchParams::new(k).recall(asked).method(SearchMethod::Ivf));
            let (probes, recall) = (probes_of(found.method), oracle.recall(&found));
            assert!(
                recall >= asked - sized(0.015, 0.05),
                "{metric}, k = {k}: {recall} for {asked}, at {probes} probes"
            );
            let audits = reopened(&index).stats().segments.remove(0).audits;
            let saved = audits.iter().find(|audit| (audit.k, audit.asked_recall) == (k, asked)).unwrap();
            assert!(saved.beam.is_none() && saved.probes >= Some(probes), "{saved:?} after {probes} probes");
        }
        let by_graph = search(&res, &index, &queries, &SearchParams::new(3).recall(0.5).method(SearchMethod::Graph));
        assert!(matches!(by_graph.method, Method::Graph { .. }));
    }
}

#[test]
fn a_search_within_a_distance_finds_its_pairs() {
    let (res, (rows, queries)) = (resources(), embeddings(sized(30_000, 600), sized(500, 4)));
    let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(4)).unwrap();
    let (queries, within) = (queries.queries(&res).unwrap(), WithinParams::new(sized(6.0, 12.0)));
    let pairs = |params: WithinParams| {
        let found = index.search_within(&res, &queries, &params).unwrap();
        (found.csr().values().len() as f64, found.method())
    };
    let ((found, method), (all, _)) =
        (pairs(sized(within.clone().method(SearchMethod::Ivf), within.clone().probes(9))), pairs(within.exact()));
    assert!(probes_of(method) > 0 && all > 0.0 && (0.94..=1.0).contains(&(found / all)), "{found} of {all}");
}

#[test]
fn a_scan_that_runs_out_of_memory_may_be_repeated() {
    let (res, (rows, queries)) = (resources(), Random::new(7).gaussian(sized(3000, 300), 4).hold_out(3));
    let mut index = rows.index_from_a_cpu(&res, 4);
    let filter = index.allow_ids(&res, &Vec::from_iter((0..rows.len() as u64).step_by(2))).unwrap();
    let (params, on_device) = (SearchParams::new(2).probes(2).filter(&filter), queries.queries(&res).unwrap());
    let scan = |res: &Resources, index: &mut Index| index.search(res, &on_device, &params);
    let (hits, _) = fail_spaced_allocations(res.device(), sized(1, 8), &mut index, |_, index| Ok(index.len()), scan);
    assert_eq!(Found::read(&res, &hits), search(&res, &index, &queries, &params));
}

#[test]
fn probes_that_cannot_be_had_are_refused() {
    let (res, rows) = (resources(), Random::new(6).gaussian(5, 2));
    let index = rows.index(&res, &BuildParams::new(Metric::L2).exact_only()).unwrap();
    let refusal =
        |probes| index.search_one(&res, rows.row(0), &SearchParams::new(1).probes(probes)).unwrap_err().to_string();
    assert!(refusal(0).contains("at least 1") && refusal(1).contains("exact search only"));
    assert!("lsh".parse::<SearchMethod>().unwrap_err().to_string().contains("auto, graph or ivf"));
}
