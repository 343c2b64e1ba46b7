use warpline_ann::{BuildParams, Metric, WithinParams};

use crate::plain::{self, changed_index, lattice};
use crate::support::{Data, Random, limited_resources, resources, sized};

#[track_caller]
fn assert_groups(rows: &Data, metric: Metric, reach: f32) {
    let res = resources();
    let index = rows.index(&res, &BuildParams::new(metric).exact_only()).unwrap();
    let found = index.groups(&res, &WithinParams::new(reach)).unwrap();
    assert!(found.firsts() == plain::groups(metric, rows, reach), "{} rows, {metric} within {reach}", rows.len());
}

#[test]
fn groups_are_the_connected_components() {
    for seed in 0..sized(12, 2) {
        let rows = lattice(seed, [60, 0, 1, 300][seed as usize % 4], 3 + seed as usize % 3);
        for (metric, reach) in [(Metric::L2, 0.0), (Metric::L2, 1.0), (Metric::Cosine, 0.0123), (Metric::Dot, 12.0)] {
            assert_groups(&rows, metric, reach);
        }
    }
}

#[test]
fn copies_that_are_far_from_one_another_join_only_through_a_third_row() {
    assert_groups(&Data::new([0.0, 1.0, 0.0, 1.0], 1), Metric::Cosine, 0.5);
    assert_groups(&Data::new([1.0, 0.1, 1.0, 0.1, 5.0], 1), Metric::Dot, 4.0);
}

/// Each crowd hides the next from its rows' nearest hits. Only every other gap can be crossed.
fn crowds(count: usize, size: usize) -> Data {
    Data::from_fn(count * size, 1, |row, _| {
        let (crowd, member) = (row % count, row / count);
        (crowd + crowd / 2) as f32 + member as f32 / (4 * size) as f32
    })
}

#[test]
fn crowds_join_across_gaps_that_no_row_sees_among_its_nearest() {
    for (count, size) in sized(vec![(2, 17), (5, 40), (40, 30), (24, 150), (4, 1100)], vec![(5, 17)]) {
        assert_groups(&crowds(count, size), Metric::L2, 0.9);
    }
}

#[test]
fn a_changed_index_groups_its_live_rows() {
    let res = resources();
    let (index, live, ids) = changed_index(&res, &lattice(1, sized(1500, 80), sized(5, 3)), Metric::L2);
    for reach in [0.0, 1.0] {
        let expected = plain::groups(Metric::L2, &live, reach);
        for params in [WithinParams::new(reach).exact(), WithinParams::new(reach).beam(200)] {
            let found = index.groups(&res, &params).unwrap();
            assert_eq!((found.firsts(), found.ids()), (&expected[..], &ids[..]));
        }
    }
}

#[test]
fn many_copies_of_a_row_take_no_more_memory_than_other_rows() {
    let (count, mut random) = (sized(100_000, 100), Random::new(2));
    let others = random.gaussian(sized(2000, 20), 4);
    let peak = |rows: &Data, copies_from: usize| {
        let res = limited_resources(usize::MAX);
        let index = rows.index(&res, &BuildParams::new(Metric::Cosine).exact_only()).unwrap();
        let found = index.groups(&res, &WithinParams::new(1e-7)).unwrap();
        assert!(found.firsts()[copies_from..].iter().all(|&first| first == 7));
        res.device().peak_bytes()
    };
    let with_copies = peak(&others.clone().followed_by(&others.select(vec![7; count])), others.len());
    assert!(with_copies <= peak(&others, others.len()) + 64 * count, "{with_copies}");
}
