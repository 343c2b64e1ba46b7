use warpline_ann::{Metric, SearchParams, WithinParams};

use crate::plain::{self, changed_index, lattice, lists};
use crate::support::{resources, sized};

#[test]
fn a_filter_leaves_out_the_other_rows() {
    let res = resources();
    let (index, live, ids) = changed_index(&res, &lattice(2, sized(1500, 80), 5), Metric::L2);
    for step in [1, 3, ids.len() / 3] {
        let (rows, ids) =
            (live.select((0..ids.len()).step_by(step)), Vec::from_iter(ids.iter().copied().step_by(step)));
        // The last is a deleted row's.
        let filter = index.allow_ids(&res, &[&ids[..], &[1_000_000]].concat()).unwrap();
        let ranked = plain::ranked(Metric::L2, &rows, None);

        let nearest = index.neighbors(&res, &SearchParams::new(2).filter(&filter)).unwrap();
        let expected = Vec::from_iter(ranked.iter().map(|list| list[..2].to_vec()));
        assert_eq!((lists(&res, &nearest), nearest.ids()), (expected, &ids[..]));
        assert_eq!(index.neighbors_recall(&res, &nearest).unwrap(), 1.0);

        let within = WithinParams::new(3.0).filter(&filter);
        let mut expected = ranked;
        expected.iter_mut().for_each(|list| list.retain(|hit| hit.1 <= 3.0));
        assert_eq!(lists(&res, &index.neighbors_within(&res, &within).unwrap()), expected);
        let groups = index.groups(&res, &within).unwrap();
        assert_eq!((groups.ids(), index.groups_recall(&res, &groups).unwrap()), (&ids[..], 1.0));
    }
    let none = SearchParams::new(2).filter(&index.allow_ids(&res, &[]).unwrap());
    assert_eq!(index.neighbors(&res, &none).unwrap().csr().rows(), 0);
}
