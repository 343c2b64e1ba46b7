//! The CPU's SIMD instruction set, detected at run time, and plain loops that vectorise.

/// An instruction set that this CPU has.
#[derive(Clone, Copy)]
pub(crate) struct Simd {
    /// Only [`Self::detect`] sets this, which is what makes each call into `avx2` sound.
    #[cfg(target_arch = "x86_64")]
    avx2: bool,
}

impl Simd {
    pub(crate) fn detect() -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            avx2: is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("fma")
                && is_x86_feature_detected!("f16c"),
        }
    }

    /// The instructions of every CPU, for comparing the others with.
    #[cfg(test)]
    pub(crate) const PORTABLE: Self = Self {
        #[cfg(target_arch = "x86_64")]
        avx2: false,
    };

    /// Whether it has AVX2, FMA and F16C.
    #[cfg(target_arch = "x86_64")]
    #[inline]
    pub(crate) fn has_avx2(self) -> bool {
        self.avx2
    }

    /// Lets the compiler use these instructions for plain loops, as far as they are inlined into `work`.
    /// So mark it, and what it calls, `#[inline(always)]`.
    #[inline]
    pub(crate) fn vectorise<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        if self.avx2 {
            #[target_feature(enable = "avx2,fma,f16c")]
            fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
                work()
            }
            // SAFETY: `detect` found these features.
            return unsafe { with_avx2(work) };
        }
        work()
    }
}

/// The sum of `term` over pairs of values, in f64, in an order that vectorises and is the same on every CPU.
#[inline(always)]
pub(crate) fn sum_pairs(left: &[f32], right: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    const WAYS: usize = 16;
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<WAYS>(), right.as_chunks::<WAYS>());
    let mut sums = [0.0; WAYS];
    for (left, right) in left.iter().zip(right) {
        for way in 0..WAYS {
            sums[way] += term(left[way].into(), right[way].into());
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(&left, &right)| term(left.into(), right.into()));
    sums.into_iter().chain(rest).sum()
}

/// The places of the set bits, from the lowest.
#[inline(always)]
pub(crate) fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        place
    })
}

/// Asks for the start of `values` to be brought into the cache. The hardware follows on from there.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T]) {
    const LINE_BYTES: usize = 64;
    const MOST_BYTES: usize = 512;
    let mut offset = 0;
    while offset < size_of_val(values).min(MOST_BYTES) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: Every x86-64 has SSE, and a prefetch accesses nothing.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
            _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().cast::<i8>().wrapping_add(offset));
        }
        offset += LINE_BYTES;
    }
}
