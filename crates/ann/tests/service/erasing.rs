//! A saved file holds nothing of the deleted rows, and is searched as well as before.

use warpline_ann::{BuildParams, ElementType, Index, Metric, Resources, SearchParams};

use crate::model::{Model, bytes_of, floats, labels};
use crate::support::{Data, Random, resources, search, sized};

fn holds(file: &[u8], bytes: &[u8]) -> bool {
    file.windows(bytes.len()).any(|window| window == bytes)
}

fn reopened(res: &Resources, index: &Index) -> Index {
    Index::read(res, &bytes_of(res, index)[..]).unwrap()
}

#[test]
fn a_deleted_or_replaced_row_leaves_neither_its_vector_nor_its_label() {
    let (res, bulk) = (resources(), Random::new(1).gaussian(sized(2000, 70), 3));
    // An outlier, a row and its copy, and a row that will be replaced.
    let rows = Data::new([9e3, 8e3, 7e3], 3).followed_by(&bulk.select([0])).followed_by(&bulk);
    for params in [BuildParams::new(Metric::L2).degree(6), BuildParams::new(Metric::Dot).exact_only()] {
        let ids = labels(1..rows.len() as u64 + 1);
        let (mut model, index) = Model::labelled(&res, &rows, ids.clone(), &params);
        let has_row = |file: &[u8], row: usize| holds(file, bytemuck::cast_slice(rows.row(row)));
        let mut delete =
            |index: &Index, ids: &[u64]| assert_eq!(index.delete(&res, ids).unwrap().rows, model.delete(ids));

        delete(&index, &ids[..2]);
        let file = bytes_of(&res, &index);
        assert!(!has_row(&file, 0) && has_row(&file, 1), "its copy is live");
        assert!(!ids[..2].iter().any(|id| holds(&file, &id.to_le_bytes())));

        // Among these are the rows whose vectors the deleted ones took.
        let index = reopened(&res, &index);
        assert!(bytes_of(&res, &index) == file);
        delete(&index, &ids[4..rows.len() - 9]);
        delete(&index, &ids[2..3]);
        let file = bytes_of(&res, &index);
        assert!(has_row(&file, 3) && !(0..rows.len() - 9).any(|row| row != 3 && has_row(&file, row)));
        let queries = rows.slice(0..5);
        model.assert_nearest(&queries, &search(&res, &reopened(&res, &index), &queries, &SearchParams::new(4)));

        let index = Model::labelled(&res, &rows, ids.clone(), &params).1;
        index.add_labelled(&res, &floats(&res, &bulk.select([9])), &ids[3..4]).unwrap();
        assert!(index.deleted_rows() <= 1 && !has_row(&bytes_of(&res, &index), 3));
    }
}

#[test]
fn a_deleted_row_does_not_stay_among_the_calibration_queries() {
    let (res, rows) = (resources(), Random::new(4).gaussian(40, 3));
    for stored in [ElementType::F32, ElementType::F16] {
        let params = BuildParams::new(Metric::L2).degree(4).store(stored);
        let index = Index::build_labelled(&res, &floats(&res, &rows), &Vec::from_iter(0..40), &params).unwrap();
        index.recalibrate(&res, &floats(&res, &rows.select([0, 1, 2, 2, 3, 4]))).unwrap();
        let kept = || {
            let file = bytes_of(&res, &index);
            Vec::from_iter((0..5).filter(|&row| holds(&file, bytemuck::cast_slice(rows.row(row)))))
        };
        index.delete(&res, &[0]).unwrap();
        assert_eq!(kept(), [1, 2, 3, 4]);
        index.compact(&res).unwrap();
        assert_eq!(kept(), [1, 2, 3, 4]);
        // So many rows build the segment again.
        index.add_labelled(&res, &floats(&res, &rows.slice(10..20)), &[2, 41, 42, 43, 44, 45, 46, 47, 48, 49]).unwrap();
        assert_eq!((kept(), index.deleted_rows()), (vec![1, 3, 4], 0));
        index.delete(&res, &Vec::from_iter(0..50)).unwrap();
        assert!(kept().is_empty());
    }
}

#[test]
fn the_centre_of_a_deleted_cluster_is_erased_too() {
    let (res, mut random) = (resources(), Random::new(2));
    let far = random.gaussian(sized(1500, 40), 2).map(|_, _, value| 100.0 + value);
    let rows = far.clone().followed_by(&random.gaussian(far.len(), 2));
    let index = rows.index(&res, &BuildParams::new(Metric::L2).degree(4)).unwrap();
    index.delete(&res, &Vec::from_iter(0..far.len() as u64)).unwrap();
    let file = bytes_of(&res, &index);
    let tensors = safetensors::SafeTensors::deserialize(&file).unwrap();
    let centres: Vec<f32> = bytemuck::pod_collect_to_vec(tensors.tensor("0.centres").unwrap().data());
    // Codes are centred between the two clusters.
    assert!(centres.iter().all(|&value| value < 0.0), "{centres:?}");
}

#[test]
fn a_reopened_index_keeps_its_recall_however_its_rows_were_deleted() {
    let (res, params) = (resources(), SearchParams::new(5));
    // The file is written in chunks that end within rows.
    let (rows, queries) = Random::new(3).clusters(30, 0.6, sized(60_300, 93), 7).hold_out(sized(300, 3));
    let file = bytes_of(&res, &rows.index(&res, &BuildParams::new(Metric::L2).degree(sized(16, 4))).unwrap());
    let rules: [&dyn Fn(usize) -> bool; 3] = [&|row| row % 10 == 0, &|row| row % 5 > 1, &|row| rows.row(row)[0] > 0.3];
    for is_deleted in rules {
        let (mut model, index) = (Model::numbered(&rows, Metric::L2), Index::read(&res, &file[..]).unwrap());
        let deleted = Vec::from_iter((0..rows.len()).filter(|&row| is_deleted(row)).map(|row| row as u64));
        assert_eq!(index.delete(&res, &deleted).unwrap().rows, model.delete(&deleted));
        let erased = reopened(&res, &index);
        model.assert_recall(&queries, &search(&res, &erased, &queries, &params), 0.96);
        model.assert_recall(&queries, &search(&res, &erased, &queries, &params.clone().beam(32)), sized(0.9, 0.0));
        let vectors = erased.vectors::<f32>(&res, &model.ids).unwrap();
        assert!(vectors.to_vec(&res) == floats(&res, &model.rows).to_vec(&res));
    }
}
