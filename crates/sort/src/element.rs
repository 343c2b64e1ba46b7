//! The element types that the operations accept.

use crate::Plain;

/// A type that can be sorted: `u32` or `u64`.
pub trait Key: crate::Element + sealed::Radix {}

/// A type that can be summed: `u32` or `u64`.
pub trait Number: Plain + sealed::Sum {}

mod sealed {
    pub trait Radix {
        /// An integer that orders as the key does.
        fn to_radix(self) -> u64;

        /// The inverse, which ignores bits that the type has no room for.
        fn from_radix(radix: u64) -> Self;
    }

    pub trait Sum {
        const ZERO: Self;

        /// Integers wrap.
        fn plus(self, other: Self) -> Self;
    }
}

macro_rules! unsigned {
    ($($type:ty)*) => {$(
        impl Key for $type {}

        impl sealed::Radix for $type {
            #[inline]
            fn to_radix(self) -> u64 {
                self.into()
            }

            #[inline]
            fn from_radix(radix: u64) -> Self {
                radix as Self
            }
        }

        impl Number for $type {}

        impl sealed::Sum for $type {
            const ZERO: Self = 0;

            #[inline]
            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
        }
    )*};
}

unsigned!(u32 u64);

/// Picks between a kernel's variants for 4-byte and for 8-byte elements.
pub(crate) const fn width_variant<T>() -> usize {
    size_of::<T>() / 8
}

/// What to XOR a key's radix with, so that the key that should come first is the lowest.
pub(crate) const fn flip(descending: bool) -> u64 {
    if descending { u64::MAX } else { 0 }
}
