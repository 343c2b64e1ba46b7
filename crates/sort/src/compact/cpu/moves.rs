//! Moving listed rows of an array on the CPU.

use crate::compact::HostArray;

/// Lists the positions of the flags that equal `wanted`, with no branch on them. `list` has room for all.
pub(super) fn list_rows<'a>(flags: &[u8], wanted: u8, list: &'a mut [u16]) -> &'a [u16] {
    let mut count = 0;
    for (row, &flag) in flags.iter().enumerate() {
        list[count] = row as u16;
        count += usize::from(flag == wanted);
    }
    &list[..count]
}

/// Copies the listed values, each of `width` bytes, to the start of `to`.
pub(super) fn gather(from: &[u8], width: usize, list: &[u16], to: &mut [u8]) {
    fn sized<const WIDTH: usize>(from: &[u8], list: &[u16], to: &mut [u8]) {
        let from = from.as_chunks::<WIDTH>().0;
        to.as_chunks_mut().0.iter_mut().zip(list).for_each(|(to, &row)| *to = from[usize::from(row)]);
    }
    match width {
        1 => sized::<1>(from, list, to),
        2 => sized::<2>(from, list, to),
        4 => sized::<4>(from, list, to),
        8 => sized::<8>(from, list, to),
        16 => sized::<16>(from, list, to),
        _ => (to.chunks_exact_mut(width).zip(list))
            .for_each(|(to, &row)| to.copy_from_slice(&from[usize::from(row) * width..][..width])),
    }
}

/// Copies the listed bits, counted from `first_row`, to `to` from bit `position` on.
pub(super) fn gather_bits(from: HostArray<'_>, first_row: usize, list: &[u16], to: &mut [u8], position: usize) {
    for (position, rows) in (position..).step_by(8).zip(list.chunks(8)) {
        let bits = rows.iter().rfold(0, |bits, &row| bits << 1 | u8::from(from.bit(first_row + usize::from(row))));
        put_bits(to, position, bits, rows.len());
    }
}

/// Copies the first `count` bits of `from` to `to` from bit `position` on.
pub(super) fn copy_bits(from: &[u8], count: usize, to: &mut [u8], position: usize) {
    (0..count)
        .step_by(8)
        .zip(from)
        .for_each(|(done, &bits)| put_bits(to, position + done, bits, (count - done).min(8)));
}

/// Changes only `count` bits, at most 8.
fn put_bits(to: &mut [u8], position: usize, bits: u8, count: usize) {
    let own = (((1u16 << count) - 1) << (position % 8)).to_le_bytes();
    let bits = (u16::from(bits) << (position % 8)).to_le_bytes();
    for ((byte, own), bits) in to[position / 8..].iter_mut().zip(own).zip(bits) {
        *byte = (*byte & !own) | (bits & own);
    }
}
