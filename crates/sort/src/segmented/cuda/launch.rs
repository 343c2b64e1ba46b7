//! The memory of a segmented sort, and the one parameter struct that its kernels share.

use warpline_device::{Gpu, Grid, In, Kernel, Out, kernel_params};

use super::classes::{Classes, SMALL_CLASS, TILE, WARP_CLASS};
use crate::optional::{read, scratch, write};
use crate::{Bitmap, Buffer, KeyOrder, Resources, Result, SIZE_CLASSES, Task, ViewMut};

pub(super) const DIGITS: usize = 256;
/// The size of `Partition` in `work.cuh`.
const PARTITION_WORDS: usize = 5;
const CACHE_LINE: usize = 128;

kernel_params! {
    pub(super) struct SegmentedParams<'a> {
        /// These four are null where those of [`Task`] are `None`, but for `keys_out` with `only_order`.
        keys: In<'a, u8>,
        values: In<'a, u8>,
        keys_out: Out<'a, u8>,
        values_out: Out<'a, u8>,
        /// The spare keys, and then the spare values. Until the first round, the lists of the classes below a warp's.
        spare: Out<'a, u8>,
        validity: In<'a, u8>,
        offsets: In<'a, u8>,
        /// The end of each size class's list, and then each round's numbers of partitions and of chunks. Null where the
        /// segments are uniform.
        counters: Out<'a, u64>,
        /// The lists of the other classes.
        subarrays: Out<'a, u64>,
        partitions: Out<'a, u64>,
        partition_of_chunk: Out<'a, u32>,
        digit_counts: Out<'a, u8>,
        /// Null where one block scatters a whole chunk.
        tile_counts: Out<'a, u32>,
        segments: u64,
        first_row: u64,
        spare_values_at: u64,
        most_partitions: u64,
        chunk_rows: u64,
        /// Where the list of `size_class` starts.
        first_subarray: u64,
        size_class: u32,
        round: u32,
        scatter_blocks: u32,
        longest_small: u32,
        longest_medium: u32,
        key_bits: u32,
        value_bytes: u32,
        result_bytes: u32,
        count_width: u32,
        offset_width: u32,
        first_bit: u32,
        order: u32,
        nulls_first: u32,
        only_order: u32,
        overlays_keys: u32,
    }
}

pub(super) type SegmentedKernel = Kernel<SegmentedParams<'static>>;

/// What a launch works on.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Segments,
    Round(usize),
    Class(usize),
}

pub(super) struct Launcher<'a> {
    gpu: &'a Gpu,
    task: Task<'a>,
    classes: &'a Classes,
    list_starts: [u64; SIZE_CLASSES],
    own_keys: Option<Buffer<u8>>,
    spare: Option<Buffer<u8>>,
    spare_values_at: usize,
    counters: Option<Buffer<u64>>,
    subarrays: Option<Buffer<u64>>,
    partitions: Option<Buffer<u64>>,
    partition_of_chunk: Option<Buffer<u32>>,
    digit_counts: Option<Buffer<u8>>,
    tile_counts: Option<Buffer<u32>>,
}

impl<'a> Launcher<'a> {
    /// Allocates all that the sort needs.
    pub fn new(res: &Resources, gpu: &'a Gpu, task: Task<'a>, classes: &'a Classes) -> Result<Self> {
        let (mut list_starts, mut short_subarrays, mut subarrays) = ([0; SIZE_CLASSES], 0, 0);
        for (class, most) in classes.most_subarrays.into_iter().enumerate().filter(|_| !classes.is_uniform) {
            let end = if class < WARP_CLASS { &mut short_subarrays } else { &mut subarrays };
            list_starts[class] = *end as u64;
            *end += most;
        }
        let counters = [&list_starts[..], &vec![0; 2 * (classes.rounds + 1)]].concat();
        let rows = if classes.rounds > 0 { task.offsets.rows().len() } else { 0 };
        // The first split of a separate input goes to the output.
        let spare_rows = if task.keys.is_some() && classes.rounds == 2 { 0 } else { rows };
        // The second goes to the spare copy, and an order leaves its keys behind if that split is the last.
        let spare_keys = if task.keys_out.is_none() && classes.rounds <= 3 { 0 } else { spare_rows };
        let spare_values_at = (spare_keys * task.key_type.width()).next_multiple_of(CACHE_LINE);
        let has_lists = short_subarrays + subarrays + classes.rounds > 0;
        Ok(Self {
            own_keys: scratch(res, if task.keys_out.is_none() { rows * task.key_type.width() } else { 0 })?,
            spare: scratch(res, (spare_values_at + spare_rows * task.value_bytes).max(8 * short_subarrays))?,
            spare_values_at,
            counters: has_lists.then(|| Buffer::from_host(res, &counters)).transpose()?,
            subarrays: scratch(res, subarrays)?,
            partitions: scratch(res, 2 * classes.most_partitions * PARTITION_WORDS)?,
            partition_of_chunk: scratch(res, 2 * classes.most_partitions)?,
            digit_counts: scratch(res, classes.most_partitions * DIGITS * classes.count_width)?,
            tile_counts: scratch(res, if classes.scatter_blocks > 1 { rows.div_ceil(TILE) * DIGITS } else { 0 })?,
            gpu,
            task,
            classes,
            list_starts,
        })
    }

    /// # Safety
    /// The grid must be the one that the kernel's opening comment asks for, and the kernels that fill its lists must
    /// have been launched. The classes below a warp's must come before the first round.
    pub unsafe fn launch(
        &mut self,
        kernel: &'static SegmentedKernel,
        variant: usize,
        grid: Grid,
        step: Step,
    ) -> Result<()> {
        let Self { gpu, task, classes, .. } = self;
        let ((validity, first_bit), (offsets, offset_width)) =
            (Bitmap::read(task.validity, gpu)?, task.offsets.array.read(gpu)?);
        let only_order = task.keys_out.is_none().into();
        let keys_out = task.keys_out.as_mut().map(ViewMut::reborrow).or(self.own_keys.as_mut().map(Buffer::view_mut));
        let size_class = if let Step::Class(class) = step { class } else { 0 };
        let params = SegmentedParams {
            keys: read(task.keys, gpu)?,
            values: read(task.values, gpu)?,
            keys_out: write(keys_out, gpu)?,
            values_out: write(task.values_out.as_mut().map(ViewMut::reborrow), gpu)?,
            spare: write(self.spare.as_mut().map(Buffer::view_mut), gpu)?,
            validity,
            offsets,
            counters: write(self.counters.as_mut().map(Buffer::view_mut), gpu)?,
            subarrays: write(self.subarrays.as_mut().map(Buffer::view_mut), gpu)?,
            partitions: write(self.partitions.as_mut().map(Buffer::view_mut), gpu)?,
            partition_of_chunk: write(self.partition_of_chunk.as_mut().map(Buffer::view_mut), gpu)?,
            digit_counts: write(self.digit_counts.as_mut().map(Buffer::view_mut), gpu)?,
            tile_counts: write(self.tile_counts.as_mut().map(Buffer::view_mut), gpu)?,
            segments: task.offsets.segments() as u64,
            first_row: task.offsets.rows().start as u64,
            spare_values_at: self.spare_values_at as u64,
            most_partitions: classes.most_partitions as u64,
            chunk_rows: classes.chunk_rows as u64,
            first_subarray: self.list_starts[size_class],
            size_class: size_class as u32,
            round: if let Step::Round(round) = step { round as u32 } else { 0 },
            scatter_blocks: classes.scatter_blocks as u32,
            longest_small: 1 << SMALL_CLASS,
            longest_medium: 1 << classes.last,
            key_bits: 8 * task.key_type.width() as u32,
            value_bytes: task.value_bytes as u32,
            result_bytes: classes.widths.greatest() as u32,
            count_width: classes.count_width as u32,
            offset_width,
            first_bit,
            order: KeyOrder::new(task.key_type, &task.params).code(),
            nulls_first: task.params.nulls_first.into(),
            only_order,
            overlays_keys: classes.widths.overlays_keys(size_class).into(),
        };
        // SAFETY: The offsets are validated and fit the columns, which have one length. `new` gave each list the room
        // that `Classes` bounds it by, and each copy of the rows that a round can reach. The caller vouches for the rest.
        unsafe { gpu.launch(kernel, variant, grid, params) }
    }
}
