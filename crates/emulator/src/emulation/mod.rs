//! The emulator itself, which a program reaches through the C functions of the driver and of NVRTC.

mod check;
mod compile;
mod driver;
mod finding;
mod machine;
mod nvrtc;
mod settings;

/// The positions of the set bits, lowest first.
fn bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}
