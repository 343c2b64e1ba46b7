//! Each instruction set against a plain oracle. Values are small integers, so every order of summing is exact.

use std::array::from_fn;

use bytemuck::{cast_slice, cast_slice_mut};
use warpline_device::f16;

use super::{Lanes, Score, TILE_QUERIES, TILE_ROWS, Tile};
use crate::common::{Simd, mix, sum_pairs};
use crate::distance::keys::{NO_ID, rank_of};
use crate::quantize::Encoding;

const COLUMNS: [usize; 5] = [32, 64, 96, 192, 224];

/// Rows of seeded bytes, of which the first is all 255 and the second all 0.
fn rows(count: usize, columns: usize) -> Vec<Vec<u8>> {
    let value = |row, column| [255, 0].get(row).copied().unwrap_or(mix((row * columns + column) as u64) as u8);
    (0..count).map(|row| (0..columns).map(|column| value(row, column)).collect()).collect()
}

/// As words, for their alignment.
fn encode(encoding: Encoding, values: &[u8]) -> Vec<u32> {
    let mut code = vec![0; encoding.code_bytes(values.len()) / 4];
    for (at, &value) in values.iter().enumerate() {
        match encoding {
            Encoding::Sq8 => cast_slice_mut(&mut code)[at] = value,
            Encoding::Fp16 => cast_slice_mut(&mut code)[at] = f16::from(value),
            _ => code[at] = f32::from(value).to_bits(),
        }
    }
    code
}

fn product(left: &[u8], right: &[u8]) -> i32 {
    left.iter().zip(right).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}

fn distance(left: &[u8], right: &[u8]) -> i32 {
    product(left, left) + product(right, right) - 2 * product(left, right)
}

fn check_tile(simd: Simd, encoding: Encoding, score: Score, columns: usize, query_count: usize) {
    let (values, biases) = (rows(TILE_QUERIES, columns), [0, -70_000, 3, -1, 9, 0, -500, 64]);
    let widen = |row: &Vec<u8>| simd.words(encoding, cast_slice(&encode(encoding, row)), &mut [0; 512]).to_vec();
    let words: Vec<Vec<u32>> = values.iter().map(widen).collect();
    let mut queries = vec![Lanes::default(); simd.word_count(encoding, encoding.code_bytes(columns))];
    let starts = Lanes(from_fn(|lane| {
        simd.place_query(encoding, cast_slice(&encode(encoding, &values[lane])), &mut queries, lane, &mut [0; 512])
    }));
    let expected = |row: usize, query: usize| match score {
        Score::ByteProduct => i32::MAX.wrapping_sub(product(&values[row], &values[query]) + biases[row]) as u32,
        Score::Product => rank_of(-(product(&values[row], &values[query]) + biases[row]) as f32),
        Score::Distance => rank_of((distance(&values[row], &values[query]) - biases[row]) as f32),
    };
    let biases = biases.map(|bias| if score == Score::ByteProduct { bias as u32 } else { (bias as f32).to_bits() });
    let tile =
        Tile { score, queries: &queries, starts: &starts, query_count, rows: from_fn(|row| &words[row][..]), biases };
    let (bounds, mut ranks) = (Lanes(from_fn(|query| expected(query % TILE_ROWS, query))), Default::default());
    let mask = simd.rank_tile(&tile, &bounds, &mut ranks);
    for (row, query) in (0..TILE_ROWS).flat_map(|row| (0..query_count).map(move |query| (row, query))) {
        let found = (ranks[row].0[query], mask >> (row * TILE_QUERIES + query) & 1 == 1);
        let rank = expected(row, query);
        assert_eq!(found, (rank, rank <= bounds.0[query]), "{simd:?} {encoding:?} {score:?} {columns} {row} {query}");
    }
}

#[test]
fn tiles_match_the_oracle() {
    for simd in Simd::all() {
        for (columns, query_count) in COLUMNS.into_iter().flat_map(|columns| [1, 8, 9, 16].map(|n| (columns, n))) {
            check_tile(simd, Encoding::Sq8, Score::ByteProduct, columns, query_count);
            check_tile(simd, Encoding::Fp16, Score::Product, columns, query_count);
            check_tile(simd, Encoding::Fp32, Score::Product, columns, query_count);
            check_tile(simd, Encoding::Fp32, Score::Distance, columns, query_count);
        }
    }
}

#[test]
fn distances_match_the_oracle() {
    let ids = [1, 8, 0, 3, 3, 7, 2, 5, 4];
    for simd in Simd::all() {
        for encoding in [Encoding::Sq8, Encoding::Fp16, Encoding::Fp32] {
            for (columns, count) in COLUMNS.into_iter().flat_map(|columns| (0..=9).map(move |n| (columns, n))) {
                let (values, mut found) = (rows(10, columns), [0; 12]);
                let (query, codes) = (encode(encoding, &values[count]), encode(encoding, &values.concat()));
                simd.distances(encoding, cast_slice(&query), cast_slice(&codes), &ids[..count], &mut found);
                for (&id, found) in ids[..count].iter().zip(found) {
                    let exact = distance(&values[count], &values[id as usize]);
                    let expected = if encoding == Encoding::Sq8 { exact as u32 } else { (exact as f32).to_bits() };
                    assert_eq!(found, expected, "{simd:?} {encoding:?} {columns} {count} {id}");
                }
            }
        }
    }
}

#[test]
fn sq4_codes_stand_for_their_words_and_then_those_shifted_by_a_nibble() {
    let ids = [4, 0, 1, 0, 2];
    for columns in COLUMNS {
        let codes = rows(5, columns / 2);
        let unpacked = |id: u32| {
            let shifted = |words: &[u8], by| {
                Vec::from_iter(words.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word) << by))
            };
            let words = codes[id as usize].chunks(16).flat_map(|words| [shifted(words, 0), shifted(words, 4)].concat());
            Vec::from_iter(words.flat_map(u32::to_le_bytes))
        };
        for (simd, query) in Simd::all().flat_map(|simd| rows(3, columns).into_iter().map(move |query| (simd, query))) {
            let mut found = [0; 8];
            simd.distances(Encoding::Sq4, &query, &codes.concat(), &ids, &mut found);
            assert_eq!(found[..5], ids.map(|id| distance(&query, &unpacked(id)) as u32), "{simd:?}, {columns} columns");
        }
    }
}

#[test]
fn absent_ids_match_the_oracle() {
    let table: Vec<u32> = (0..32).map(|place| place + place % 2 * 32).collect();
    let ids: Vec<u32> = (0..64).map(|at| if at % 11 == 5 { NO_ID } else { mix(at) as u32 % 64 }).collect();
    for simd in Simd::all() {
        for len in 0..=64 {
            let absent = (0..len).filter(|&at| ids[at] != NO_ID && !table.contains(&ids[at]));
            assert_eq!(simd.absent(&table, &ids[..len]), absent.map(|at| 1 << at).sum::<u64>(), "{len}");
        }
    }
}

#[test]
fn compaction_keeps_the_keys_within_the_limit() {
    for (simd, len) in Simd::all().flat_map(|simd| (0..=33).map(move |len| (simd, len))) {
        for limit in [0, mix(3), u64::MAX] {
            let (mut keys, expected) =
                (Vec::from_iter((0..len).map(mix)), (0..len).map(mix).filter(|&key| key <= limit));
            let count = simd.compact(&mut keys, limit);
            assert_eq!(keys[..count], Vec::from_iter(expected), "{simd:?} {len}");
        }
    }
}

#[test]
fn sums_of_pairs_take_every_term() {
    for len in [0, 1, 15, 16, 17, 100] {
        let values = rows(4, len);
        let [left, right] = [2, 3].map(|row| values[row].iter().map(|&value| value.into()).collect::<Vec<f32>>());
        assert_eq!(sum_pairs(&left, &right, |a, b| a * b), f64::from(product(&values[2], &values[3])));
    }
}

#[test]
fn level_products_are_exact_at_the_ends_of_both_ranges() {
    for (bits, columns) in [1, 2, 4].into_iter().flat_map(|bits| [(bits, 128), (bits, 384)]) {
        let (codes, ids) = (rows(5, columns * bits / 8), [4, 0, 1, 0, 2]);
        for query in rows(3, columns).into_iter().chain([vec![127; columns], vec![128; columns]]) {
            let expected = ids.map(|id| {
                let byte = |column: usize| codes[id as usize][column * bits / 128 * 16 + column % 16];
                let level = |column: usize| byte(column) >> (column / 16 * bits % 8) & ((1 << bits) - 1);
                (0..columns).map(|column| i32::from(level(column)) * i32::from(query[column] as i8)).sum::<i32>() as u32
            });
            for simd in Simd::all() {
                let mut out = [0; 5];
                simd.level_products(bits, &query, &codes.concat(), &ids, &mut out);
                assert_eq!(out, expected, "{simd:?}, {bits} bits, {columns} columns");
            }
        }
    }
}
