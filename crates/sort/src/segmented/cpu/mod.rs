//! The input is copied to the output and sorted there. Threads share out the segments by their rows.

mod long;
mod rows;
mod short;

use std::ops::Range;

use warpline_device::Cpu;

use self::{rows::Rows, short::ShortSort};
use super::Task;
use crate::parallel::iota;
use crate::{Bitmap, Bits, Buffer, HostBits, HostOffsets, KeyOrder, Resources, Result, Scratch, by_width};

/// Fewer rows and segments than this, together, are not worth a task.
const SMALLEST_TASK: usize = 1 << 13;
const LONGEST_SHORT: usize = 1 << 14;

/// The order of some rows, whose validity starts with the first of them.
#[derive(Clone, Copy)]
struct Order<'a> {
    keys: KeyOrder,
    validity: HostBits<'a>,
    nulls_first: bool,
}

impl Order<'_> {
    /// Whether a row is among those, valid or null, that come second.
    #[inline]
    fn is_late(&self, i: usize) -> bool {
        self.validity.get(i) == self.nulls_first
    }

    fn starting_at(self, row: usize) -> Self {
        Self { validity: HostBits { first_bit: self.validity.first_bit + row, ..self.validity }, ..self }
    }

    fn without_nulls(self) -> Self {
        Self { validity: HostBits { bytes: None, first_bit: 0 }, ..self }
    }
}

pub(super) fn sort(res: &Resources, cpu: &Cpu, task: Task<'_>) -> Result<()> {
    by_width!(task.key_type.width(), B => sort_bits::<B>(res, cpu, task))
}

fn sort_bits<B: Bits>(res: &Resources, cpu: &Cpu, task: Task<'_>) -> Result<()> {
    let (len, covered, value_bytes) = (task.len(), task.offsets.rows(), task.value_bytes);
    let (offsets, validity) = (task.offsets.array.host(cpu)?, Bitmap::host(task.validity, cpu)?);
    let keys = KeyOrder::new(task.key_type, &task.params);
    let order = Order { keys, validity, nulls_first: task.params.nulls_first };
    let spare_len = if task.offsets.longest() > LONGEST_SHORT { covered.len() } else { 0 };
    let mut spare_keys = Buffer::<B>::scratch(res, spare_len)?;
    let mut spare_values = Buffer::scratch(res, spare_len * value_bytes)?;
    let mut own_keys = Buffer::<B>::scratch(res, if task.keys_out.is_none() { len } else { 0 })?;

    let mut keys_out = task.keys_out.map_or(own_keys.view_mut(), |keys| keys.cast());
    let mut values_out = task.values_out;
    task.keys.map_or(Ok(()), |keys| keys_out.copy_from(res, keys.cast()))?;
    if let Some((values, out)) = task.values.zip(values_out.as_mut()) {
        out.copy_from(res, values)?;
    }
    let values = values_out.map_or(Ok(&mut [][..]), |values| values.host_mut(cpu))?;
    if task.keys.is_some() && task.values.is_none() && value_bytes > 0 {
        cpu.install(|| iota(values, value_bytes, SMALLEST_TASK));
    }

    let mut rows = Rows { keys: keys_out.host_mut(cpu)?, values, value_bytes };
    rows.take(covered.start);
    let spare = Rows { keys: spare_keys.host_mut(cpu)?, values: spare_values.host_mut(cpu)?, value_bytes };
    let segments = 0..task.offsets.segments();
    cpu.install(|| sort_segments(segments, offsets, rows.take(covered.len()), spare, order));
    Ok(())
}

/// `rows` are just those of the segments. So is `spare`, or it is empty because no segment is long.
fn sort_segments<B: Bits>(
    segments: Range<usize>,
    offsets: HostOffsets<'_>,
    mut rows: Rows<'_, B>,
    mut spare: Rows<'_, B>,
    order: Order<'_>,
) {
    if segments.len() > 1 && rows.len() + segments.len() > SMALLEST_TASK {
        let middle = segments.start.midpoint(segments.end);
        let len = offsets.get(middle) - offsets.get(segments.start);
        let (first_rows, first_spare) = (rows.take(len), spare.take(len));
        rayon::join(
            || sort_segments(segments.start..middle, offsets, first_rows, first_spare, order),
            || sort_segments(middle..segments.end, offsets, rows, spare, order),
        );
    } else if rows.len() > LONGEST_SHORT {
        long::sort(rows, spare, order.starting_at(offsets.get(segments.start)));
    } else {
        let mut short = ShortSort::default();
        for segment in segments.map(|segment| offsets.segment(segment)) {
            short.sort(rows.take(segment.len()), order.starting_at(segment.start));
        }
    }
}
