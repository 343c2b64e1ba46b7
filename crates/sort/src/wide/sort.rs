//! An MSD sort by words. Each round sorts every group of tied rows by [a word](super::pivot) of each key, and keeps only
//! the rows that still tie. A round skips all that a key shares with its pivot, so the bytes are read about once, and a
//! long prefix or a run of equal keys costs no more rounds than a short one.

use super::pivot::Groups;
use super::ties;
use crate::{
    AnyColumn, Bits, Bool, Buffer, Error, Number, Offsets, Operator, Resources, Result, Runs, ScanParams, Scratch,
};
use crate::{
    SortParams, View, exclusive_sum, scan, scatter_unchecked_into, segmented_sort_pairs, select, sort_pairs_into,
};

pub(crate) struct Sorted {
    /// The row in each place.
    pub order: Buffer<u32>,
    /// 1 for each place whose key is not that of the place before, and otherwise 0.
    heads: Buffer<u32>,
}

impl Sorted {
    /// A stable sort of the column or of each segment. It waits for the GPU in each round.
    pub fn new(res: &Resources, keys: AnyColumn, segments: Option<Offsets>, params: &SortParams) -> Result<Self> {
        let len = keys.len();
        let _span = tracing::debug_span!("wide_sort", len).entered();
        let Ok(end) = u32::try_from(len) else {
            let problem = format!("has {len} rows, but a sort of {} takes under 2^32; split it", keys.element_type);
            return Err(Error::invalid("keys", problem));
        };
        segments.map_or(Ok(()), |offsets| offsets.check_fit(res, len))?;
        let whole = Buffer::from_host(res, &[0, end])?;
        // SAFETY: They are the two ends of the column.
        let segments = segments.unwrap_or(unsafe { Offsets::new_unchecked(whole.view(), 0..len, len) });
        if len == 0 {
            return Ok(Self { order: Buffer::scratch(res, 0)?, heads: Buffer::scratch(res, 0)? });
        }
        let round = |rows: &Buffer<u32>, depths: &mut Buffer<u64>, offsets: Offsets<'_>| {
            res.report("sort", len - rows.len(), len)?;
            Self::by_next_word(res, keys, rows.view(), depths, offsets, params)
        };

        let (mut places, mut depths) = (row_numbers::<u32>(res, len)?, Buffer::filled(res, len, 0u64)?);
        let (mut sorted, tied) = round(&places, &mut depths, segments)?;
        let (mut rows, mut heads);
        (rows, places, depths, heads) = select(res, (&sorted.order, &places, &depths, &sorted.heads), &tied)?;
        drop(tied);
        while !rows.is_empty() {
            let runs = Runs::new(res, &number_runs(res, &heads)?)?;
            drop(heads);
            let (part, tied) = round(&rows, &mut depths, runs.offsets())?;
            drop((rows, runs));
            // SAFETY: The places are some of the numbers below `len`, each once.
            unsafe {
                scatter_unchecked_into(res, part.order.view(), places.view(), sorted.order.view_mut())?;
                scatter_unchecked_into(res, part.heads.view(), places.view(), sorted.heads.view_mut())?;
            }
            (rows, places, depths, heads) = select(res, (&part.order, &places, &depths, &part.heads), &tied)?;
        }
        Ok(sorted)
    }

    /// One round, which also says which rows still tie, and moves their depths on.
    fn by_next_word(
        res: &Resources,
        keys: AnyColumn,
        rows: View<u32>,
        depths: &mut Buffer<u64>,
        offsets: Offsets,
        params: &SortParams,
    ) -> Result<(Self, Buffer<Bool>)> {
        let direction = SortParams { descending: params.descending, ..SortParams::new() };
        let nulls_high = params.nulls_first == params.descending;
        let (mut words, starts) = Groups { keys, rows, depths: depths.view(), offsets, nulls_high }.words(res)?;
        let mut order = Buffer::scratch(res, rows.len())?;
        if offsets.segments() == 1 && offsets.rows().len() == rows.len() {
            // In place, a GPU may take a pass more.
            let unsorted = std::mem::replace(&mut words, Buffer::scratch(res, rows.len())?);
            sort_pairs_into(res, unsorted.view(), rows, words.view_mut(), order.view_mut(), &direction)?;
        } else {
            order.view_mut().copy_from(res, rows)?;
            segmented_sort_pairs(res, words.view_mut(), order.view_mut(), offsets, &direction)?;
        }
        let (heads, tied) = ties::find(res, words.view(), starts.view(), depths)?;
        Ok((Self { order, heads }, tied))
    }

    /// For each row, a number from 1 to the number of rows that orders and ties as its key did in the sort.
    pub fn ranks(&self, res: &Resources) -> Result<Buffer<u32>> {
        let (rising, mut ranks) = (number_runs(res, &self.heads)?, Buffer::scratch(res, self.order.len())?);
        // SAFETY: The order is a permutation of the rows.
        unsafe { scatter_unchecked_into(res, rising.view(), self.order.view(), ranks.view_mut()) }?;
        Ok(ranks)
    }
}

fn number_runs(res: &Resources, heads: &Buffer<u32>) -> Result<Buffer<u32>> {
    Ok(scan(res, heads, &ScanParams::inclusive(Operator::Sum))?.values)
}

pub(crate) fn row_numbers<P: Bits + Number>(res: &Resources, len: usize) -> Result<Buffer<P>> {
    exclusive_sum(res, Buffer::filled(res, len, P::truncate(1))?.view())
}
