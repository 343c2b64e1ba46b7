//! The export to hnswlib, read here as hnswlib reads it. `benches/peers/hnswlib_export.py` gives it to the real one.

use std::collections::BTreeSet;

use warpline_ann::{BuildParams, Index, Metric, Resources};

use crate::model::{Model, labels};
use crate::support::{Data, Random, resources, sized};

struct Hnsw {
    entry: usize,
    labels: Vec<u64>,
    vectors: Vec<Vec<f32>>,
    /// For each row, its neighbours at each of its levels.
    links: Vec<Vec<Vec<usize>>>,
}

impl Hnsw {
    fn export(res: &Resources, index: &Index) -> Self {
        let mut bytes = Vec::new();
        index.export_hnswlib(res, &mut bytes).unwrap();
        let mut words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word) as usize);
        let mut take = |count: usize| Vec::from_iter((0..count).map(|_| words.next().unwrap()));
        let links_in = |words: &[usize]| words[1..][..words[0]].to_vec();
        let header = take(24);
        let (count, [top, entry], upper, degree) = (header[4], [header[12], header[13]], header[14], header[16]);
        let (vector_at, label_at) = (4 + 4 * degree, 4 + 4 * degree + 4 * index.dim());
        assert_eq!(header[..12], [0, 0, count, 0, count, 0, label_at + 8, 0, label_at, 0, vector_at, 0]);
        let mut hnsw = Self { entry, labels: Vec::new(), vectors: Vec::new(), links: Vec::new() };
        for _ in 0..count {
            hnsw.links.push(vec![links_in(&take(1 + degree))]);
            hnsw.vectors.push(take(index.dim()).into_iter().map(|bits| f32::from_bits(bits as u32)).collect());
            hnsw.labels.push(take(2).into_iter().rfold(0, |label, word| label << 32 | word as u64));
        }
        for links in &mut hnsw.links {
            let len = take(1)[0];
            links.extend(take(len / 4).chunks(1 + upper).map(links_in));
        }
        assert_eq!(words.next(), None);
        assert_eq!(hnsw.links.get(entry).map_or(u32::MAX as usize, |levels| levels.len() - 1), top);
        hnsw
    }

    /// Descends greedily, and keeps `ef` candidates at the lowest level.
    fn nearest(&self, query: &[f32], ef: usize) -> u64 {
        let gaps = |row: usize| self.vectors[row].iter().zip(query).map(|(x, q)| (x - q) * (x - q));
        let item = |row: usize| (gaps(row).sum::<f32>().to_bits(), row);
        let mut best = item(self.entry);
        for level in (0..self.links[self.entry].len()).rev() {
            let (mut met, mut followed, width) =
                (BTreeSet::from([best]), BTreeSet::new(), if level == 0 { ef } else { 1 });
            while let Some(&(_, row)) = met.iter().take(width).find(|(_, row)| followed.insert(*row)) {
                met.extend(self.links[row][level].iter().map(|&row| item(row)));
            }
            best = *met.first().unwrap();
        }
        self.labels[best.1]
    }
}

#[test]
fn an_export_has_the_live_rows_with_their_labels_and_levels_that_lead_to_them() {
    let (res, rows) = (resources(), Random::new(1).clusters(8, 0.1, sized(3000, 90), 6));
    let (mut model, index) =
        Model::labelled(&res, &rows, labels(0..rows.len() as u64), &BuildParams::new(Metric::L2).degree(16));
    for deleted in [0, 10] {
        index.delete(&res, &labels(0..deleted)).unwrap();
        model.delete(&labels(0..deleted));
        let hnsw = Hnsw::export(&res, &index);
        assert!(hnsw.labels == model.ids && hnsw.links[hnsw.entry].len() > 1);
        assert!((0..model.ids.len()).all(|row| hnsw.vectors[row] == model.rows.row(row)));
        let found = (0..80).filter(|&row| hnsw.nearest(model.rows.row(row), 32) == model.ids[row]).count();
        assert!(found >= 79, "{found}");
    }
}

#[test]
fn an_export_leads_to_a_few_rows_that_lie_far_from_the_rest() {
    let (res, mut random) = (resources(), Random::new(2));
    let near = random.clusters(20, 0.3, sized(20_000, 150), 16);
    // Each group lies far out along an axis of its own. Most of the small ones escape a sample.
    for &(groups, size) in sized(&[(3, 100), (16, 3)][..], &[(3, 10)]) {
        let far = random.gaussian(groups * size, 16);
        let far = far.map(|row, column, value| 0.3 * value + if column == row % groups { 50.0 } else { 0.0 });
        let params = BuildParams::new(Metric::L2).degree(sized(32, 8));
        let hnsw = Hnsw::export(&res, &near.clone().followed_by(&far).index(&res, &params).unwrap());
        let found = (0..far.len()).filter(|&row| hnsw.nearest(far.row(row), 32) == (near.len() + row) as u64).count();
        assert!(10 * found >= 9 * far.len(), "{found} in groups of {size}");
    }
}

#[test]
fn an_export_for_cosine_has_unit_vectors_and_one_of_no_rows_is_a_header() {
    let (res, params) = (resources(), BuildParams::new(Metric::Cosine).degree(2).exact_only());
    let hnsw = Hnsw::export(&res, &Data::new([3.0, 4.0, 0.0, 0.0], 2).index(&res, &params).unwrap());
    assert_eq!((hnsw.vectors, hnsw.links), (vec![vec![0.6, 0.8], vec![0.0; 2]], vec![vec![vec![1]], vec![vec![0]]]));
    assert!(Hnsw::export(&res, &Data::new([], 2).index(&res, &params).unwrap()).labels.is_empty());
}
