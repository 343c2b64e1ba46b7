//! One launch counts every digit, and then each pass reads and writes the data once.

use std::mem;

use warpline_device::{Gpu, In, Kernel, Out, kernel_params};
use warpline_kernels::sort::radix as source;

use super::options::{DIGITS, Digits};
use super::{Input, Output};
use crate::{Buffer, Key, Plain, Resources, Result, View, element::width_variant, tiling::Tiling};

/// `kPassWords` in `sort/digits.cuh`, which describes the state.
const PASS_WORDS: usize = DIGITS + 16;
const COUNTING_BLOCKS_PER_MULTIPROCESSOR: usize = 4;

/// Where a pass gets its values, numbered as in `sort/radix_pass.cu`.
enum ValueSource {
    None = 0,
    Positions = 1,
    Memory = 2,
}

kernel_params! {
    pub(crate) struct CountDigitsParams<'a> {
        keys: In<'a, u8>,
        state: Out<'a, u64>,
        n: u64,
        flip: u64,
        key_bits: u32,
        passes: u32,
    }
}

kernel_params! {
    pub(crate) struct RadixPassParams<'a> {
        keys: In<'a, u8>,
        values: In<'a, u8>,
        keys_out: Out<'a, u8>,
        values_out: Out<'a, u8>,
        state: Out<'a, u64>,
        n: u64,
        flip: u64,
        key_bits: u32,
        passes: u32,
        pass: u32,
        value_source: u32,
    }
}

pub(crate) static COUNT_DIGITS: Kernel<CountDigitsParams<'static>> = Kernel::new(&source::COUNT_DIGITS, "count_digits")
    .with_variants(&[
        // Untuned defaults.
        &[("KEY", "u32"), ("THREADS", "256"), ("ITEMS", "16")],
        &[("KEY", "u64"), ("THREADS", "256"), ("ITEMS", "8")],
    ]);

pub(crate) static RADIX_PASS: Kernel<RadixPassParams<'static>> = Kernel::new(&source::RADIX_PASS, "radix_pass")
    .with_variants(&[
        // Untuned defaults: tiles of 30 KiB, which leave room for the counts in static shared memory.
        &[("KEY", "u32"), ("VALUE", "u32"), ("THREADS", "384"), ("ITEMS", "20")],
        &[("KEY", "u32"), ("VALUE", "u64"), ("THREADS", "384"), ("ITEMS", "10")],
        &[("KEY", "u64"), ("VALUE", "u32"), ("THREADS", "384"), ("ITEMS", "10")],
        &[("KEY", "u64"), ("VALUE", "u64"), ("THREADS", "384"), ("ITEMS", "10")],
    ]);

pub(super) fn sort<'a, K: Key, V: Plain>(
    res: &Resources,
    gpu: &Gpu,
    input: Input<'_, K, V>,
    out: Output<'a, K, V>,
    spare: Output<'a, K, V>,
    digits: Digits,
) -> Result<()> {
    let variant = 2 * width_variant::<K>() + width_variant::<V>();
    let tiling = Tiling::new(&RADIX_PASS, variant, out.keys.len());
    let passes = digits.passes();
    let mut state = Buffer::filled(res, passes as usize * PASS_WORDS + tiling.tiles * DIGITS, 0u64)?;

    // The passes alternate between the two, and the last must write to `out`.
    let starts_in_spare = passes % 2 == 1;
    let (mut from, mut to) = if starts_in_spare { (spare, out) } else { (out, spare) };
    if starts_in_spare && matches!(input, Input::InPlace) {
        from.keys.copy_from(res, to.keys.view())?;
        if let (Some(from), Some(to)) = (&mut from.values, &to.values) {
            from.copy_from(res, to.view())?;
        }
    }

    for pass in 0..passes {
        let (keys, values, value_source) = match (if pass == 0 { input } else { Input::InPlace }, &from.values) {
            (Input::InPlace, None) => (from.keys.view(), None, ValueSource::None),
            (Input::InPlace, Some(values)) => (from.keys.view(), Some(values.view()), ValueSource::Memory),
            (Input::Keys(keys), _) => (keys, None, ValueSource::None),
            (Input::Pairs(keys, values), _) => (keys, Some(values), ValueSource::Memory),
            (Input::Numbered(keys), _) => (keys, None, ValueSource::Positions),
        };
        if pass == 0 {
            count_digits(gpu, keys, &mut state, digits)?;
        }
        let params = RadixPassParams {
            keys: keys.cast().read(gpu)?,
            values: values.map_or(Ok(In::null()), |values| values.cast().read(gpu))?,
            keys_out: to.keys.reborrow().cast().write(gpu)?,
            values_out: to.values.as_mut().map_or(Ok(Out::null()), |values| values.reborrow().cast().write(gpu))?,
            state: state.write(gpu)?,
            n: keys.len() as u64,
            flip: digits.flip,
            key_bits: digits.key_bits,
            passes,
            pass,
            value_source: value_source as u32,
        };
        // SAFETY: Each view holds `n` elements of the variant's width, a whole number of them into an aligned
        // allocation. A null one is unused, by `value_source`. `state` has a row for each pass and each tile, and holds
        // the digit counts of these keys, so the scatter is a permutation of 0..n.
        unsafe { gpu.launch(&RADIX_PASS, variant, tiling.grid(), params) }?;
        mem::swap(&mut from, &mut to);
    }
    Ok(())
}

fn count_digits<K: Key>(gpu: &Gpu, keys: View<'_, K>, state: &mut Buffer<u64>, digits: Digits) -> Result<()> {
    let variant = width_variant::<K>();
    // A block counts in 32 bits.
    let blocks = (COUNTING_BLOCKS_PER_MULTIPROCESSOR * gpu.multiprocessors()).max(keys.len().div_ceil(1 << 31));
    let grid = Tiling::new(&COUNT_DIGITS, variant, keys.len()).grid_of_at_most(blocks);
    let params = CountDigitsParams {
        keys: keys.cast().read(gpu)?,
        state: state.write(gpu)?,
        n: keys.len() as u64,
        flip: digits.flip,
        key_bits: digits.key_bits,
        passes: digits.passes(),
    };
    // SAFETY: `keys` holds `n` keys of the variant's type, which has a digit for each pass. `state` has a row for each.
    unsafe { gpu.launch(&COUNT_DIGITS, variant, grid, params) }
}
