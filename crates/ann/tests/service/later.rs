//! Batches on an index with rows that were added later.

use warpline_ann::{BuildParams, Device, Index, Method, Metric, Resources, SearchMethod, SearchParams};

use crate::model::{Model, bytes_of, floats, labels};
use crate::support::{METRICS, Random, resources, search, sized};

#[test]
fn a_small_segment_gives_every_row_that_is_nearer_than_the_hits_before_it() {
    let (res, cpu, mut random) = (resources(), Resources::new(&Device::cpu()).unwrap(), Random::new(1));
    for (metric, dim) in METRICS.into_iter().zip([3, 40, 7]) {
        let (first, params) = (random.gaussian(sized(30_000, 1100), dim), BuildParams::new(metric).exact_only());
        let (mut model, index) = Model::labelled(&cpu, &first, labels(0..first.len() as u64), &params);
        // A copy of an earlier row ties with it, and one that is a little longer may just beat it.
        let copies = first.slice(0..4).map(|row, _, value| value * [1.0, 1.0001][row % 2]);
        let later = copies.followed_by(&random.gaussian(sized(900, 0), dim));
        let ids = labels(first.len() as u64..(first.len() + later.len()) as u64);
        let queries = first.slice(0..3).followed_by(&random.gaussian(sized(200, 2), dim));
        index.add_labelled(&cpu, &floats(&cpu, &later), &ids).unwrap();
        let index = Index::read(&res, &bytes_of(&cpu, &index)[..]).unwrap();
        model.add(&later, &ids);
        assert_eq!(index.segments(), 2);
        for &k in sized(&[1, 2, 10, 200][..], &[2]) {
            model.assert_nearest(&queries, &search(&res, &index, &queries, &SearchParams::new(k).exact()));
        }
    }
}

/// The later rows are like the others, or else all lie far outside them. Only a GPU scans the two segments together.
#[test]
fn rows_that_are_scanned_with_the_first_segment_get_the_recall_wherever_they_lie() {
    let (res, mut random) = (resources(), Random::new(2));
    let cpu = Resources::new(&Device::cpu()).unwrap();
    for &(metric, offset) in
        sized(&[(Metric::L2, 0.0), (Metric::Dot, 0.0), (Metric::L2, 50.0)][..], &[(Metric::L2, 0.0)])
    {
        let source = random.gaussian(12_400, 4);
        let (first, params) = (source.select((0..12_600).map(|row| row % 12_400)), BuildParams::new(metric).degree(4));
        let (mut model, index) = Model::labelled(&cpu, &first, labels(0..12_600), &params);
        let (later, ids) = (random.gaussian(1030, 4).map(|_, _, value| value + offset), labels(50_000..51_030));
        index.add_labelled(&cpu, &floats(&cpu, &later), &ids).unwrap();
        model.add(&later, &ids);
        let index = Index::read(&res, &bytes_of(&cpu, &index)[..]).unwrap();
        let queries = random.gaussian(sized(600, 64), 4).map(|row, _, value| value + offset * (row % 2) as f32);
        let ask = SearchParams::new(4).recall(0.9).method(SearchMethod::Ivf);
        for deleted in sized(&[&[][..], &[7, 12_407, 50_001]][..], &[&[7, 12_407, 50_001]]) {
            assert_eq!(index.delete(&res, deleted).unwrap().rows, model.delete(deleted));
            let found = search(&res, &index, &queries, &ask);
            model.assert_recall(&queries, &found, 0.9);
            assert!(found.ids.iter().any(|&id| id >= 50_000) && index.segments() == 2);
            assert!(offset > 0.0 || matches!(found.method, Method::Ivf { .. }), "{:?}", found.method);
        }
        let is_joint = index.stats().segments[0].audits.is_empty();
        assert!(offset > 0.0 || is_joint == res.device().is_gpu());
    }
}
