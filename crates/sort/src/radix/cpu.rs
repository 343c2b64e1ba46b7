//! In each pass, every thread counts the digits of its chunk, and then scatters it to its own parts of the output.

use std::{array, mem, slice::IterMut};

use rayon::prelude::*;
use warpline_device::Cpu;

use super::options::{DIGITS, Digits};
use super::{Input, Output};
use crate::{Key, Plain, Resources, Result, ViewMut};

/// A shorter chunk is not worth a thread.
const SHORTEST_CHUNK: usize = 1 << 15;

pub(super) fn sort<K: Key, V: Plain>(
    res: &Resources,
    cpu: &Cpu,
    input: Input<'_, K, V>,
    mut out: Output<'_, K, V>,
    spare: Output<'_, K, V>,
    digits: Digits,
) -> Result<()> {
    if let Input::Keys(keys) | Input::Pairs(keys, _) | Input::Numbered(keys) = input {
        out.keys.copy_from(res, keys)?;
    }
    match (input, &mut out.values) {
        (Input::Pairs(_, values), Some(out)) => out.copy_from(res, values)?,
        (Input::Numbered(_), Some(out)) if size_of::<V>() == 4 => number::<u32>(cpu, out.reborrow().cast())?,
        (Input::Numbered(_), Some(out)) => number::<u64>(cpu, out.reborrow().cast())?,
        _ => {}
    }

    let (keys, spare_keys) = (out.keys.host_mut(cpu)?, spare.keys.host_mut(cpu)?);
    if let Some((values, spare_values)) = out.values.zip(spare.values) {
        let (values, spare_values) = (values.host_mut(cpu)?, spare_values.host_mut(cpu)?);
        cpu.install(|| sort_slices((keys, values), (spare_keys, spare_values), digits));
    } else {
        let nothing = vec![(); keys.len()];
        cpu.install(|| sort_slices((keys, &mut nothing.clone()), (spare_keys, &mut nothing.clone()), digits));
    }
    Ok(())
}

fn number<P: Key>(cpu: &Cpu, positions: ViewMut<'_, P>) -> Result<()> {
    for (position, out) in (0..).zip(positions.host_mut(cpu)?) {
        *out = P::from_radix(position);
    }
    Ok(())
}

type Pairs<'a, K, V> = (&'a mut [K], &'a mut [V]);

fn sort_slices<'a, K: Key, V: Plain>(mut from: Pairs<'a, K, V>, mut to: Pairs<'a, K, V>, digits: Digits) {
    let chunk = from.0.len().div_ceil(rayon::current_num_threads()).max(SHORTEST_CHUNK);
    let mut is_in_spare = false;
    for pass in 0..digits.passes() {
        let digit = digits.of_pass(pass);
        let counts: Vec<_> = from.0.par_chunks(chunk).map(|keys| count(keys, digit)).collect();
        let all_agree = counts.iter().map(|counts| counts[digit(from.0[0])]).sum::<usize>() == from.0.len();
        if all_agree {
            continue;
        }
        (from.0.par_chunks(chunk), from.1.par_chunks(chunk), deal(to.0, &counts), deal(to.1, &counts))
            .into_par_iter()
            .for_each(|(keys, values, mut key_slots, mut value_slots)| {
                for (&key, &value) in keys.iter().zip(values) {
                    let digit = digit(key);
                    *key_slots[digit].next().expect("a slot was counted for each key") = key;
                    *value_slots[digit].next().expect("a slot was counted for each value") = value;
                }
            });
        mem::swap(&mut from, &mut to);
        is_in_spare = !is_in_spare;
    }
    if is_in_spare {
        rayon::join(|| to.0.copy_from_slice(from.0), || to.1.copy_from_slice(from.1));
    }
}

fn count<K: Key>(keys: &[K], digit: impl Fn(K) -> usize) -> [usize; DIGITS] {
    let mut counts = [0; DIGITS];
    for &key in keys {
        counts[digit(key)] += 1;
    }
    counts
}

/// Gives each chunk its slots for each digit. The output is ordered by digit and then by chunk, which makes it stable.
fn deal<'a, T>(mut out: &'a mut [T], counts: &[[usize; DIGITS]]) -> Vec<[IterMut<'a, T>; DIGITS]> {
    let mut slots: Vec<_> = counts.iter().map(|_| array::from_fn(|_| IterMut::default())).collect();
    for digit in 0..DIGITS {
        for (slots, counts) in slots.iter_mut().zip(counts) {
            let (own, rest) = out.split_at_mut(counts[digit]);
            (slots[digit], out) = (own.iter_mut(), rest);
        }
    }
    slots
}
