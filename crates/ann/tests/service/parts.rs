//! Reading an index out, making one from parts, and building in chunks.

use warpline_ann::{
    BuildParams, ElementType, Error, Index, IndexBuilder, Matrix, Metric, Parts, SearchParams, bf16, f16,
};

use crate::file::varied;
use crate::model::{Model, bytes_of, floats, labels};
use crate::support::{Data, Random, Type, resources, search, sized, through_graph};

#[test]
fn an_index_made_from_the_parts_of_another_is_as_good() {
    let (res, mut random) = (resources(), Random::new(1));
    let (distinct, queries) = random.gaussian(sized(2100, 105), 8).hold_out(sized(100, 5));
    let (rows, params) = (random.copies(&distinct, 20).followed_by(&distinct), BuildParams::new(Metric::L2).degree(12));
    let (model, index) = Model::labelled(&res, &rows, labels(0..rows.len() as u64), &params);
    let Parts { vectors, ids, graph, .. } = index.to_parts::<f32>(&res).unwrap();
    assert!(ids == model.ids && vectors.to_vec(&res) == floats(&res, &rows).to_vec(&res));
    let again = Index::from_parts(&res, &vectors, Some(&ids), &graph.unwrap(), &params).unwrap();
    model.assert_recall(&queries, &search(&res, &again, &queries, &through_graph(&index, 10, 0.95)), 0.95);
}

#[test]
fn the_parts_of_a_changed_index_are_its_live_rows_and_one_graph_that_reaches_them_all() {
    let res = resources();
    let (model, index) = varied(&res);
    let Parts { vectors, ids, graph, .. } = index.to_parts::<u8>(&res).unwrap();
    assert!(
        ids == model.ids && vectors.to_vec(&res) == model.rows.matrix(&res, |value| value as u8).unwrap().to_vec(&res)
    );
    let (edges, mut reached) = (graph.unwrap().to_vec(&res).unwrap(), vec![0]);
    for at in 0..ids.len() {
        for &row in &edges[4 * reached[at] as usize..][..4] {
            reached.extend((row != Index::NO_EDGE && !reached.contains(&row)).then_some(row));
        }
    }
    assert_eq!(reached.len(), ids.len());
}

#[test]
fn a_graph_of_loops_and_gaps_still_finds_every_row_and_a_stray_edge_is_named() {
    let (res, params, rows) = (resources(), BuildParams::new(Metric::L2), Random::new(2).gaussian(30, 2));
    let build = |edges: &[u32]| {
        Index::from_parts(&res, &floats(&res, &rows), None, &Matrix::from_host(&res, edges, 3)?, &params)
    };
    let mut edges = Vec::from_iter((0..30).flat_map(|row| [Index::NO_EDGE, row, row]));
    let (index, queries) = (build(&edges).unwrap(), rows.slice(0..2));
    Model::numbered(&rows, Metric::L2)
        .assert_nearest(&queries, &search(&res, &index, &queries, &SearchParams::new(30).beam(30)));
    assert!(build(&edges[3..]).unwrap_err().to_string().starts_with("graph has 29 rows"));
    edges[7] = 30;
    assert!(matches!(build(&edges), Err(Error::InvalidData { what: "graph", position: 7, .. })));
}

#[test]
fn chunks_stored_as_halves_give_the_index_of_the_rounded_rows() {
    let (res, rows) = (resources(), Random::new(3).gaussian(sized(700, 50), 5));
    let (params, values) = (BuildParams::new(Metric::L2).degree(4), floats(&res, &rows).to_vec(&res).unwrap());
    let halves = params.clone().store(ElementType::F16);
    let mut builder = IndexBuilder::new(&res, rows.len() + 2, 5, &halves).unwrap();
    values.chunks(5 * 17).for_each(|chunk| builder.push(&res, chunk).unwrap());
    let too_large = builder.push(&res, &[[1.0; 5], [70_000.0f32; 5]].concat());
    assert!(matches!(too_large, Err(Error::InvalidData { position, .. }) if position == rows.len() + 1));
    assert!(builder.push(&res, &[f16::ONE; 4]).is_err() && builder.push(&res, &[1u8; 15]).is_err());
    let expected = bytes_of(&res, &rows.clone().stored_as(Type::F16).index(&res, &params).unwrap());
    assert!(bytes_of(&res, &builder.finish(&res, None).unwrap()) == expected);
    assert!(bytes_of(&res, &rows.index(&res, &halves).unwrap()) == expected);
}

#[test]
fn bf16_rounds_ties_to_even_and_is_saved_as_version_two() {
    let (res, params) = (resources(), BuildParams::new(Metric::Cosine).degree(4));
    let ties = Data::new([257.0, 259.0, -257.000_03, 3e38, 1e-40], 5);
    let (rows, stored) = (Random::new(4).gaussian(40, 5).followed_by(&ties), params.clone().store(ElementType::BF16));
    let file = bytes_of(&res, &rows.index(&res, &stored).unwrap());
    assert!(file == bytes_of(&res, &rows.clone().stored_as(Type::BF16).index(&res, &params).unwrap()));
    let has_version =
        |file: &[u8], digit| file.windows(11).any(|text| text.starts_with(b"ersion\":\"") && text[9] == digit);
    assert!(has_version(&file, b'2') && has_version(&bytes_of(&res, &rows.index(&res, &params).unwrap()), b'1'));
    let read = Index::read(&res, &file[..]).unwrap().vectors::<bf16>(&res, &[40]).unwrap().to_vec(&res).unwrap();
    assert_eq!(read[..3], [256.0, 260.0, -258.0].map(bf16::from_f32));
    for misfit in [f32::MAX, 1e-40] {
        let refused = Data::new([1.0, misfit], 1).index(&res, &stored);
        assert!(matches!(refused, Err(Error::InvalidData { position: 1, .. })), "{misfit}");
    }
}

#[test]
fn vectors_are_read_by_id_from_any_segment() {
    let (res, rows) = (resources(), Random::new(5).gaussian(60, 3));
    let (first, last) = rows.clone().hold_out(2);
    let index = first.index(&res, &BuildParams::new(Metric::L2).degree(4)).unwrap();
    index.add(&res, &floats(&res, &last)).unwrap();
    index.delete(&res, &[3]).unwrap();
    for ids in [&[59, 0, 58, 7, 0][..], &[]] {
        let expected = floats(&res, &rows.select(ids.iter().map(|&id| id as usize))).to_vec(&res);
        assert_eq!(index.vectors::<f32>(&res, ids).unwrap().to_vec(&res), expected);
    }
    for unknown in [3, 60] {
        let refused = index.vectors::<f32>(&res, &[0, unknown]);
        assert!(matches!(refused, Err(Error::InvalidData { what: "ids", position: 1, .. })));
    }
    assert!(index.vectors::<u8>(&res, &[0]).is_err());
}

#[test]
fn every_element_type_is_stored_as_any_that_holds_its_values() {
    let (res, rows) = (resources(), Data::new([0.0, 127.0, -128.0, 5.0], 2));
    for element in [Type::F32, Type::F16, Type::BF16, Type::I8] {
        let store = |store| {
            rows.clone().stored_as(element).index(&res, &BuildParams::new(Metric::L2).exact_only().store(store))
        };
        for stored in [ElementType::F32, ElementType::F16, ElementType::BF16, ElementType::I8] {
            let index = store(stored).unwrap();
            assert_eq!((index.element_type(), stored.to_string().parse()), (stored, Ok(stored)));
            assert_eq!(index.to_parts::<f32>(&res).unwrap().vectors.to_vec(&res).unwrap(), [0.0, 127.0, -128.0, 5.0]);
        }
        assert!(matches!(store(ElementType::U8), Err(Error::InvalidData { position: 1, .. })));
    }
}
