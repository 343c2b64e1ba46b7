//! Filling the sum's arrays by the masks.

use warpline_device::Cpu;

use super::share_tiles;
use crate::add::merge_path::{MergePath, TILE_WORDS};
use crate::add::plan::Term;
use crate::matrix::HostMergeMap;
use crate::{Index, Pattern, Real, Result, ViewMut};

pub(in crate::add) fn columns<I: Index>(
    cpu: &Cpu,
    a: &Pattern<I>,
    b: &Pattern<I>,
    path: &MergePath,
    ends: ViewMut<'_, I>,
    columns: ViewMut<'_, I>,
) -> Result<()> {
    let (cuts, masks, starts) = (path.cuts.host(cpu)?, path.masks.host(cpu)?, path.starts.host(cpu)?);
    let (a, b) = (a.columns().host(cpu)?, b.columns().host(cpu)?);
    let (ends, columns) = (ends.host_mut(cpu)?, columns.host_mut(cpu)?);
    cpu.install(|| {
        share_tiles(0..path.tiles(), ends, &|tile| cuts[tile].row as usize, &|tile, ends| {
            ends.iter_mut().for_each(|end| *end += I::from_usize(starts[tile] as usize));
        });
        share_tiles(0..path.tiles(), columns, &|tile| starts[tile] as usize, &|tile, out| {
            for (columns, half) in [(&a[cuts[tile].a as usize..], 0), (&b[cuts[tile].b as usize..], 32)] {
                spread(columns, &masks[tile * TILE_WORDS..], half, out, |out, column| *out = column);
            }
        });
    });
    Ok(())
}

pub(in crate::add) fn values<T: Real, I: Index>(
    cpu: &Cpu,
    path: &MergePath,
    [a, b]: [Term<'_, T, I>; 2],
    out: ViewMut<'_, T>,
) -> Result<()> {
    let (cuts, masks, starts) = (path.cuts.host(cpu)?, path.masks.host(cpu)?, path.starts.host(cpu)?);
    let (a_values, b_values) = (a.merge_map.host(cpu, a.values)?, b.merge_map.host(cpu, b.values)?);
    let (alpha, beta, out) = (a.factor, b.factor, out.host_mut(cpu)?);
    cpu.install(|| {
        share_tiles(0..path.tiles(), out, &|tile| starts[tile] as usize, &|tile, out| {
            let (from, to, masks) = (cuts[tile], cuts[tile + 1], &masks[tile * TILE_WORDS..]);
            // Adding to it changes nothing, not even the sign of a zero.
            out.fill(-T::ZERO);
            add_term(alpha, &a_values, from.a as usize..to.a as usize, masks, 0, out);
            add_term(beta, &b_values, from.b as usize..to.b as usize, masks, 32, out);
        });
    });
    Ok(())
}

fn add_term<T: Real, I: Index>(
    factor: T,
    merge_map: &HostMergeMap<T, I>,
    entries: std::ops::Range<usize>,
    masks: &[u64],
    half: u32,
    out: &mut [T],
) {
    let mut merged;
    let values = match merge_map.in_order() {
        Some(values) => &values[entries],
        None => {
            merged = [T::ZERO; 32 * TILE_WORDS];
            merge_map.sum_into(entries.start, &mut merged[..entries.len()]);
            &merged
        }
    };
    spread(values, masks, half, out, |out, value| *out += factor * value);
}

/// Gives `items`, in turn, to the elements of `out` that are marked in one half of the words.
#[inline]
fn spread<T: Copy>(mut items: &[T], masks: &[u64], half: u32, out: &mut [T], give: impl Fn(&mut T, T)) {
    for (out, word) in out.chunks_mut(32).zip(masks) {
        let mut bits = (word >> half) as u32;
        let own;
        (own, items) = items.split_at(bits.count_ones() as usize);
        if own.len() == out.len() {
            out.iter_mut().zip(own).for_each(|(out, &item)| give(out, item));
            continue;
        }
        for &item in own {
            give(&mut out[bits.trailing_zeros() as usize], item);
            bits &= bits - 1;
        }
    }
}
