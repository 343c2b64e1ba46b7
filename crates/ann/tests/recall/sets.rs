//! Hard sets, and the measure of recall on them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use warpline_ann::{BuildParams, Hit, Index, Metric, Resources};

use crate::model::bytes_of;
use crate::support::{Data, Oracle, Random, resources, sized};

/// Rows near a subspace of `inner` dimensions, as a model's are.
pub fn embeddings(random: &mut Random, rows: usize, dim: usize, inner: usize) -> Data {
    let (places, axes) = (random.gaussian(rows, inner), random.gaussian(dim, inner));
    let along = |row, column| places.row(row).iter().zip(axes.row(column)).map(|(a, b)| a * b).sum::<f32>();
    Data::from_fn(rows, dim, |row, column| along(row, column) / (inner as f32).sqrt() + 0.05 * random.normal())
}

/// Each row `times` over, with this much noise.
pub fn near_copies(random: &mut Random, rows: &Data, times: usize, noise: f32) -> Data {
    rows.select((0..rows.len() * times).map(|at| at / times)).map(|_, _, value| value + noise * random.normal())
}

pub fn unit(rows: &Data) -> Data {
    let lengths = Vec::from_iter((0..rows.len()).map(|row| rows.row(row).iter().map(|x| x * x).sum::<f32>().sqrt()));
    rows.map(|row, _, value| value / lengths[row])
}

/// Two sources that describe the same topics, each with an offset of its own. The second is noisier.
pub fn modalities(random: &mut Random, firsts: usize, seconds: usize) -> (Data, Data) {
    const DIM: usize = 64;
    let (axes, offsets) = (random.gaussian(DIM, DIM), unit(&random.gaussian(2, DIM)));
    let axes = axes.map(|_, column, value| value * (1.0 + column as f32).powf(-0.7));
    let places = random.clusters(200, 0.5, firsts + seconds, DIM);
    let along = |row, column| places.row(row).iter().zip(axes.row(column)).map(|(a, b)| a * b).sum();
    let (first, second) = unit(&Data::from_fn(firsts + seconds, DIM, along)).hold_out(seconds);
    let noise = unit(&random.gaussian(seconds, DIM));
    (
        unit(&first.map(|_, column, value| value + offsets.row(0)[column])),
        unit(&second.map(|row, column, value| (value + noise.row(row)[column]) / 2.0 + offsets.row(1)[column])),
    )
}

/// Images by cosine, with queries like them and captions that are not.
pub struct Images {
    pub rows: Data,
    pub like: Data,
    pub unlike: Data,
    file: Vec<u8>,
}

pub static IMAGES: LazyLock<Images> = LazyLock::new(|| {
    // A GPU compares a single query with all of any fewer.
    let (res, queries) = (resources(), sized(1000, 6));
    let rows = sized(if res.device().is_gpu() { 600_000 } else { 30_000 }, 60);
    let (images, unlike) = modalities(&mut Random::new(1), rows + queries, queries);
    let (rows, like) = images.hold_out(queries);
    let file = bytes_of(&res, &rows.index(&res, &BuildParams::new(Metric::Cosine).degree(sized(32, 4))).unwrap());
    Images { rows, like, unlike, file }
});

impl Images {
    /// It has served no query.
    pub fn index(&self, res: &Resources) -> Index {
        Index::read(res, &self.file[..]).unwrap()
    }
}

/// The oracle for the like queries, and for the unlike.
pub static ORACLES: LazyLock<[Oracle; 2]> = LazyLock::new(|| {
    [&IMAGES.like, &IMAGES.unlike].map(|queries| Oracle::new(&IMAGES.rows, queries, Metric::Cosine, 100))
});

/// The share of a query's `k` true hits that these match.
pub fn share_found(oracle: &Oracle, query: usize, hits: &[Hit], k: usize) -> f64 {
    hits.iter().filter(|hit| hit.distance <= oracle.limit(query, k)).count() as f64 / k as f64
}

/// The mean of the `shares` may fall short by 0.005, and by three standard errors.
#[track_caller]
pub fn assert_reaches(shares: &[f64], asked: f64, what: &str) {
    let (count, mean) = (shares.len() as f64, shares.iter().sum::<f64>() / shares.len() as f64);
    let error = shares.iter().map(|share| (share - mean).powi(2)).sum::<f64>().sqrt() / count;
    assert!(mean >= asked - 0.005 - 3.0 * error, "{what}: {mean:.4} for {asked}, on {count} queries");
}

/// Resources that count the queries that they audit.
pub fn counting_audits() -> (Resources, impl Fn() -> usize) {
    let count = Arc::new(AtomicUsize::new(0));
    let counter = count.clone();
    let res = resources().with_progress(move |report| {
        if report.stage() == "auditing" && report.done() == 0 {
            counter.fetch_add(report.total() as usize, Relaxed);
        }
    });
    (res, move || count.swap(0, Relaxed))
}
