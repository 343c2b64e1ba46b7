//! The types that have an ordinary sum.

use half::{bf16, f16};

use crate::Element;

/// Any [`Element`] but [`Bool`](crate::Bool).
pub trait Number: Element {}

macro_rules! numbers {
    ($($type:ty)*) => {$(impl Number for $type {})*};
}

numbers!(u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64);
