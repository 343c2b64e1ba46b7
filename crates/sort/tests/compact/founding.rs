//! In-place `remove_if` over (i16, i16, u32, u32), where a tile must not announce itself before its loads are done.

use warpline_sort::{Buffer, Device, Resources, count_if, remove_if};

use crate::support::*;

type Columns = (Buffer<i16>, Buffer<i16>, Buffer<u32>, Buffer<u32>);
type Rows = (Vec<i16>, Vec<i16>, Vec<u32>, Vec<u32>);

/// Some rows, and those that must be left. The third column is the row's number.
///
/// One row in `rarity` is removed. With few removed, each tile writes over the rows of the one just before it.
fn rows(len: usize, rarity: u64) -> (Rows, Rows) {
    let words = seeded(len, rarity);
    let removed = Vec::from_iter(words.iter().map(|word| word % rarity == 0));
    let pair = |(word, &removed): (&u64, &bool)| match (removed, word >> 62, (word >> 40) as i16 | 1) {
        (true, ..) => (0, 0),
        (_, 0, odd) => (0, odd),
        (_, 1, odd) => (odd, 0),
        (_, _, odd) => (odd, odd.wrapping_neg()),
    };
    let (a, b): (Vec<_>, Vec<_>) = words.iter().zip(&removed).map(pair).unzip();
    let (c, d) = (Vec::from_iter(0..len as u32), narrowed(&words));
    let left = (with_flag(&a, &removed, false), with_flag(&b, &removed, false));
    let left = (left.0, left.1, with_flag(&c, &removed, false), with_flag(&d, &removed, false));
    ((a, b, c, d), left)
}

fn columns(res: &Resources, (a, b, c, d): &Rows) -> Columns {
    (upload(res, a), upload(res, b), upload(res, c), upload(res, d))
}

fn remove_zeros(res: &Resources, (a, b, c, d): &mut Columns) -> usize {
    remove_if(res, (a, b, c, d), |(a, b, ..)| a.eq(0) & b.eq(0)).unwrap()
}

#[test]
fn removing_in_place_over_at_least_150_tiles_keeps_all_four_columns() {
    let len = sized(5_000_000, 600_000);
    for rarity in sized(&[4, 1000][..], &[50]) {
        let res = Resources::new(&Device::from_env().unwrap().with_memory_limit(usize::MAX)).unwrap();
        let (rows, left) = rows(len, *rarity);
        let mut columns = columns(&res, &rows);
        assert_eq!(remove_zeros(&res, &mut columns), left.0.len());
        let (a, b, c, d) = &columns;
        let found =
            (a.to_vec(&res).unwrap(), b.to_vec(&res).unwrap(), c.to_vec(&res).unwrap(), d.to_vec(&res).unwrap());
        assert!(found == left, "one row in {rarity}");

        // On a GPU, the scratch is two words and then one for each tile and 16 for each group of 32.
        let scratch = res.device().peak_bytes() - 12 * len;
        assert!((8 * (2 + 150 + 5 * 16)..=12 * len / 100).contains(&scratch), "{scratch} bytes of scratch");
    }
}

/// Shares `rounds` among `streams` threads. Each round is compared with the right answer, on the device.
fn stress(rounds: usize, streams: usize) {
    let (device, len) = (Device::from_env().unwrap(), sized(5_000_000, 3000));
    let res = Resources::new(&device).unwrap();
    let cases =
        [4, 1000].map(|rarity| rows(len, rarity)).map(|(rows, left)| (columns(&res, &rows), columns(&res, &left)));
    let run = |stream: usize| {
        let res = Resources::new(&device).unwrap();
        for round in (stream..rounds).step_by(streams) {
            let ((a, b, c, d), left) = &cases[(round / streams + stream) % 2];
            let (a, b) = (a.view().to_buffer(&res).unwrap(), b.view().to_buffer(&res).unwrap());
            let mut found = (a, b, c.view().to_buffer(&res).unwrap(), d.view().to_buffer(&res).unwrap());
            assert_eq!(remove_zeros(&res, &mut found), left.0.len(), "round {round}");
            let pairs = ((&found.0, &left.0), (&found.1, &left.1), (&found.2, &left.2), (&found.3, &left.3));
            let wrong = count_if(&res, pairs, |(a, b, c, d)| a.0.ne(&a.1) | b.0.ne(&b.1) | c.0.ne(&c.1) | d.0.ne(&d.1));
            assert_eq!(wrong, Ok(0), "round {round}");
        }
    };
    std::thread::scope(|scope| (0..streams).for_each(|stream| _ = scope.spawn(move || run(stream))));
}

#[test]
#[ignore = "needs a GPU"]
fn ten_thousand_removals_on_40_streams() {
    stress(sized(10_000, 8), sized(40, 4));
}

#[test]
#[ignore = "needs a GPU"]
fn ten_thousand_removals_in_8_processes() {
    const IS_CHILD: &str = "WARPLINE_TEST_CHILD";
    let processes = sized(8, 2);
    if std::env::var_os(IS_CHILD).is_some() {
        return stress(sized(10_000, 4) / processes, sized(5, 2));
    }
    let children =
        Vec::from_iter((0..processes).map(|_| spawn_test("founding::ten_thousand_removals_in_8_processes", IS_CHILD)));
    children.into_iter().for_each(assert_passes);
}
