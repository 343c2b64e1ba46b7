//! A selection against the oracle.

use warpline_sort::{Resources, TopK, TopKParams, segmented_top_k, top_k};

use crate::oracle::{Key, OddColumn, Rules, assert_gathered, with_offsets};

#[derive(Clone, Copy)]
pub struct Case<'a, K> {
    pub res: &'a Resources,
    pub keys: &'a [K],
    pub valid: Option<&'a [bool]>,
    pub k: usize,
    /// Its bits choose the largest, no positions, and the total order.
    pub form: usize,
}

impl<K: Key> Case<'_, K> {
    fn rules(self) -> Rules {
        Rules { nulls_first: false, ..Rules::numbered(self.form) }
    }

    fn has_positions(self) -> bool {
        self.form & 2 == 0
    }

    fn params(self) -> TopKParams {
        let params = if self.rules().descending { TopKParams::largest(self.k) } else { TopKParams::smallest(self.k) };
        let params = if self.rules().total_order { params.total_order() } else { params };
        if self.has_positions() { params } else { params.without_positions() }
    }

    pub fn rows(self, row_len: usize) -> TopK<K> {
        let column = OddColumn::new(self.res, self.keys, self.valid);
        let found = top_k(self.res, column.view(), row_len, &self.params()).unwrap();
        self.compare(&found, &Vec::from_iter((0..=self.keys.len() as u64).step_by(row_len)));
        assert!(found.offsets().is_none());
        found
    }

    pub fn segments(self, offsets: &[u64]) -> TopK<K> {
        let column = OddColumn::new(self.res, self.keys, self.valid);
        let found = with_offsets(self.res, offsets, |offsets| {
            segmented_top_k(self.res, column.view(), offsets, &self.params())
        });
        let found = found.unwrap();
        let expected = self.compare(&found, offsets);
        assert_eq!(found.offsets().unwrap().to_vec(self.res).unwrap(), expected);
        found
    }

    /// Returns the offsets of the results.
    fn compare(self, found: &TopK<K>, offsets: &[u64]) -> Vec<u64> {
        let Self { res, keys, valid, k, form } = self;
        let case = format!(
            "{} {}, k {k}, form {form}, offsets from {:?}",
            keys.len(),
            K::TYPE,
            &offsets[..offsets.len().min(9)]
        );
        let order = self.rules().order(keys, valid, offsets);
        let (mut rows, mut positions, mut out_offsets) = (Vec::new(), Vec::new(), vec![0]);
        for ends in offsets.windows(2) {
            let best = order[ends[0] as usize..ends[1] as usize].iter().take(k);
            positions.extend(best.clone().map(|&row| (row as u64 - ends[0]) as u32));
            rows.extend(best);
            out_offsets.push(rows.len() as u64);
        }
        let found_positions = found.positions().map(|positions| positions.to_vec(res).unwrap());
        assert!(found_positions == self.has_positions().then_some(positions), "the positions of {case}");
        assert_gathered(&found.keys().to_vec(res).unwrap(), keys, &rows, &case);
        let found_valid = found.validity().map(|bits| bits.to_vec(res).unwrap());
        assert!(found_valid == valid.map(|valid| rows.iter().map(|&row| valid[row]).collect()), "the nulls of {case}");
        out_offsets
    }
}
