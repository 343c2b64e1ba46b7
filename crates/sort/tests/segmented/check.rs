//! Each form of the sort against the oracle.

use warpline_sort::{
    Buffer, Plain, Resources, segmented_sort_keys, segmented_sort_keys_into, segmented_sort_order,
    segmented_sort_order_into, segmented_sort_pairs, segmented_sort_pairs_into,
};

use crate::common::seeded;
use crate::oracle::{Key, OddColumn, Rules, assert_gathered, with_offsets};

pub struct Case<'a, K> {
    pub res: &'a Resources,
    pub keys: &'a [K],
    pub offsets: &'a [u64],
    pub rules: Rules,
}

impl<K: Key> Case<'_, K> {
    fn name(&self, form: &str) -> String {
        let offsets = &self.offsets[..self.offsets.len().min(12)];
        format!("{form} of {} {} keys, {:?}, offsets from {offsets:?}", self.keys.len(), K::TYPE, self.rules)
    }

    pub fn keys(&self, in_place: bool) {
        let Self { res, keys, offsets, rules } = *self;
        let input = OddColumn::new(res, keys, None);
        let mut out = if in_place { Buffer::from_host(res, keys) } else { stale(res, keys.len()) }.unwrap();
        with_offsets(res, offsets, |offsets| match in_place {
            true => segmented_sort_keys(res, out.view_mut(), offsets, &rules.params()),
            false => segmented_sort_keys_into(res, input.view().values(), offsets, out.view_mut(), &rules.params()),
        })
        .unwrap();
        assert_gathered(&out.to_vec(res).unwrap(), keys, &rules.order(keys, None, offsets), &self.name("keys"));
    }

    pub fn pairs<V: Plain>(&self, in_place: bool) {
        let Self { res, keys, offsets, rules } = *self;
        let (len, params) = (keys.len(), rules.params());
        let words = seeded((len * size_of::<V>()).div_ceil(8), 1);
        let values: Vec<V> =
            bytemuck::pod_collect_to_vec(&bytemuck::cast_slice::<_, u8>(&words)[..len * size_of::<V>()]);
        let mut input = (Buffer::from_host(res, keys).unwrap(), Buffer::from_host(res, &values).unwrap());
        let mut out = (stale(res, len).unwrap(), stale(res, len).unwrap());
        with_offsets(res, offsets, |offsets| match (in_place, out.0.view_mut(), out.1.view_mut()) {
            (true, ..) => segmented_sort_pairs(res, input.0.view_mut(), input.1.view_mut(), offsets, &params),
            (false, k, v) => segmented_sort_pairs_into(res, input.0.view(), input.1.view(), offsets, k, v, &params),
        })
        .unwrap();
        let (sorted, order) = (if in_place { input } else { out }, rules.order(keys, None, offsets));
        assert_gathered(&sorted.0.to_vec(res).unwrap(), keys, &order, &self.name("the pairs' keys"));
        assert_gathered(&sorted.1.to_vec(res).unwrap(), &values, &order, &self.name("values"));
    }

    /// Returns the order.
    pub fn order(&self, valid: Option<&[bool]>) -> Vec<u32> {
        let Self { res, keys, offsets, rules } = *self;
        let column = OddColumn::new(res, keys, valid);
        let order =
            with_offsets(res, offsets, |offsets| segmented_sort_order(res, column.view(), offsets, &rules.params()));
        let (order, rows) = (order.unwrap().to_vec(res).unwrap(), Vec::from_iter(0..keys.len() as u32));
        assert_gathered(&order, &rows, &rules.order(keys, valid, offsets), &self.name("the order"));
        order
    }

    pub fn wide_order(&self) {
        let Self { res, keys, offsets, rules } = *self;
        let (column, mut order) = (OddColumn::new(res, keys, None), stale::<i64>(res, keys.len()).unwrap());
        with_offsets(res, offsets, |offsets| {
            segmented_sort_order_into(res, column.view(), offsets, order.view_mut(), &rules.params()).unwrap();
        });
        let (rows, expected) = (Vec::from_iter(0..keys.len() as i64), rules.order(keys, None, offsets));
        assert_gathered(&order.to_vec(res).unwrap(), &rows, &expected, &self.name("the wide order"));
    }
}

/// An output that holds no right answer by chance.
fn stale<T: Plain>(res: &Resources, len: usize) -> warpline_sort::Result<Buffer<T>> {
    Buffer::filled(res, len, bytemuck::pod_read_unaligned(&vec![0xa5; size_of::<T>()]))
}
