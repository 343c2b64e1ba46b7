use warpline_device::Device;
use warpline_device::testing::sized;

use super::rotation::rotate;
use super::*;
use crate::common::sum_pairs;
use crate::quantize::Scaling;

fn dot(left: &[f32], right: &[f32]) -> f64 {
    sum_pairs(left, right, |a, b| a * b)
}

fn rotated(values: &[f32]) -> Vec<f32> {
    let mut padded = values.to_vec();
    padded.resize(values.len().next_multiple_of(BLOCK), 0.0);
    rotate(&mut padded);
    padded
}

#[test]
fn the_rotation_keeps_products_and_spreads_any_column_over_all() {
    for columns in [128, 256, 384, 768, 16_384] {
        let unit = |at: usize| rotated(&Vec::from_iter((0..columns).map(|column| f32::from(column == at))));
        let units = [0, 1, 127, columns - 2].map(unit);
        for (at, unit) in units.iter().enumerate() {
            let products = units.iter().map(|other| dot(unit, other));
            assert!(products.enumerate().all(|(other, product)| (product - f64::from(other == at)).abs() < 1e-5));
            // That of a normal variable is 3.
            let kurtosis = columns as f64 * sum_pairs(unit, unit, |a, _| a.powi(4));
            assert!((2.0..4.5).contains(&kurtosis), "{kurtosis} among {columns}");
        }
    }
}

#[test]
fn the_rotation_is_the_one_that_stored_codes_have() {
    let values = rotated(&Vec::from_iter((0..256).map(|column| column as f32)));
    assert_eq!([values[0], values[255]], [-50.690_704, -100.143_974]);
}

/// Whole numbers, which fp16 holds exactly: rows around three centres, of which the middle one has none.
fn check(encoding: Encoding, metric: Metric, dim: usize, count: usize) -> Result<()> {
    let (res, mut random) = (Resources::new(&Device::from_env()?)?, fastrand::Rng::with_seed(dim as u64));
    let centres = Vec::from_iter((0..3 * dim).map(|_| random.i32(-99..=99) as f32));
    let list_of_row = |row: usize| if row < count / 2 { 0 } else { 2 };
    // The first row is its centre.
    let mut near = |row: usize| {
        let centre = &centres[list_of_row(row) * dim..][..dim];
        Vec::from_iter(centre.iter().map(|value| value + if row == 0 { 0.0 } else { random.i32(-20..=20) as f32 }))
    };
    let [rows, queries] = [(); 2].map(|()| Vec::from_iter((0..count).flat_map(&mut near)));
    let scaling = Scaling { centre: Buffer::filled(&res, dim, 0.0)?, scale: 1.0 };
    let mut quantizer = Quantizer::new(metric, Encoder::plain(Encoding::Sq8), 0.0, scaling);
    quantizer.rabitq = Some(encoding);
    let [own_rows, own_queries] = [&rows, &queries].map(|values| Buffer::from_host(&res, values));
    let offsets = Buffer::from_host(&res, &[0, count / 2, count / 2, count].map(|place| place as u32))?;
    let own_centres = Codes::of_values(&res, Encoding::Sq8, &centres, dim)?;
    let codes =
        quantizer.encode_lists(&res, Rows::of_floats(own_rows?.view(), dim), own_centres.view(), offsets.view())?;
    let bytes = quantizer.rotate(&res, Rows::of_floats(own_queries?.view(), dim))?.bytes;
    assert_eq!(codes.bytes(), count * encoding.row_bytes(dim));

    let (bits, columns, levels) = (encoding.bits(), dim.next_multiple_of(BLOCK), Levels::of(encoding));
    let [(packed, terms), (signed, query_terms)] =
        [&codes, &bytes].map(|own| (own.values.to_vec(&res), own.biases.view().cast::<f32>().to_vec(&res)));
    let (packed, terms, signed, query_terms, mut errors) = (packed?, terms?, signed?, query_terms?, Vec::new());
    for (at, (row, query)) in rows.chunks(dim).zip(queries.chunks(dim)).enumerate() {
        let centre = &centres[list_of_row(at) * dim..][..dim];
        let from_centre = |values: &[f32]| Vec::from_iter(values.iter().zip(centre).map(|(x, c)| x - c));
        let (residual, code) = (rotated(&from_centre(row)), &packed[at * codes.code_bytes..]);
        let level = |column: usize| {
            code[column * bits / 128 * 16 + column % 16] >> (column / 16 * bits % 8) & ((1 << bits) - 1)
        };
        let (own_levels, square) =
            (Vec::from_iter((0..columns).map(|column| f32::from(level(column)))), dot(&residual, &residual));
        let step = levels.step * (square / columns as f64).sqrt();
        for (&value, &level) in residual.iter().zip(&own_levels).filter(|_| at > 0) {
            let wanted =
                (f64::from(value) / step + f64::from(levels.middle)).clamp(0.0, f64::from(2.0 * levels.middle));
            assert!((wanted - f64::from(level)).abs() < 0.5001, "{value} has the level {level}");
        }
        let own_bytes = Vec::from_iter(signed[at * columns..][..columns].iter().map(|&byte| f32::from(byte as i8)));
        let [bias, factor, scale, offset] =
            [terms[2 * at], terms[2 * at + 1], query_terms[2 * at], query_terms[2 * at + 1]];
        assert_eq!(list_of(factor.to_bits(), 3), list_of_row(at));
        // Both back ends rotate to the same bits.
        assert!(
            rotated(query).iter().map(|value| (value / (scale / 2.0)).round_ties_even()).eq(own_bytes.iter().copied())
        );

        let to_centre = dot(&from_centre(query), &from_centre(query));
        let product = dot(&own_bytes, &own_levels) + f64::from(offset);
        let estimate = to_centre + f64::from(bias) - f64::from(scale * factor) * product;
        let truth = dot(query, query) - 2.0 * dot(query, row) + if metric == Metric::Dot { 0.0 } else { dot(row, row) };
        let rounding = dot(query, query) * 1e-4;
        let spread = to_centre * levels.squared_error / (1.0 - levels.squared_error) + rounding;
        errors.push((estimate - truth) / (2.0 * (spread * square / columns as f64).sqrt() + rounding / 100.0));
    }
    // In standard deviations, as the theory has them.
    let (mean, square) = errors.iter().fold((0.0, 0.0), |(sum, squares), error| (sum + error, squares + error * error));
    let (slack, case) = (4.0 / (count as f64).sqrt(), format!("{encoding:?}, {metric}, {dim}: {errors:.1?}"));
    assert!((mean / count as f64).abs() < slack && (square / count as f64).sqrt() < 1.05 + slack, "{case}");

    // Uniform columns of 41 values have a variance of 140.
    let expected =
        2.0 * 140.0 * dim as f64 * (levels.squared_error / (1.0 - levels.squared_error) / columns as f64).sqrt();
    assert!(dim < 100 || (0.8..1.2).contains(&(codes.view().estimate_error(&res)? / expected)), "{case}");
    Ok(())
}

#[test]
fn codes_hold_the_nearest_levels_and_estimate_distances_without_bias() -> Result<()> {
    for &dim in sized(&[24, 127, 128, 129, 768, 1000][..], &[24, 257]) {
        for (encoding, metric) in Encoding::RABITQ.into_iter().zip([Metric::L2, Metric::Dot, Metric::L2]) {
            check(encoding, metric, dim, sized(601, 9))?;
        }
    }
    check(Encoding::Rabitq4, Metric::Dot, sized(16_384, 7000), sized(40, 3))
}

#[test]
fn the_longest_code_that_fits_is_chosen() {
    let bits = |metric, room| Encoding::Sq8.or_rabitq(metric, 768, 768, room).map_or(8, Encoding::bits);
    assert_eq!([0, 199, 200, 391, 392, 771, 772].map(|room| bits(Metric::L2, room)), [1, 1, 2, 2, 4, 4, 8]);
    assert_eq!(bits(Metric::Hamming, 0), 8);
}
