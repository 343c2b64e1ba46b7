//! Entry counts at the limits of 32 bits.

use warpline_sparse::{AddPlan, Buffer, Pattern, Resources};

use crate::assert_refused;
use crate::common::{resources, sized};

/// `rows` rows, a power of two, each with these columns.
fn repeated(res: &Resources, rows: usize, row: &[u32], column_count: usize) -> Pattern {
    let mut columns = Buffer::with_capacity(res, rows * row.len()).unwrap();
    let piece = Buffer::from_host(res, &row.repeat(rows.min(64))).unwrap();
    (0..rows.div_ceil(64)).for_each(|_| columns.extend_from(res, piece.view()).unwrap());
    let offsets: Vec<_> = (0..=rows).map(|at| (at * row.len()) as u32).collect();
    Pattern::new(res, Buffer::from_host(res, &offsets).unwrap(), columns, column_count).unwrap()
}

#[test]
#[ignore = "needs a GPU with 20 GiB"]
fn a_sum_may_pass_2_to_the_31_entries_but_not_its_index_type() {
    let (res, rows, len) = (resources(), sized(1 << 15, 4), sized(1 << 16, 1 << 9));
    let alternate = |first: u32| (0..len as u32).map(|i| 2 * i + first).collect::<Vec<_>>();
    let evens = repeated(&res, rows, &alternate(0), 2 * len);

    let plan = AddPlan::new(&res, &evens, &repeated(&res, rows, &[0, 1], 2 * len)).unwrap();
    let offsets = plan.pattern().offsets().to_vec(&res).unwrap();
    assert!(offsets.into_iter().map(|offset| offset as usize).eq((0..=rows).map(|row| row * (len + 1))));
    let mut last_row = alternate(0);
    last_row.insert(1, 1);
    assert!(plan.pattern().columns().slice((rows - 1) * (len + 1)..).to_vec(&res).unwrap() == last_row);
    drop(plan);

    let interleaved = AddPlan::new(&res, &evens, &repeated(&res, rows, &alternate(1), 2 * len));
    match u32::try_from(2 * rows * len) {
        Ok(entries) => assert_eq!(interleaved.unwrap().pattern().entries(), entries as usize),
        Err(_) => assert_refused(interleaved, &["entry count of the sum is 4294967296", "allow 4294967295"]),
    }
}
