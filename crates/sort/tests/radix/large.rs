//! Sizes that only a GPU sorts in good time.

use bytemuck::cast_slice;
use rayon::prelude::*;
pub use warpline_device::testing::sized;
use warpline_sort::{
    Buffer, ElementType, Plain, Resources, SortParams, View, f16, sort_keys, sort_order, sort_order_into, sort_pairs,
};

use crate::common::resources;
use crate::oracle::{Key, masked};

/// A pattern of an odd length over and over, so that no two tiles are alike.
struct Repeated {
    pattern: Vec<u8>,
    len: usize,
}

impl Repeated {
    fn past_32_bits() -> Self {
        Self { pattern: masked(sized(10_000_019, 1001), !0, 1), len: sized(1 << 32, 1 << 14) + 5 }
    }

    fn upload(&self, res: &Resources) -> Buffer<u8> {
        let pattern = Buffer::from_host(res, &self.pattern).unwrap();
        let mut bytes = Buffer::with_capacity(res, self.len).unwrap();
        while bytes.len() < self.len {
            bytes.extend_from(res, pattern.slice(..pattern.len().min(self.len - bytes.len()))).unwrap();
        }
        bytes
    }

    /// For each byte, its places in the pattern.
    fn places(&self) -> Vec<Vec<usize>> {
        let mut places = vec![Vec::new(); 256];
        self.pattern.iter().enumerate().for_each(|(place, &byte)| places[usize::from(byte)].push(place));
        places
    }

    fn count(&self, places: &[usize]) -> usize {
        let period = self.pattern.len();
        self.len / period * places.len() + places.partition_point(|&place| place < self.len % period)
    }

    /// Downloads each byte's part of a sorted result, for `check` to look at with that byte and its places.
    fn check_runs<T: Plain>(&self, res: &Resources, result: View<'_, T>, check: impl Fn(u8, &[usize], &[T]) -> bool) {
        let (mut start, mut run) = (0, Vec::new());
        for (byte, places) in (0..=u8::MAX).zip(self.places()) {
            run.resize(self.count(&places), T::zeroed());
            result.slice(start..start + run.len()).copy_to_host(res, &mut run).unwrap();
            assert!(check(byte, &places, &run), "the run of {byte}, from {start} on");
            start += run.len();
        }
        assert_eq!(start, self.len);
    }
}

#[test]
#[ignore = "needs a GPU with 10 GiB"]
fn more_than_2_to_the_32_bytes_sort_with_exact_counts() {
    let (res, bytes) = (resources(), Repeated::past_32_bits());
    let mut keys = bytes.upload(&res);
    sort_keys(&res, keys.view_mut(), &SortParams::new()).unwrap();
    bytes.check_runs(&res, keys.view(), |byte, _, run| {
        run.par_chunks(1 << 16).all(|run| run.iter().all(|&key| key == byte))
    });
}

#[test]
#[ignore = "needs a GPU with 40 GiB"]
fn the_order_of_more_than_2_to_the_32_rows_is_stable() {
    let (res, bytes) = (resources(), Repeated::past_32_bits());
    let mut order = Buffer::filled(&res, bytes.len, u64::MAX).unwrap();
    sort_order_into(&res, &bytes.upload(&res), order.view_mut(), &SortParams::new()).unwrap();
    let period = bytes.pattern.len();
    bytes.check_runs(&res, order.view(), |_, places, run| {
        let is_right = |(lap, rows): (usize, &[u64])| {
            rows.iter().zip(places).all(|(&row, place)| row as usize == lap * period + place)
        };
        run.par_chunks(places.len().max(1)).enumerate().all(is_right)
    });
}

/// Each block takes several full tiles and then a short one, with no values and with those of each width.
fn check_many_tiles<K: Key>(res: &Resources) {
    // The second length is enough for the largest tiles.
    let longer = (size_of::<K>() >= 4 && K::TYPE != ElementType::F64).then_some(sized(12_000_003, 100_003));
    [sized(3_800_003, 58_003)].into_iter().chain(longer).for_each(|len| check_length::<K>(res, len));
}

fn check_length<K: Key>(res: &Resources, len: usize) {
    let params = SortParams::new();
    let host = masked::<K>(len, sized(!0, 0xff << (8 * size_of::<K>() - 8) | 0x3f), 2);
    let keys = Buffer::from_host(res, &host).unwrap();
    let order = sort_order(res, &keys, &params).unwrap().to_vec(res).unwrap();
    let rises =
        |rows: &[u32]| host[rows[0] as usize].compare(host[rows[1] as usize], false).then(rows[0].cmp(&rows[1]));
    assert!(order.par_windows(2).all(|rows| rises(rows).is_lt()), "the order of {}", K::TYPE);
    let expected: Vec<K> = order.par_iter().map(|&row| host[row as usize]).collect();
    let is_sorted =
        |keys: &Buffer<K>| cast_slice::<K, u8>(&keys.to_vec(res).unwrap()) == cast_slice::<K, u8>(&expected);

    let [mut alone, mut paired] = [(); 2].map(|()| keys.view().to_buffer(res).unwrap());
    sort_keys(res, alone.view_mut(), &params).unwrap();
    assert!(is_sorted(&alone), "the keys of {}", K::TYPE);
    let mut rows = Buffer::from_host(res, &Vec::from_iter(0..len as u64)).unwrap();
    sort_pairs(res, paired.view_mut(), rows.view_mut(), &params).unwrap();
    let rows_follow = rows.to_vec(res).unwrap().par_iter().zip(&order).all(|(&found, &row)| found == u64::from(row));
    assert!(is_sorted(&paired) && rows_follow, "the pairs of {}", K::TYPE);
}

#[test]
#[ignore = "needs a GPU"]
fn keys_of_every_width_sort_over_many_rounds_of_tiles() {
    let integers = [check_many_tiles::<i8>, check_many_tiles::<i32>, check_many_tiles::<u64>];
    let floats = [check_many_tiles::<f16>, check_many_tiles::<f32>, check_many_tiles::<f64>];
    [integers, floats].concat().into_par_iter().for_each(|check| check(&resources()));
}
