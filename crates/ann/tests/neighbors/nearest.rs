use warpline_ann::{BuildParams, Error, Method, Metric, SearchParams};

use crate::plain::{self, changed_index, lattice, lists};
use crate::support::{Random, Type, limited_resources, resources, sized};

#[test]
fn each_row_finds_its_copies_at_zero_but_never_itself() {
    let res = resources();
    for (rows, k, metric) in
        [(0, 3, Metric::L2), (1, 3, Metric::L2), (5, 9, Metric::Dot), (90, 2, Metric::L2), (70, 40, Metric::Dot)]
    {
        let data = lattice(1, rows, 2).stored_as(Type::I8);
        let index = data.index(&res, &BuildParams::new(metric).exact_only()).unwrap();
        let mut expected = plain::ranked(metric, &data, None);
        expected.iter_mut().for_each(|list| list.truncate(k));
        assert_eq!(lists(&res, &index.neighbors(&res, &SearchParams::new(k)).unwrap()), expected, "{rows} rows");
    }
}

#[test]
fn a_changed_index_has_a_row_and_a_column_for_each_live_row() {
    let res = resources();
    let (index, live, ids) = changed_index(&res, &lattice(2, sized(1500, 80), 5), Metric::L2);
    let found = index.neighbors(&res, &SearchParams::new(4).exact()).unwrap();
    let mut expected = plain::ranked(Metric::L2, &live, None);
    expected.iter_mut().for_each(|list| list.truncate(4));
    assert_eq!((lists(&res, &found), found.ids()), (expected, &ids[..]));
}

#[test]
fn the_graph_reaches_the_recall_among_the_other_rows() {
    let (res, k, mut random) = (resources(), 5, Random::new(3));
    let rows = random.gaussian(sized(3000, 150), 12);
    let rows = rows.clone().followed_by(&random.copies(&rows, 30));
    let index = rows.index(&res, &BuildParams::new(Metric::L2)).unwrap();
    let beam = index.beam_for(k + 1, sized(0.95, 0.8)).unwrap();
    let found = index.neighbors(&res, &SearchParams::new(k).beam(beam)).unwrap();
    assert!(matches!(found.method(), Method::Graph { .. }));
    let mut matches = 0;
    for (list, all) in lists(&res, &found).iter().zip(plain::ranked(Metric::L2, &rows, None)) {
        assert!(list.len() == k && list.is_sorted_by_key(|hit| hit.1));
        assert!(list.iter().all(|hit| all.iter().any(|other| other.0 == hit.0 && (other.1 - hit.1).abs() < 1e-4)));
        matches += list.iter().filter(|hit| hit.1 <= all[k - 1].1 + 1e-4).count();
    }
    assert!(matches as f64 >= sized(0.94, 0.79) * (k * rows.len()) as f64, "{matches}");
}

#[test]
fn a_filter_for_each_row_or_a_result_past_memory_is_refused() {
    let res = limited_resources(4 << 20);
    let index = lattice(4, 2000, 2).index(&res, &BuildParams::new(Metric::L2).exact_only()).unwrap();
    let refusal = index.neighbors(&res, &SearchParams::new(1000)).unwrap_err();
    assert!(matches!(refusal, Error::ResultTooLarge { entries: 2_000_000, bytes: 16_000_000, .. }), "{refusal}");
    let filtered = SearchParams::new(1).filter_each([None]);
    assert!(index.neighbors(&res, &filtered).unwrap_err().to_string().contains("filter"));
}
