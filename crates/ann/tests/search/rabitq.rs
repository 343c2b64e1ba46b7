//! Indexes whose codes must be short.

use warpline_ann::{BuildParams, Device, FileError, Index, Method, Metric, Resources, SearchMethod, SearchParams};
use warpline_device::testing::fail_spaced_allocations;

use crate::support::{
    Data, Found, METRICS, Oracle, Random, assert_calibrated, least_limit, resources, search, sized, through_graph,
};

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

/// A scan takes 128 columns at a step. The queries of the first width stay in shared memory, and the second's do not.
#[test]
fn wide_codes_are_scanned_whole() {
    let (res, mut random) = (resources(), Random::new(7));
    for (dim, turn) in [256usize, 512].into_iter().flat_map(|dim| (0..3).map(move |turn| (dim, turn))) {
        // Each row stands out in only one step's columns.
        let rows = Data::from_fn(70, dim, |row, column| f32::from(column / 128 == row % (dim / 128)) * random.normal());
        let index = index(&res, &rows, BuildParams::new(Metric::L2).degree(4).code_room(((dim / 8) << turn) + 8));
        assert_eq!(index.stats().segments[0].codes, Some(CODES[turn].0));
        let found = search(&res, &index, &rows.slice(62..70), &SearchParams::new(1).probes(usize::MAX));
        assert_eq!(found.ids, Vec::from_iter(62..70), "{} of {dim} columns", CODES[turn].0);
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

#[test]
fn near_duplicates_that_the_codes_cannot_order_are_still_found() {
    let (res, mut random, k) = (resources(), Random::new(5), 3);
    let sources = embeddings(sized(2000, 60), 5);
    let crowded = sources.slice(0..sized(10, 1));
    let twins = random.copies(&crowded, sized(600, 30)).map(|_, _, value| value + 0.01 * random.normal());
    let rows = sources.followed_by(&twins);
    let index = index(&res, &rows, BuildParams::new(Metric::L2).degree(16).code_room(40));
    let [found, exact] =
        [SearchParams::new(k).method(SearchMethod::Graph), SearchParams::new(k).exact()].map(|params| {
            let found = index.neighbors(&res, &params).unwrap();
            (found.method(), found.csr().values().to_vec(&res).unwrap())
        });
    let of_twins = found.1.iter().zip(&exact.1).skip(k * (rows.len() - twins.len()));
    let matches = of_twins.filter(|(found, exact)| found == exact).count();
    assert!(matches as f64 >= 0.95 * (k * twins.len()) as f64, "{matches} by {:?}", found.0);
}

#[test]
fn an_index_whose_codes_do_not_fit_opens_with_shorter_ones_and_keeps_the_recall() {
    let (cpu, folder) = (Resources::new(&Device::cpu()).unwrap(), tempfile::tempdir().unwrap());
    // With fewer rows, calibrating takes more memory than shorter codes save, and a checker has no time to calibrate so many.
    let device = sized(Device::from_env().unwrap(), Device::cpu());
    let (rows, queries) = embeddings(if device.is_gpu() { 240_400 } else { 13_400 }, 6).hold_out(400);
    // Long rows, so that the codes outweigh the scratch of so few.
    let [rows, queries] =
        [rows, queries].map(|own| Data::from_fn(own.len(), 10 * DIM, |row, at| own.row(row)[at % DIM]));
    let built = rows.index(&cpu, &BuildParams::new(Metric::L2).degree(16)).unwrap();
    built.delete(&cpu, &[rows.len() as u64 - 1]).unwrap();
    let (live, codes) = (rows.slice(0..rows.len() - 1), |index: &Index| index.stats().segments[0].codes.unwrap());
    let oracle = Oracle::new(&live, &queries, Metric::L2, 10);
    for name in sized(&["file", "folder/"][..], &["folder/"]) {
        let path = folder.path().join(name);
        built.save(&cpu, &path).unwrap();
        assert_eq!(codes(&Index::open(&cpu, &path).unwrap()), "u4");
        let least = least_limit(&device, |res| match Index::open(res, &path) {
            Err(FileError::Device(error)) => Err(error),
            opened => Ok(opened.unwrap()),
        });
        // A second bit for each column.
        let tight =
            Resources::new(&device.with_memory_limit(least + rows.len() * (10 * DIM).next_multiple_of(128) / 8))
                .unwrap();
        let index = Index::open(&tight, &path).unwrap();
        assert_eq!(codes(&index), "rabitq2");
        let found = search(&tight, &index, &queries, &through_graph(&index, 10, 0.95));
        assert!(oracle.recall(&found) >= 0.94, "{} from {name}", oracle.recall(&found));

        index.save(&tight, &path).unwrap();
        let again = Index::open(&cpu, &path).unwrap();
        assert_eq!((codes(&again), again.beam_for(10, 0.95)), (codes(&index), index.beam_for(10, 0.95)));
    }
}
