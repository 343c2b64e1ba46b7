//! Neighbours and groups among near-copies, outliers and parallel rows.

use warpline_ann::{BuildParams, Index, Metric, Resources, SearchParams, WithinParams};

use crate::model::floats;
use crate::sets::{embeddings, near_copies, unit};
use crate::support::{Data, Oracle, Random, resources, sized};

fn build(res: &Resources, rows: &Data, metric: Metric) -> Index {
    rows.index(res, &BuildParams::new(metric).degree(sized(32, 4))).unwrap()
}

fn count_groups(res: &Resources, index: &Index, within: f32) -> usize {
    let groups = index.groups(res, &WithinParams::new(within)).unwrap();
    (0..).zip(groups.firsts()).filter(|&(row, &first)| row == first).count()
}

/// The recall of the `k` neighbours of the rows from `first` on.
fn recall_from(res: &Resources, index: &Index, rows: &Data, first: usize, k: usize) -> f64 {
    let values = index.neighbors(res, &SearchParams::new(k)).unwrap().csr().values().to_vec(res).unwrap();
    let queries = rows.slice(first..rows.len());
    let oracle = Oracle::new(rows, &queries, index.metric(), k + 1);
    let each = values[first * k..].chunks(k).enumerate();
    let matched = each.map(|(query, found)| found.iter().filter(|&&at| at <= oracle.limit(query, k + 1)).count());
    matched.sum::<usize>() as f64 / (queries.len() * k) as f64
}

#[test]
fn clusters_of_near_copies_of_any_size_are_each_one_group() {
    let (res, mut random) = (resources(), Random::new(1));
    for (clusters, size) in sized([(500, 20), (3000, 20), (150, 200), (8, 1500)], [(3, 20), (20, 2), (2, 40), (18, 17)])
    {
        let documents = embeddings(&mut random, clusters, 32, 10);
        let index = build(&res, &near_copies(&mut random, &documents, size, 1e-3), Metric::L2);
        assert_eq!(count_groups(&res, &index, 0.01), clusters, "of {size}");
    }
}

#[test]
fn tight_groups_are_joined_by_a_single_pair_between_their_far_sides() {
    let (res, count) = (resources(), sized(150, 3));
    // Two runs of 20 points, 0.475 long, whose ends are 0.9 or 1.1 apart.
    let rows = Data::from_fn(40 * count, 2, |row, column| {
        let gap = if row / 40 % 2 == 0 { 0.9 } else { 1.1 };
        let along = (row % 20) as f32 * 0.025;
        [10.0 * (row / 40) as f32, if row % 40 < 20 { along } else { 0.95 + gap - along }][column]
    });
    let index = build(&res, &rows, Metric::L2);
    assert_eq!(count_groups(&res, &index, 1.0), count + count / 2);
}

#[test]
fn outliers_find_their_twins_and_one_another() {
    let (res, mut random, far) = (resources(), Random::new(2), sized(25, 4));
    let (bulk, outliers) = embeddings(&mut random, sized(30_000, 40) + far, 64, 10).hold_out(far);
    for shift in [10.0, 1e4] {
        let outliers = outliers.map(|_, _, value| value + shift);
        let rows = bulk.clone().followed_by(&outliers).followed_by(&outliers);
        let index = build(&res, &rows, Metric::L2);
        assert_eq!(count_groups(&res, &index, 0.0), bulk.len() + far);
        assert_eq!(recall_from(&res, &index, &rows, bulk.len(), 5), 1.0);
    }
}

#[test]
fn the_nearest_of_many_near_copies_is_found() {
    let (res, mut random) = (resources(), Random::new(3));
    for (clusters, size, metric) in
        sized([(500, 12, Metric::Cosine), (1, 60, Metric::L2)], [(2, 12, Metric::Cosine), (1, 9, Metric::L2)])
    {
        let (bulk, documents) = embeddings(&mut random, sized(20_000, 30) + clusters, 64, 10).hold_out(clusters);
        let rows = bulk.clone().followed_by(&near_copies(&mut random, &documents, size, 1e-3));
        assert!(recall_from(&res, &build(&res, &rows, metric), &rows, bulk.len(), 1) >= 0.995, "{size}");
    }
}

#[test]
fn a_loose_cluster_and_scattered_outliers_get_their_recall_among_easy_rows() {
    let (res, mut random) = (resources(), Random::new(8));
    let (bulk, documents) = embeddings(&mut random, sized(12_100, 140), 64, 10).hold_out(100);
    let cluster = near_copies(&mut random, &documents.slice(0..1), sized(300, 9), 0.05);
    let stretched = documents.slice(0..sized(100, 3)).map(|_, _, value| 6.0 * value);
    for (few, metric) in [(&cluster, Metric::L2), (&cluster, Metric::Cosine), (&stretched, Metric::L2)] {
        let rows = bulk.clone().followed_by(few);
        let recall = recall_from(&res, &build(&res, &rows, metric), &rows, bulk.len(), 5);
        assert!(recall >= 0.95, "{recall} for {} rows by {metric}", few.len());
    }
}

#[test]
fn near_copies_are_ranked_by_their_true_products() {
    let (res, mut random, k) = (resources(), Random::new(7), 3);
    let (bulk, documents) = unit(&embeddings(&mut random, sized(20_010, 40), 64, 10)).hold_out(10);
    let rows = bulk.clone().followed_by(&near_copies(&mut random, &documents, sized(60, 5), 1e-4));
    let index = build(&res, &rows, Metric::Dot);
    let [found, exact] = [SearchParams::new(k), SearchParams::new(k).exact()]
        .map(|params| index.neighbors(&res, &params).unwrap().csr().values().to_vec(&res).unwrap());
    let each = found.chunks(k).zip(exact.chunks(k)).skip(bulk.len());
    let matched = each.map(|(found, exact)| found.iter().filter(|product| exact.contains(product)).count());
    assert!(matched.sum::<usize>() * 100 >= 98 * k * (rows.len() - bulk.len()));
}

#[test]
fn equal_rows_in_different_segments_always_find_one_another() {
    let (res, mut random) = (resources(), Random::new(4));
    // A beam search finds little in noise at this degree.
    let rows = random.gaussian(sized(26_000, 52), 24);
    let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(4)).unwrap();
    let twins = rows.select((0..rows.len()).step_by(14));
    index.add(&res, &floats(&res, &twins)).unwrap();
    assert_eq!(index.segments(), 2);
    for params in [WithinParams::new(0.0).recall(0.1), WithinParams::new(0.0).beam(16)] {
        assert_eq!(index.neighbors_within(&res, &params).unwrap().csr().values().len(), 2 * twins.len());
    }
}

#[test]
fn parallel_rows_are_one_group_by_cosine() {
    let (res, mut random, count) = (resources(), Random::new(5), sized(5000, 20));
    let others = unit(&embeddings(&mut random, count, 32, 10));
    let blurred = others.select(vec![0; 2 * count]).map(|_, _, value| value * (1.0 + 1e-7 * random.normal()));
    let multiples = others.select(vec![0; 2 * count]).map(|row, _, value| value * (1.1 + row as f32));
    for crowd in [blurred, multiples] {
        let index = build(&res, &others.clone().followed_by(&crowd), Metric::Cosine);
        assert_eq!(count_groups(&res, &index, 0.001), count);
        let graph = index.neighbors(&res, &SearchParams::new(3)).unwrap();
        assert!(graph.csr().values().to_vec(&res).unwrap()[3 * count..].iter().all(|&distance| distance < 1e-12));
    }
}

#[test]
fn the_measured_recall_of_neighbours_is_the_oracles() {
    let (res, rows) = (resources(), Random::new(6).gaussian(sized(1500, 60), 16));
    let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(2)).unwrap();
    let graph = index.neighbors(&res, &SearchParams::new(4).beam(5)).unwrap();
    let (oracle, values) = (Oracle::new(&rows, &rows, Metric::L2, 5), graph.csr().values().to_vec(&res).unwrap());
    let matched = values.iter().enumerate().filter(|&(at, &distance)| distance <= oracle.limit(at / 4, 5)).count();
    assert!(matched < values.len());
    assert_eq!(index.neighbors_recall(&res, &graph), Ok(matched as f64 / values.len() as f64));

    let within = WithinParams::new(oracle.limit(0, 5));
    let [some, all] =
        [within.clone().beam(1), within.clone().exact()].map(|params| index.neighbors_within(&res, &params).unwrap());
    let share = some.csr().values().len() as f64 / all.csr().values().len() as f64;
    assert_eq!(index.neighbors_recall(&res, &some), Ok(share));
    assert_eq!(index.groups_recall(&res, &index.groups(&res, &within.exact()).unwrap()), Ok(1.0));
    index.delete(&res, &[0]).unwrap();
    assert!(index.neighbors_recall(&res, &graph).unwrap_err().to_string().ends_with("find them again"));
}
