use std::collections::BTreeSet;

use warpline_device::Device;
use warpline_device::testing::sized;

use super::*;
use crate::Metric;
use crate::common::{bitmap_where, words};
use crate::distance::{NO_KEY, STRIP_ROWS, key_id};
use crate::quantize::{Encoder, Encoding, Scaling};
use crate::vectors::Rows;

/// With room for all its rows, a query's candidates show which lists it probed. They must be its nearest, and just enough.
fn check_probes(
    metric: Metric,
    encoding: Encoding,
    dim: usize,
    lens: &[usize],
    budget: usize,
    allowed: f64,
) -> Result<()> {
    let (res, mut random) = (Resources::new(&Device::from_env()?)?, fastrand::Rng::with_seed(lens.len() as u64));
    let list_of = Vec::from_iter(lens.iter().enumerate().flat_map(|(list, &len)| std::iter::repeat_n(list, len)));
    let mask = Vec::from_iter(list_of.iter().map(|_| random.f64() < allowed));
    let mut draw = |count: usize| Vec::from_iter((0..count * dim).map(|_| random.i32(-99..=99) as f32));
    let (centres, nodes, mut queries) = (draw(lens.len()), draw(list_of.len()), draw(sized(130, 3)));
    // So that a product's query is its own code.
    queries.iter_mut().step_by(dim).for_each(|value| *value = 127.0);

    let starts = Vec::from_iter((0..list_of.len()).filter(|&node| node == 0 || list_of[node - 1] < list_of[node]));
    let offsets = (0..=lens.len()).map(|list| starts.partition_point(|&node| list_of[node] < list) as u32);
    let upload = |words: Vec<u32>| Buffer::from_host(&res, &words);
    let entries = Buckets {
        offsets: upload(offsets.collect())?,
        members: upload(starts.iter().map(|&node| node as u32).collect())?,
    };
    let scaling = Scaling { centre: Buffer::filled(&res, dim, 0.0)?, scale: 1.0 };
    let quantizer = Quantizer::new(metric, Encoder::plain(encoding), 1.0, scaling);
    let [centre_codes, codes] = [&centres, &nodes].map(|values| Codes::of_values(&res, encoding, values, dim));
    let (rows, product_dim) = (upload((0..list_of.len() as u32).collect())?, (metric == Metric::Dot).then_some(dim));
    let ivf = Ivf::new(&res, quantizer, centre_codes?, codes?, rows, &entries, product_dim)?;

    let bits = upload(words(&bitmap_where(mask.len(), |node| mask[node])).to_vec())?;
    let depth = (ivf.shape.width(budget) * STRIP_ROWS.min(*lens.iter().max().unwrap())).min(list_of.len());
    let on_device = Buffer::from_host(&res, &queries)?;
    let (rows, filter) = (
        Rows::of_floats(on_device.view(), dim),
        Among { mask: (allowed < 1.0).then(|| bits.view()), share: allowed, visiting: None },
    );
    let keys = ivf.candidates(&res, rows, Probing { strips: budget, depth }, filter)?.buffer.to_vec(&res)?;

    let mut sizes = vec![0usize; lens.len()];
    list_of.iter().zip(&mask).for_each(|(&list, &is_allowed)| sizes[list] += usize::from(is_allowed));
    for (keys, query) in keys.chunks(depth).zip(queries.chunks(dim)) {
        let found = BTreeSet::from_iter(keys.iter().filter(|&&key| key != NO_KEY).map(|&key| key_id(key) as usize));
        let probed = BTreeSet::from_iter(found.iter().map(|&node| list_of[node]));
        assert!(
            found.iter().copied().eq((0..mask.len()).filter(|&node| mask[node] && probed.contains(&list_of[node])))
        );
        let term = |(c, q): (&f32, &f32)| f64::from(if metric == Metric::Dot { -c * q } else { (c - q).powi(2) });
        let cost = |list: usize| centres[list * dim..].iter().zip(query).map(term).sum::<f64>();
        let farthest = probed.iter().map(|&list| cost(list)).fold(f64::MIN, f64::max);
        // A list's rank has 10 bits.
        let limit = farthest - farthest.abs() / 256.0 - 2.0;
        let passed_over = Vec::from_iter((0..lens.len()).filter(|list| sizes[*list] > 0 && !probed.contains(list)));
        assert!(passed_over.iter().all(|&list| cost(list) >= limit), "{probed:?} are not the nearest");
        let strips = |list: &usize| sizes[*list].div_ceil(STRIP_ROWS);
        let last = probed.iter().filter(|&&list| cost(list) >= limit).map(strips).max().unwrap();
        let total: usize = probed.iter().map(strips).sum();
        assert!((total >= budget || passed_over.is_empty()) && total - last < budget, "{total} strips for {budget}");
    }
    Ok(())
}

#[test]
fn the_nearest_lists_are_probed_among_any_number() -> Result<()> {
    for &lists in sized(&[1, 2, 63, 64, 65, 1023, 1024, 1025, 5000, 65_535][..], &[1, 33, 1025]) {
        let lens = Vec::from_iter((0..lists).map(|list| [2, 0, 1][list % 3]));
        check_probes(Metric::L2, Encoding::Sq8, 4, &lens, 1 + lists.min(2000) / 20, 1.0)?;
    }
    Ok(())
}

#[test]
fn a_list_weighs_its_strips_and_under_a_filter_those_that_are_left() -> Result<()> {
    let lens = [129, 0, 1, 300, 128, 40, 2, 257];
    for (budget, allowed) in [(4, 1.0), (3, 0.5), (12, 0.05)] {
        check_probes(Metric::L2, Encoding::Sq8, 16, &lens, budget, allowed)?;
    }
    check_probes(Metric::L2, Encoding::Sq8, 2, &[2100, 5], 1, 0.99)
}

#[test]
fn lists_are_ranked_by_each_metric_in_each_encoding() -> Result<()> {
    for metric in [Metric::L2, Metric::Dot] {
        for (encoding, dim) in [(Encoding::Sq8, 20), (Encoding::Sq8, sized(500, 130)), (Encoding::Fp16, 20)] {
            check_probes(metric, encoding, dim, &[3; 70], 5, 1.0)?;
        }
    }
    Ok(())
}
