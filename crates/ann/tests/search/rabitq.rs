//! Indexes whose codes must be short.

use warpline_ann::{BuildParams, Device, Index, Method, Metric, Resources, SearchMethod, SearchParams};
use warpline_device::testing::fail_spaced_allocations;

use crate::support::{Data, Found, METRICS, Oracle, Random, assert_calibrated, resources, search, sized};

const DIM: usize = 100;
/// The bytes of a row's code with its terms.
const CODES: [(&str, usize); 3] = [("rabitq1", 24), ("rabitq2", 40), ("rabitq4", 72)];

/// Rows of uneven lengths, off the origin, near a space of 12 dimensions.
fn embeddings(rows: usize, seed: u64) -> Data {
    let mut random = Random::new(seed);
    let (hidden, axes) = (random.clusters(20, 0.7, rows, 12), random.gaussian(DIM, 12));
    let rows = Data::from_fn(rows, DIM, |row, column| {
        2.0 + 0.3 * random.normal() + hidden.row(row).iter().zip(axes.row(column)).map(|(a, b)| a * b).sum::<f32>()
    });
    random.vary_lengths(rows, 0.1)
}

fn file_of(res: &Resources, index: &Index) -> Vec<u8> {
    let mut file = Vec::new();
    index.write(res, &mut file).unwrap();
    file
}

/// A checker has no time to build it.
fn index(res: &Resources, rows: &Data, params: BuildParams) -> Index {
    let cpu = Resources::new(&Device::cpu()).unwrap();
    let builder = sized(res, &cpu);
    Index::read(res, &file_of(builder, &rows.index(builder, &params).unwrap())[..]).unwrap()
}

#[test]
fn the_recall_is_kept_by_both_methods_with_each_code_and_metric() {
    let (res, (rows, queries)) = (resources(), embeddings(sized(3100, 308), 1).hold_out(sized(600, 8)));
    for (turn, (name, bytes)) in CODES.into_iter().enumerate() {
        for &metric in &[METRICS[turn], METRICS[(turn + 1) % 3]][..sized(2, 1)] {
            let index = index(&res, &rows, BuildParams::new(metric).degree(16).code_room(bytes));
            let stats = &index.stats().segments[0];
            assert_eq!((stats.codes, stats.code_bytes), (Some(name), rows.len() * bytes));
            assert_calibrated(&res, &index, &rows, &queries);

            let oracle = Oracle::new(&rows, &queries, metric, 10);
            // Stated probes are not audited, so this is the calibrated depth alone.
            let recall = oracle.recall(&search(&res, &index, &queries, &SearchParams::new(10).probes(usize::MAX)));
            assert!(recall >= sized(0.985, 0.9), "{recall} with {name} under {metric}");
            for &asked in sized(&[0.9, 0.99][..], &[]) {
                let found =
                    search(&res, &index, &queries, &SearchParams::new(10).recall(asked).method(SearchMethod::Ivf));
                let recall = oracle.recall(&found);
                assert!(
                    matches!(found.method, Method::Ivf { .. }) && recall >= asked - 0.01,
                    "{recall}, {name}, {metric}"
                );
            }
        }
    }
}

#[test]
fn the_longest_code_that_has_room_is_chosen() {
    let (res, rows) = (resources(), embeddings(sized(600, 40), 2));
    let all = [(0, "rabitq1"), (71, "rabitq2"), (131, "rabitq4"), (132, "u8"), (195, "u8")];
    for &(room, name) in sized(&all[..], &all[2..3]) {
        let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(4).code_room(room)).unwrap();
        let stats = &index.stats().segments[0];
        assert!(stats.codes == Some(name) && stats.code_bytes <= rows.len() * room.max(24), "{room}: {stats:?}");
    }
}

#[test]
fn a_file_gives_the_same_hits_alone_in_a_batch_and_after_running_out() {
    let (res, (rows, queries)) = (resources(), embeddings(sized(2000, 103), 3).hold_out(3));
    let mut index = index(&res, &rows, BuildParams::new(Metric::Cosine).degree(8).code_room(40));
    let (reopened, matrix) = (Index::read(&res, &file_of(&res, &index)[..]).unwrap(), queries.any_matrix(&res));
    for params in [SearchParams::new(3).beam(100), SearchParams::new(3).probes(2)] {
        let run = |res: &Resources, index: &mut Index| index.search(res, &matrix, &params);
        let (hits, _) = fail_spaced_allocations(res.device(), sized(1, 5), &mut index, |_, _| Ok(()), run);
        let found = Found::read(&res, &hits);
        assert_eq!(search(&res, &reopened, &queries, &params), found);
        let single = index.search_one(&res, queries.row(1), &params).unwrap();
        assert_eq!(Vec::from_iter(single.iter().map(|hit| hit.id)), found.of_query(1).0);
    }
}

#[test]
fn added_rows_are_found_and_deleted_ones_are_not_also_from_a_file() {
    let (res, (rows, queries)) = (resources(), embeddings(sized(14_800, 104), 4).hold_out(sized(200, 4)));
    let (first, later) = rows.hold_out(sized(1100, 10));
    let (rows, live) =
        (first.slice(0..first.len()).followed_by(&later), Vec::from_iter((0..rows.len()).filter(|row| row % 4 > 0)));
    let live_rows = rows.select(live.iter().copied());
    let oracle = Oracle::new(&live_rows, &queries, Metric::Dot, 10);
    let index = first.index(&res, &BuildParams::new(Metric::Dot).degree(sized(16, 8)).code_room(72)).unwrap();
    index.add(&res, &later.matrix(&res, |value| value).unwrap()).unwrap();
    index.delete(&res, &Vec::from_iter((0..rows.len() as u64).step_by(4))).unwrap();
    for index in [&Index::read(&res, &file_of(&res, &index)[..]).unwrap(), &index] {
        for params in [SearchParams::new(10).beam(80), SearchParams::new(10).probes(usize::MAX)] {
            let mut found = search(&res, index, &queries, &params);
            found.ids.iter_mut().for_each(|id| *id = live.binary_search(&(*id as usize)).unwrap() as u64);
            assert!(oracle.recall(&found) >= 0.9, "{} by {params:?}", oracle.recall(&found));
        }
    }
}
