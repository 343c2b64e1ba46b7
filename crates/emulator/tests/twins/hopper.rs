//! Bulk copies, their barrier and warpgroup products, in one trial.

use std::array::from_fn;

use fastrand::Rng;
use half::f16;
use warpline_device::{Buffer, Grid, Kernel, Out, Resources, Source, TensorMap, kernel_params};
use warpline_kernels::common::HOPPER;

use crate::{byte_sum, device, half_sum_on_hopper};

kernel_params! {
    struct HopperParams<'a> {
        a: TensorMap<'a>,
        b: TensorMap<'a>,
        sums: Out<'a, u32>,
        first_byte: u32,
        first_row: u32,
        of_halves: u32,
        adds: u32,
    }
}

pub static SOURCE: Source = Source { path: "hopper.cu", text: include_str!("hopper.cu"), includes: &[&HOPPER] };
static KERNEL: Kernel<HopperParams<'static>> = Kernel::new(&SOURCE, "hopper");

const ROWS: usize = 140;
const ROW_WORDS: usize = 56;

/// `add` gives a sum once it has gained the products of eight pairs of words.
fn check(
    of_halves: bool,
    word: impl Fn(&mut Rng) -> u32,
    sum: impl Fn(&mut Rng) -> u32,
    add: fn(u32, [(u32, u32); 8]) -> u32,
) {
    let (res, mut random) = (Resources::new(&device()).unwrap(), Rng::with_seed(1));
    let gpu = res.gpu().unwrap();
    let [a, b] = [(); 2].map(|()| Vec::from_iter((0..ROWS * ROW_WORDS).map(|_| word(&mut random))));
    let old = Vec::from_iter((0..128 * 64).map(|_| sum(&mut random)));
    // The second boxes reach past the last row and the last byte.
    for (first_row, first_word, adds) in [(0, 0, true), (101, 32, true), (3, 0, of_halves)] {
        let [a_buffer, b_buffer, mut sums] = [&a, &b, &old].map(|words| Buffer::from_host(&res, words).unwrap());
        let params = HopperParams {
            a: TensorMap::new(gpu, a_buffer.view().cast(), 4 * ROW_WORDS, 64).unwrap(),
            b: TensorMap::new(gpu, b_buffer.view().cast(), 4 * ROW_WORDS, 128).unwrap(),
            sums: sums.write(gpu).unwrap(),
            first_byte: 4 * first_word as u32,
            first_row: first_row as u32,
            of_halves: of_halves.into(),
            adds: adds.into(),
        };
        // SAFETY: Each thread has 64 sums, and shared memory holds both tiles, the barrier and one thread's sums.
        unsafe { gpu.launch(&KERNEL, 0, Grid::new(1, 128).shared(192 * 128 + 8 + 256), params) }.unwrap();
        let at = |matrix: &[u32], row: usize, word: usize| {
            let (row, word) = (first_row + row, first_word + word);
            if row < ROWS && word < ROW_WORDS { matrix[row * ROW_WORDS + word] } else { 0 }
        };
        for (place, found) in sums.to_vec(&res).unwrap().into_iter().enumerate() {
            let (warp, lane, i) = (place / 64 / 32, place / 64 % 32, place % 64);
            let (row, column) = (16 * warp + lane / 4 + i / 2 % 2 * 8, i / 4 * 8 + lane % 4 * 2 + i % 2);
            let pairs = |step: usize| from_fn(|word| (at(&a, row, 8 * step + word), at(&b, column, 8 * step + word)));
            assert_eq!(
                found,
                (0..4).map(pairs).fold(old[place] * u32::from(adds), add),
                "row {row}, column {column}, from {first_row}"
            );
        }
    }
}

#[test]
#[ignore = "needs an sm_90 GPU or the emulator"]
fn warpgroup_products_of_bytes_are_exact() {
    check(false, |random| random.u32(..), |random| random.u32(..), byte_sum);
}

#[test]
#[ignore = "needs an sm_90 GPU or the emulator"]
fn warpgroup_products_of_halves_round_as_a_warp_s_do() {
    for exponents in [0..1, -24..8, -24..-12] {
        let value = |random: &mut Rng| (random.f32() - 0.5) * 2f32.powi(random.i32(exponents.clone()));
        let half = |random: &mut Rng| u32::from(f16::from_f32(value(random)).to_bits());
        check(true, |random| half(random) | half(random) << 16, |random| value(random).to_bits(), half_sum_on_hopper);
    }
}
