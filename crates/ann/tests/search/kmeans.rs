//! k-means, against plain sums on the host.

use std::collections::HashSet;

use warpline_ann::{Centres, Clustering, KMeansParams, Matrix, Metric, Resources, kmeans};

use crate::support::{Data, Random, TYPES, Type, resources, sized};

fn distance(metric: Metric, a: &[f32], b: &[f32]) -> f64 {
    let sum = |term: fn(f64, f64) -> f64| a.iter().zip(b).map(|(&a, &b)| term(a.into(), b.into())).sum::<f64>();
    match (metric, (sum(|a, _| a * a) * sum(|_, b| b * b)).sqrt()) {
        (Metric::L2, _) => sum(|a, b| (a - b) * (a - b)),
        (_, 0.0) => 1.0,
        (_, lengths) => (1.0 - sum(|a, b| a * b) / lengths).max(0.0),
    }
}

/// Returns the centres and the labels, once each label is known to be a nearest centre, at the distance given.
#[track_caller]
fn checked(res: &Resources, rows: &Data, found: &Clustering) -> (Data, Vec<u32>) {
    let (matrix, metric) = (found.centres.matrix(), found.centres.metric());
    let centres = Data::new(matrix.to_vec(res).unwrap(), matrix.dim());
    let (labels, distances) = (found.labels.to_vec(res).unwrap(), found.distances.to_vec(res).unwrap());
    assert_eq!([labels.len(), distances.len()], [rows.len(); 2]);
    for (row, (&label, &given)) in labels.iter().zip(&distances).enumerate() {
        let to = |centre: usize| distance(metric, rows.row(row), centres.row(centre));
        let (own, least) = (to(label as usize), (0..centres.len()).map(to).fold(f64::INFINITY, f64::min));
        let slack = 2e-7 * own + if metric == Metric::L2 { 0.0 } else { 1e-14 };
        assert!(own <= least + slack && (own - f64::from(given)).abs() <= slack, "row {row}: {own}, {least}, {given}");
    }
    assert_eq!(found.inertia, distances.iter().map(|&distance| f64::from(distance)).sum::<f64>());
    println!("fingerprint: {:016x}", found.inertia.to_bits());
    (centres, labels)
}

/// The inertia, and the number of clusters that have a row.
#[track_caller]
fn cluster(rows: &Data, params: &KMeansParams) -> (f64, usize) {
    let res = resources();
    let found = kmeans(&res, &rows.any_matrix(&res), &params.clone().tries(1)).unwrap();
    (found.inertia, HashSet::<u32>::from_iter(checked(&res, rows, &found).1).len())
}

fn mean_of(rows: &Data, members: &[usize]) -> Vec<f32> {
    let sum = |column: usize| members.iter().map(|&row| f64::from(rows.row(row)[column])).sum::<f64>();
    (0..rows.row(0).len()).map(|column| (sum(column) / members.len() as f64) as f32).collect()
}

/// Blobs of these sizes around Gaussian centres, and the inertia of that true clustering.
fn blobs(sizes: &[usize], spread: f32, dim: usize) -> (Data, f64) {
    let mut random = Random::new(5);
    let owners = Vec::from_iter(sizes.iter().enumerate().flat_map(|(blob, &size)| vec![blob; size]));
    let rows = random.gaussian(sizes.len(), dim).select(owners.clone()).map(|_, _, at| at + spread * random.normal());
    let each = (0..sizes.len()).map(|blob| {
        let members = Vec::from_iter((0..rows.len()).filter(|&row| owners[row] == blob));
        let mean = mean_of(&rows, &members);
        members.iter().map(|&row| distance(Metric::L2, rows.row(row), &mean)).sum::<f64>()
    });
    let inertia = each.sum();
    (rows, inertia)
}

#[test]
fn a_round_moves_each_centre_to_the_mean_of_its_rows() {
    let res = resources();
    // Groups begin and end before, at and after the ends of the runs of 256 in which they are summed.
    let sizes = [255, 1, 513, 7, 256, 504];
    let owners = Vec::from_iter(sizes.iter().enumerate().flat_map(|(group, &size)| vec![group; size]));
    for (element, dim) in TYPES.into_iter().zip([4, 8, 3, 12, sized(133, 1)]) {
        let mut random = Random::new(1);
        let rows = Data::from_fn(owners.len(), dim, |row, _| (20 * owners[row] + random.below(8)) as f32);
        let (rows, start) = (rows.stored_as(element), Data::from_fn(6, dim, |group, _| 20.0 * group as f32 + 4.0));
        let params = KMeansParams::new(6).start(&start.matrix(&res, |value| value).unwrap()).max_rounds(1);
        let found = kmeans(&res, &rows.any_matrix(&res), &params).unwrap();
        let centres = checked(&res, &rows, &found).0;
        for group in 0..6 {
            let members = Vec::from_iter((0..rows.len()).filter(|&row| owners[row] == group));
            assert_eq!(centres.row(group), mean_of(&rows, &members), "{rows:?}, group {group}");
        }
        assert_eq!(found.rounds, 1);
    }
}

#[test]
fn every_blob_is_found_however_uneven_and_tight() {
    let sizes = Vec::from_iter((0..sized(100, 6)).map(|blob| 2 + sized(6000, 150) / (1 + blob * blob)));
    // Halves cannot tell the rows of the tighter blobs apart.
    for spread in [0.05, 1e-5] {
        let (rows, least) = blobs(&sizes, spread, 12);
        for seed in 0..sized(4, 1) {
            let (inertia, _) = cluster(&rows, &KMeansParams::new(sizes.len()).seed(seed));
            assert!(inertia <= 1.001 * least, "spread {spread}, seed {seed}: {inertia} for {least}");
        }
    }
}

#[test]
fn neither_scale_nor_offset_nor_outliers_spoil_the_clusters() {
    let (rows, least) = blobs(&[sized(200, 20); 4], 0.1, 5);
    let params = KMeansParams::new(4);
    for (scale, offset) in [(1e15, 0.0), (1e-15, 0.0), (1.0, 5000.0)] {
        let (inertia, _) = cluster(&rows.map(|_, _, value| value * scale + offset), &params);
        assert!(inertia <= 1.01 * least * f64::from(scale).powi(2), "{scale}, {offset}");
    }
    let outliers = Data::from_fn(2, 5, |row, _| 1e7 * (row + 1) as f32);
    assert!(cluster(&rows.followed_by(&outliers), &KMeansParams::new(6)).0 <= 1.001 * least);
}

#[test]
fn no_cluster_is_empty_while_distinct_rows_remain() {
    let (res, mut random, distinct) = (resources(), Random::new(2), sized(40, 8));
    let sources = random.gaussian(distinct, 6);
    let rows = sources.clone().followed_by(&random.copies(&sources.slice(0..2), sized(3000, 100)));
    for metric in [Metric::L2, Metric::Cosine] {
        for clusters in [1, distinct - 1, distinct, distinct + 3] {
            let (inertia, used) = cluster(&rows, &KMeansParams::new(clusters).metric(metric));
            assert_eq!((used, inertia < 1e-9), (clusters.min(distinct), clusters >= distinct), "{metric} {clusters}");
        }
        let alike = Matrix::filled(&res, distinct, 6, 1.0f32).unwrap();
        let from_one_point = KMeansParams::new(distinct).metric(metric).start(&alike);
        assert!(cluster(&rows, &from_one_point).0 < 1e-9);
        assert_eq!(cluster(&rows, &from_one_point.max_rounds(1)).1, distinct);
    }
    assert_eq!(cluster(&sources.slice(0..1), &KMeansParams::new(1)), (0.0, 1));
    assert_eq!(cluster(&sources, &KMeansParams::new(distinct)), (0.0, distinct));
}

#[test]
fn cosine_ignores_lengths_and_zero_rows() {
    let (res, mut random) = (resources(), Random::new(3));
    let (rows, _) = blobs(&[sized(300, 20); 3], 0.05, 9);
    let zeros = Data::from_fn(rows.len(), 9, |_, _| 0.0);
    let rows = random.vary_lengths(rows, 4.0).followed_by(&zeros);
    let found = kmeans(&res, &rows.any_matrix(&res), &KMeansParams::new(3).metric(Metric::Cosine).tries(2)).unwrap();
    let (centres, labels) = checked(&res, &rows, &found);
    assert_eq!(labels[..zeros.len()].chunk_by(u32::eq).map(<[_]>::len).collect::<Vec<_>>(), [zeros.len() / 3; 3]);
    assert!((0..3).all(|centre| (distance(Metric::L2, centres.row(centre), &[0.0; 9]) - 1.0).abs() < 1e-6));
}

#[test]
fn a_seed_gives_the_same_bits_and_stored_centres_the_same_labels() {
    let (res, rows) = (resources(), Random::new(4).noise(Type::F16, sized(3000, 140), 20));
    let (rows, new_rows) = rows.hold_out(sized(500, 10));
    let run = |res: &Resources, seed| {
        let params = KMeansParams::new(sized(70, 5)).seed(seed).tries(1).max_rounds(sized(300, 2));
        kmeans(res, &rows.any_matrix(res), &params).unwrap()
    };
    let bits = |found: &Clustering| found.centres.matrix().to_vec(&res).unwrap();
    let (found, on_one_thread) = (run(&res, 1), run(&resources().with_threads(1).unwrap(), 1));
    assert!(bits(&found) == bits(&on_one_thread) && bits(&found) != bits(&run(&res, 1 << 60)));

    let stored = Centres::new(&res, &Matrix::from_host(&res, &bits(&found), 20).unwrap(), Metric::L2).unwrap();
    let predict = |rows: &Data| checked(&res, rows, &stored.predict(&res, &rows.any_matrix(&res)).unwrap()).1;
    assert_eq!(predict(&rows), checked(&res, &rows, &found).1);
    assert_eq!([predict(&new_rows).len(), predict(&rows.slice(0..0)).len()], [new_rows.len(), 0]);
}

#[test]
fn more_tries_keep_the_least_inertia() {
    let (res, rows) = (resources(), Random::new(6).gaussian(sized(400, 40), 2));
    let inertia = |tries| kmeans(&res, &rows.any_matrix(&res), &KMeansParams::new(9).tries(tries)).unwrap().inertia;
    let inertias = Vec::from_iter((1..sized(12, 3)).map(inertia));
    assert!(inertias.is_sorted_by(|a, b| b <= a) && sized(inertias.last() < inertias.first(), true), "{inertias:?}");
}

#[test]
#[ignore = "needs a GPU"]
fn clusters_may_outnumber_16_bits() {
    let (res, clusters) = (resources(), sized(66_000, 40));
    let rows = Matrix::from_host(&res, &Vec::from_iter((0..clusters + 1).map(|row| 2.0 * row as f32)), 1).unwrap();
    let start = Matrix::from_buffer(rows.slice_rows(..clusters).to_buffer(&res).unwrap(), 1).unwrap();
    let found = kmeans(&res, &rows, &KMeansParams::new(clusters).start(&start).max_rounds(1)).unwrap();
    assert!(found.labels.to_vec(&res).unwrap().into_iter().eq((0..clusters as u32).chain([clusters as u32 - 1])));
    assert_eq!(found.inertia, 2.0);
}

#[test]
fn bad_input_is_named() {
    let (res, two) = (resources(), || KMeansParams::new(2));
    let matrix = |values: &[f32], dim| Matrix::from_host(&res, values, dim).unwrap();
    let fine = [1.0, 2.0, 3.0];
    for (values, params, words) in [
        (&fine[..], KMeansParams::new(0), "from 1 to"),
        (&fine, KMeansParams::new(4), "at most the number of rows, 3"),
        (&[], two(), "at most the number of rows, 0"),
        (&fine, two().metric(Metric::Dot), "l2 or cosine"),
        (&fine, two().tries(0), "tries"),
        (&fine, two().max_rounds(0), "max_rounds"),
        (&fine, two().tolerance(f64::NAN), "tolerance"),
        (&fine, two().start(&matrix(&fine, 1)), "3 centres for 2 clusters"),
        (&fine, two().start(&matrix(&[1.0; 4], 2)), "the centres have 2"),
        (&fine, two().start(&matrix(&[1.0, f32::NAN], 1)), "centres"),
        (&[1.0, f32::INFINITY], two(), "row 1"),
        (&[1.0, 1e30], two(), "scale the vectors down"),
        (&[1e-30, 2e-30], two(), "scale the vectors up"),
        (&[0.0, 0.0], two().metric(Metric::Cosine), "no direction"),
    ] {
        let error = kmeans(&res, &matrix(values, 1), &params).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    assert!(Centres::new(&res, &matrix(&[], 1), Metric::L2).unwrap_err().to_string().contains("at least one"));
    let centres = Centres::new(&res, &matrix(&fine, 1), Metric::L2).unwrap();
    assert!(centres.predict(&res, &matrix(&fine, 3)).unwrap_err().to_string().contains("have 3 dimensions"));
    assert!(centres.predict(&res, &matrix(&[f32::NAN], 1)).unwrap_err().to_string().contains("row 0"));
}
