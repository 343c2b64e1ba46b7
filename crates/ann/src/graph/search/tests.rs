//! Each search of RaBitQ codes must take the nodes whose estimates are least, as a plain sum makes them.

use warpline_device::Device;
use warpline_device::testing::sized;

use super::*;
use crate::Metric;
use crate::common::{bitmap_where, words};
use crate::distance::{NO_ID, key_id};
use crate::ivf::{Among, Ivf, Probing, Visiting};
use crate::kmeans::Buckets;
use crate::quantize::{Encoder, Encoding, Quantizer, Scaling};

const DEGREE: usize = 32;
const K: usize = 7;

/// Overlapping lists of these lengths. Each node has edges to the next ones, so a wide beam meets them all.
fn graph(
    res: &Resources,
    encoding: Encoding,
    metric: Metric,
    rows: Rows,
    centres: &[f32],
    lens: &[usize],
) -> Result<Graph> {
    let (nodes, dim) = (rows.len() as u32, rows.dim);
    let upload = |words: &[u32]| Buffer::from_host(res, words);
    let offsets = Vec::from_iter((0..=lens.len()).map(|list| lens[..list].iter().sum::<usize>() as u32));
    let mut firsts = offsets[..lens.len()].to_vec();
    firsts.dedup();
    let entry_offsets =
        Vec::from_iter(offsets.iter().map(|&start| firsts.partition_point(|&first| first < start) as u32));
    let entries = Buckets { offsets: upload(&entry_offsets)?, members: upload(&firsts)? };
    let scaling = Scaling { centre: Buffer::filled(res, dim, 0.0)?, scale: 1.0 };
    let mut quantizer = Quantizer::new(metric, Encoder::plain(Encoding::Sq8), 0.0, scaling);
    quantizer.rabitq = Some(encoding);
    let centres = Codes::of_values(res, Encoding::Sq8, centres, dim)?;
    let codes = quantizer.encode_lists(res, rows, centres.view(), upload(&offsets)?.view())?;
    let (node_rows, product_dim) = (upload(&Vec::from_iter(0..nodes))?, (metric == Metric::Dot).then_some(dim));
    let ivf = Ivf::new(res, quantizer, centres, codes, node_rows, &entries, product_dim)?;
    let edge = |at: u32| {
        Some(at / DEGREE as u32 + at % DEGREE as u32 + 1).filter(|_| at % 32 < 3).map_or(NO_ID, |to| to % nodes)
    };
    let edges = upload(&Vec::from_iter((0..nodes * DEGREE as u32).map(edge)))?;
    Ok(Graph { metric, ivf, next_duplicate: None, edges, degree: DEGREE, entries })
}

/// For each query, that of each node.
fn estimates(res: &Resources, ivf: &Ivf, queries: Rows, centres: &[f32]) -> Result<Vec<Vec<f64>>> {
    let (rotated, codes, dim) = (ivf.rotate(res, queries)?.expect("they are RaBitQ"), ivf.codes.view(), queries.dim);
    let (bits, columns, values) = (codes.encoding.bits(), rotated.bytes().code_bytes, queries.floats().to_vec(res)?);
    let (packed, terms) = (codes.values.to_vec(res)?, codes.biases.cast::<f32>().to_vec(res)?);
    let (bytes, query_terms) = (rotated.bytes().values.to_vec(res)?, rotated.bytes().biases.cast::<f32>().to_vec(res)?);
    let estimate = |query: usize, node: usize| {
        let (code, [bias, factor]) = (&packed[node * codes.code_bytes..], [terms[2 * node], terms[2 * node + 1]]);
        let level = |at: usize| code[at * bits / 128 * 16 + at % 16] >> (at / 16 * bits % 8) & ((1 << bits) - 1);
        let product: f64 =
            (0..columns).map(|at| f64::from(level(at)) * f64::from(bytes[query * columns + at] as i8)).sum();
        let pairs = centres[(factor.to_bits() & 0xffff) as usize * dim..].iter().zip(&values[query * dim..][..dim]);
        let to_centre: f64 = pairs.map(|(centre, value)| f64::from(centre - value).powi(2)).sum();
        let [scale, offset] = [0, 1].map(|at| f64::from(query_terms[2 * query + at]));
        to_centre + f64::from(bias) - scale * f64::from(factor) * (product + offset)
    };
    Ok((0..queries.len()).map(|query| (0..codes.len()).map(|node| estimate(query, node)).collect()).collect())
}

fn check(encoding: Encoding, metric: Metric, dim: usize, lens: &[usize], count: usize, by_beam: bool) -> Result<()> {
    let (res, mut random) = (Resources::new(&Device::from_env()?)?, fastrand::Rng::with_seed(dim as u64));
    let mut draw = |rows: usize, reach: i32| Vec::from_iter((0..rows * dim).map(|_| random.i32(-reach..=reach) as f32));
    let nodes = lens.iter().sum();
    let (centres, rows, queries) = (draw(lens.len(), 9), draw(nodes, 60), draw(count, 60));
    let (rows, queries) = (Buffer::from_host(&res, &rows)?, Buffer::from_host(&res, &queries)?);
    let [rows, queries] = [&rows, &queries].map(|values| Rows::of_floats(values.view(), dim));
    let graph = graph(&res, encoding, metric, rows, &centres, lens)?;
    let estimates = estimates(&res, &graph.ivf, queries, &centres)?;
    let assert_least = |method: &str, keys: Keys, is_allowed: &dyn Fn(usize) -> bool| {
        for (keys, estimates) in keys.buffer.to_vec(&res)?.chunks(keys.width).zip(&estimates) {
            let is_found = |&node: &usize| keys.iter().any(|&key| key_id(key) as usize == node);
            let (found, others): (Vec<_>, Vec<_>) = (0..nodes).filter(|&node| is_allowed(node)).partition(is_found);
            let last = found.iter().map(|&node| estimates[node]).fold(f64::MIN, f64::max);
            // A scan's rank keeps 13 bits.
            let is_passed = |&node: &usize| estimates[node] < last - (last.abs() + 1e3 * dim as f64) / 4096.0;
            let case = format!("{method}, {encoding:?}, {metric}, {dim}");
            assert_eq!((found.len(), others.into_iter().find(is_passed)), (keys.len(), None), "{case}");
        }
        Result::Ok(())
    };

    let mask = Buffer::from_host(&res, words(&bitmap_where(nodes, |node| node % 3 > 0)))?;
    for (mask, share) in [(None, 1.0), (Some(mask.view()), 0.67)] {
        let probing = Probing { strips: graph.ivf.shape.strips, depth: K };
        let keys = graph.ivf.candidates(&res, queries, probing, Among { mask, share, visiting: None })?;
        assert_least("scan", keys, &|node| mask.is_none() || node % 3 > 0)?;
    }
    if by_beam {
        let attempt = Attempt { k: K, reach: nodes, beam: nodes };
        let search = BeamSearch { graph: &graph, rows, queries, attempt, mask: None, seeds: None };
        assert_least("warp", search.run_hiding(&res, None)?, &|_| true)?;
        if let Some(gpu) = graph.gpu_for_blocks(&res, nodes) {
            let [by_blocks, by_warps] = [search.run_by_blocks(&res, gpu)?, search.run(&res)?];
            assert_eq!(by_blocks.0.buffer.to_vec(&res)?, by_warps.0.buffer.to_vec(&res)?, "{encoding:?}, {dim}");
        }
    }
    Ok(())
}

#[test]
fn codes_of_every_length_are_compared_whole() -> Result<()> {
    for encoding in Encoding::RABITQ {
        for (at, &dim) in
            sized(&[5, 128, 129, 384, 500, 768, 1000, 1536, 16_384][..], &[100, 384, 800]).iter().enumerate()
        {
            let metric = [Metric::L2, Metric::Dot][at % 2];
            check(encoding, metric, dim, sized(&[1, 65, 0, 130][..], &[1, 0, 34]), sized(5, 2), true)?;
        }
    }
    Ok(())
}

#[test]
fn lists_centres_and_queries_end_at_the_edges_of_their_tiles() -> Result<()> {
    check(
        Encoding::Rabitq2,
        Metric::L2,
        40,
        sized(&[63, 64, 127, 128, 129, 2049][..], &[65, 129]),
        sized(129, 33),
        false,
    )?;
    for &lists in sized(&[31, 32, 33, 129, 1100][..], &[129]) {
        check(Encoding::Rabitq4, Metric::L2, 16, &vec![1; lists], sized(130, 1), lists < 200)?;
    }
    Ok(())
}

#[test]
fn a_batch_whose_table_has_no_room_is_searched_in_slices() -> Result<()> {
    let (dim, nodes, count, mut random) = (4, 40, sized(3000, 50), fastrand::Rng::with_seed(1));
    let values = Vec::from_iter((0..(nodes + count) * dim).map(|_| random.i32(-99..=99) as f32));
    let search = |limit: usize| {
        let res = Resources::new(&Device::from_env()?.with_memory_limit(limit))?;
        let (all, mask) = (Buffer::from_host(&res, &values)?, Buffer::from_host(&res, &[0x0101_0101; 2])?);
        let [rows, queries] = [0..nodes, nodes..nodes + count].map(|span| Rows::of_floats(all.view(), dim).slice(span));
        let graph = graph(&res, Encoding::Rabitq4, Metric::L2, rows, &values[..2 * dim], &[20, 20])?;
        let (attempt, mask) = (Attempt { k: 1, reach: 4, beam: 4 }, Some(mask.view()));
        let (keys, fell_short) = BeamSearch { graph: &graph, rows, queries, attempt, mask, seeds: None }.run(&res)?;
        Result::Ok((keys.buffer.to_vec(&res)?, fell_short.expect("it has a mask").to_vec(&res)?))
    };
    let whole = search(usize::MAX)?;
    assert!(whole.1.contains(&0) && whole.1.contains(&1));
    assert_eq!(search((32 << 10) + 400 * count)?, whole);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn guests_have_codes_like_the_nodes() -> Result<()> {
    let (res, mut random) = (Resources::new(&Device::from_env()?)?, fastrand::Rng::with_seed(1));
    let values = Vec::from_iter((0..25 * 200).map(|_| random.i32(-99..=99) as f32));
    let all = Buffer::from_host(&res, &values)?;
    let [rows, later] = [0..20, 20..25].map(|span| Rows::of_floats(all.view(), 200).slice(span));
    let ivf = graph(&res, Encoding::Rabitq2, Metric::Dot, rows, &values[..400], &[1, 19])?.ivf;
    let guests = ivf.admit(&res, later)?.expect("the lists are few");
    let among =
        Among { mask: None, share: 1.0, visiting: Some(Visiting { guests: &guests, mask: None, first_row: 20 }) };
    let keys = ivf.candidates(&res, later, Probing { strips: 2, depth: 1 }, among)?.buffer.to_vec(&res)?;
    assert!(keys.into_iter().map(key_id).eq(20..25));
    Ok(())
}

#[test]
fn false_terms_give_only_nodes() -> Result<()> {
    let res = Resources::new(&Device::from_env()?)?;
    let values = Vec::from_iter((0..5 * 4).map(|at| at as f32));
    let all = Buffer::from_host(&res, &values)?;
    let rows = Rows::of_floats(all.view(), 4);
    for bits in [f32::INFINITY.to_bits(), f32::NAN.to_bits(), u32::MAX] {
        let mut graph = graph(&res, Encoding::Rabitq4, Metric::L2, rows, &values[..8], &[2, 3])?;
        graph.ivf.codes = graph.ivf.codes.with_biases(Buffer::from_host(&res, &[[bits, 0xffff]; 5].concat())?);
        let among = Among { mask: None, share: 1.0, visiting: None };
        let scanned = graph.ivf.candidates(&res, rows, Probing { strips: 2, depth: 3 }, among)?;
        let attempt = Attempt { k: 3, reach: 5, beam: 5 };
        let walked = BeamSearch { graph: &graph, rows, queries: rows, attempt, mask: None, seeds: None }.run(&res)?.0;
        for keys in [scanned, walked] {
            assert!(keys.buffer.to_vec(&res)?.into_iter().map(key_id).all(|id| id < 5 || id == NO_ID));
        }
    }
    Ok(())
}
