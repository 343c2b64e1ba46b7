//! Numbers of every type, held in `i128` and `f64`.

use warpline_sort::ElementType::{self, *};
use warpline_sort::{bf16, f16};

pub const INTEGERS: [ElementType; 8] = [U8, U16, U32, U64, I8, I16, I32, I64];
pub const FLOATS: [ElementType; 4] = [F16, Bf16, F32, F64];

/// A value of any type. A float's is exact.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

fn range(element_type: ElementType) -> (i128, i128) {
    let bits = 8 * element_type.width();
    if matches!(element_type, I8 | I16 | I32 | I64) {
        (-1 << (bits - 1), (1 << (bits - 1)) - 1)
    } else {
        (0, (1 << bits) - 1)
    }
}

/// The nearest half, by search among all of them. Ties go to the even one.
fn nearest_half(magnitude: f64, excess: f64, infinity: u16, value: fn(u16) -> f64) -> f64 {
    let (mut low, mut high) = (0, infinity);
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        *(if value(middle) <= magnitude { &mut low } else { &mut high }) = middle;
    }
    let step = if high == infinity { value(low) - value(low - 1) } else { value(high) - value(low) };
    let beyond_middle = (magnitude - (value(low) + step / 2.0)) + excess;
    value(if beyond_middle < 0.0 || (beyond_middle == 0.0 && low % 2 == 0) { low } else { high })
}

impl Number {
    pub fn cast(self, to: ElementType) -> Self {
        let (least, most) = range(to);
        // An integer is a float and what rounding to that left over.
        let (float, excess) = match self {
            Self::Integer(integer) => {
                (integer as f64, (integer.wrapping_sub(integer as f64 as i128) * integer.signum()) as f64)
            }
            Self::Float(float) => (float, 0.0),
        };
        let half = |infinity, value| Self::Float(nearest_half(float.abs(), excess, infinity, value).copysign(float));
        match (self, to) {
            (_, ElementType::Bool) => Self::Integer((float != 0.0).into()),
            (_, F16 | Bf16 | F32 | F64) if float.is_nan() => Self::Float(f64::NAN),
            (_, F16) => half(0x7c00, |bits| f16::from_bits(bits).to_f64()),
            (_, Bf16) => half(0x7f80, |bits| bf16::from_bits(bits).to_f64()),
            (Self::Integer(integer), F32) => Self::Float((integer as f32).into()),
            (_, F32) => Self::Float((float as f32).into()),
            (_, F64) => Self::Float(float),
            (Self::Integer(integer), _) => Self::Integer((integer.wrapping_sub(least) & (most - least)) + least),
            (Self::Float(float), _) => Self::Integer((float as i128).clamp(least, most)),
        }
    }

    /// As a `u64` or an `f64` holds it.
    pub fn bits(self) -> u64 {
        match self {
            Self::Integer(integer) => integer as u64,
            Self::Float(float) => float.to_bits(),
        }
    }
}

/// Edges of every type, ties between halves, and values that a second rounding would get wrong.
pub fn operands(element_type: ElementType, wide: bool) -> Vec<Number> {
    let (least, most) = range(element_type);
    let mut integers = vec![0, 1, -1, 3, -7, 8 * element_type.width() as i128, least, most];
    let mut floats = vec![-0.0, 0.1, -2.5, 6e-8, 1e-40, 65504.0, 3e38, f64::INFINITY, f64::NAN];
    if wide {
        integers.extend([
            2049,
            65520,
            (1 << 24) + (1 << 16) + 1,
            (1 << 60) + (1 << 52) + 1,
            -(1 << 60) - (1 << 36) - 1,
        ]);
        floats.extend([
            1.0 + 0.5f64.powi(11) + 1e-12,
            1.0 + 0.5f64.powi(8) + 1e-12,
            65519.9,
            -1e300,
            5e-324,
            255.9,
            -128.9,
        ]);
        floats.extend([31, 32, 63, 64].map(|power| 2f64.powi(power)));
    }
    let floats = floats.into_iter().filter(|_| FLOATS.contains(&element_type)).map(Number::Float);
    integers.into_iter().map(Number::Integer).chain(floats).map(|number| number.cast(element_type)).collect()
}
