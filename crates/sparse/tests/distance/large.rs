//! More cells than 32 bits can number.

use rayon::prelude::*;
use warpline_sparse::{Buffer, Metric, PreparedDistances};

use crate::common::{Host, resources, sized};

#[test]
#[ignore = "needs a GPU with 10 GiB"]
fn every_distance_of_47_000_rows_is_right() {
    let (res, rows) = (resources(), sized(47_000, 70));
    // Two whole numbers in each row, in separate halves of the columns, so that each distance has a short exact formula.
    let row = |i: usize| [(i % 97, (1 + i % 1009) as f32), (97 + i % 89, (1 + i / 1009) as f32)];
    let entries: Vec<_> = (0..rows).map(row).collect();
    let gap = |a: (usize, f32), b: (usize, f32)| if a.0 == b.0 { (a.1 - b.1).abs() } else { a.1 + b.1 };
    let matrix = Host { rows: entries.iter().map(Vec::from).collect(), column_count: 186 }.upload::<u32>(&res);
    let mut out = Buffer::filled(&res, rows * rows, -1.0).unwrap();
    let prepared = PreparedDistances::new(&res, &matrix, &matrix, Metric::Manhattan).unwrap();
    prepared.compute_into(&res, 0..rows, out.view_mut()).unwrap();

    let mut lines = vec![0.0; sized(1000, 10) * rows];
    for (piece, queries) in entries.chunks(lines.len() / rows).enumerate() {
        out.slice(piece * lines.len()..(piece + 1) * lines.len()).copy_to_host(&res, &mut lines).unwrap();
        lines.par_chunks(rows).zip(queries).for_each(|(line, a)| {
            let is_right = |(&found, b): (&f32, &[_; 2])| found == gap(a[0], b[0]) + gap(a[1], b[1]);
            assert!(line.iter().zip(&entries).all(is_right), "the query {a:?}");
        });
    }
}
