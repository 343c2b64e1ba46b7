//! `ldmatrix` and `mma`, with the fragment layouts of the PTX ISA. Lane `4 * group + member` holds, in words along k:
//! of A, rows `group` and `group + 8` at words `member` and `member + 4`; of B, column `group` at the same words; and
//! of the sums, the same rows at columns `2 * member` and `2 * member + 1`.

use std::arch::x86_64::*;
use std::array::from_fn;
use std::mem::transmute;

/// Each lane's arguments, and its results.
type Operands = [[u64; 5]; 32];
type Results = [[u64; 2]; 32];

/// Lanes `8m` to `8m + 7` name the rows of matrix `m`, and each group of four lanes receives one row of each.
///
/// # Safety
/// Each lane's first operand must be the aligned address of 16 readable bytes.
#[inline(always)]
pub unsafe fn load_matrices(lanes: &Operands) -> Results {
    // SAFETY: The caller vouches for the rows.
    let rows: [[u32; 4]; 32] = from_fn(|lane| unsafe { *(lanes[lane][0] as *const [u32; 4]) });
    let word = |lane: usize, matrix: usize| u64::from(rows[8 * matrix + lane / 4][lane % 4]);
    from_fn(|lane| [word(lane, 0) | word(lane, 1) << 32, word(lane, 2) | word(lane, 3) << 32])
}

#[derive(Default)]
pub struct Tiles {
    /// By row and word.
    pub a: [[u32; 8]; 16],
    /// By word and column.
    pub b: [[u32; 8]; 8],
    pub sums: [[u32; 8]; 16],
}

impl Tiles {
    #[inline(always)]
    pub fn gather(lanes: &Operands) -> Self {
        let mut tiles = Self::default();
        let Self { a, b, sums } = &mut tiles;
        for (lane, words) in lanes.iter().enumerate() {
            let (group, member) = (lane / 4, lane % 4);
            let pair = |i: usize| (words[i] as u32, (words[i] >> 32) as u32);
            (a[group][member], a[group + 8][member]) = pair(0);
            (a[group][member + 4], a[group + 8][member + 4]) = pair(1);
            (b[member][group], b[member + 4][group]) = pair(2);
            (sums[group][2 * member], sums[group][2 * member + 1]) = pair(3);
            (sums[group + 8][2 * member], sums[group + 8][2 * member + 1]) = pair(4);
        }
        tiles
    }

    #[inline(always)]
    pub fn scatter(&self) -> Results {
        let pair = |row: &[u32; 8], member: usize| u64::from(row[2 * member]) | u64::from(row[2 * member + 1]) << 32;
        from_fn(|lane| [pair(&self.sums[lane / 4], lane % 4), pair(&self.sums[lane / 4 + 8], lane % 4)])
    }
}

#[inline(always)]
fn vector(words: [u32; 8]) -> __m256i {
    // SAFETY: Both are 32 bytes, of which any are valid.
    unsafe { transmute(words) }
}

#[inline(always)]
fn words(vector: __m256i) -> [u32; 8] {
    // SAFETY: Both are 32 bytes, of which any are valid.
    unsafe { transmute(vector) }
}

impl Tiles {
    #[target_feature(enable = "avx2")]
    pub fn multiply_bytes(&mut self) {
        let split = |bytes| (_mm256_and_si256(bytes, _mm256_set1_epi16(0xFF)), _mm256_srli_epi16::<8>(bytes));
        for (a, sums) in self.a.iter().zip(&mut self.sums) {
            let mut total = vector(*sums);
            for (&a, &b) in a.iter().zip(&self.b) {
                let (a, b) = (split(_mm256_set1_epi32(a as i32)), split(vector(b)));
                total =
                    _mm256_add_epi32(total, _mm256_add_epi32(_mm256_madd_epi16(a.0, b.0), _mm256_madd_epi16(a.1, b.1)));
            }
            *sums = words(total);
        }
    }

    /// The ISA leaves rounding open, so this follows Hopper. Products are exact and not normalised. Each of the 17 terms is
    /// cut to 25 bits below the largest exponent, and their sum is cut toward zero. So the error is biased.
    #[target_feature(enable = "avx2,f16c")]
    pub fn multiply_halves(&mut self) {
        let widen = |halves: [u16; 8]| {
            // SAFETY: Both are 16 bytes, of which any are valid.
            _mm256_cvtph_ps(unsafe { transmute::<[u16; 8], __m128i>(halves) })
        };
        let power = |value| _mm256_and_ps(value, _mm256_set1_ps(f32::INFINITY));
        // A subnormal half has the exponent of the least normal one, and zero has none.
        let half_power = |value| {
            let nonzero = _mm256_cmp_ps::<_CMP_NEQ_UQ>(value, _mm256_setzero_ps());
            _mm256_and_ps(nonzero, _mm256_max_ps(power(value), _mm256_set1_ps(1.0 / 16384.0)))
        };
        let b: [__m256; 16] = from_fn(|k| widen(self.b[k / 2].map(|word| (word >> (k % 2 * 16)) as u16)));
        let b_powers = b.map(half_power);
        for (a, sums) in self.a.iter().zip(&mut self.sums) {
            let a: [__m256; 2] = from_fn(|side| widen(from_fn(|k| (a[4 * side + k / 2] >> (k % 2 * 16)) as u16)));
            // SAFETY: Both are 64 bytes, of which any are valid.
            let [a, a_powers] = [a, a.map(half_power)].map(|row| unsafe { transmute::<[__m256; 2], [f32; 16]>(row) });
            let old = _mm256_castsi256_ps(vector(*sums));
            let (mut top, mut plain) =
                (_mm256_max_ps(power(old), _mm256_set1_ps(f32::MIN_POSITIVE * 134217728.0)), old);
            let mut terms = [old; 17];
            for k in 0..16 {
                terms[k] = _mm256_mul_ps(b[k], _mm256_set1_ps(a[k]));
                top = _mm256_max_ps(_mm256_mul_ps(b_powers[k], _mm256_set1_ps(a_powers[k])), top);
                plain = _mm256_add_ps(plain, terms[k]);
            }
            let scale = _mm256_div_ps(_mm256_set1_ps(33554432.0), top);
            let add = |sum, &term| _mm256_add_epi32(sum, _mm256_cvttps_epi32(_mm256_mul_ps(term, scale)));
            // In two parts, as the whole may not fit in 32 bits.
            let [low, high] =
                [&terms[..8], &terms[8..]].map(|part| words(part.iter().fold(_mm256_setzero_si256(), add)));
            let [scale, plain] = [scale, plain].map(|row| words(_mm256_castps_si256(row)).map(f32::from_bits));
            *sums = from_fn(|column| {
                let exact = (f64::from(low[column] as i32) + f64::from(high[column] as i32)) / f64::from(scale[column]);
                let cut = f64::from_bits(exact.to_bits() >> 29 << 29) as f32;
                let sum = if plain[column].is_finite() { cut } else { plain[column] };
                if sum.is_nan() { 0x7FFF_FFFF } else { sum.to_bits() }
            });
        }
    }
}
