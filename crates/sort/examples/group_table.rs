//! Filters, orders and groups a table on the device, as this query does:
//!
//! ```sql
//! SELECT shop, count(*), sum(price * quantity) FROM sales WHERE quantity > 0 GROUP BY shop ORDER BY shop
//! ```
//!
//! `cargo run -p warpline-sort --example group_table`

use warpline_sort::{Buffer, ColumnBuffer, Device, Operator, OutOfRange, Resources, Result, Runs, SortParams};
use warpline_sort::{copy_if, evaluate, gather, segmented_reduce, sort_order};

fn main() -> Result<()> {
    let res = Resources::new(&Device::from_env()?)?;
    let shop = ColumnBuffer::from_host(&res, &[Some(7u16), Some(2), None, Some(7), Some(2), Some(7), Some(4)])?;
    let price = ColumnBuffer::from_host(&res, &[Some(2.5), Some(4.0), Some(1.0), None, Some(9.0), Some(3.0), None])?;
    let quantity = Buffer::from_host(&res, &[4i32, 1, 6, 2, -1, 3, 5])?;

    // Filter: one kernel tests the rows and moves all three columns.
    let (shop, price, quantity) = copy_if(&res, (&shop, &price, &quantity), |(.., quantity)| quantity.gt(0))?;
    let takings = evaluate(&res, (&price, &quantity), |(price, quantity)| price * quantity.cast::<f64>())?;

    // Order. For several key columns there are `table_order`, `gather_columns` and `Runs::of_columns`.
    let order = sort_order(&res, &shop, &SortParams::new())?;
    let shop = gather(&res, &shop, order.view(), OutOfRange::Error)?;
    let takings = gather(&res, &takings, order.view(), OutOfRange::Error)?;

    // Group: equal keys are now runs of rows, and each run is a segment.
    let groups = Runs::new(&res, &shop)?;
    let shops = groups.firsts(&res, &shop)?.view().to_vec(&res)?;
    let counts = groups.lengths(&res)?.to_vec(&res)?;
    let totals = segmented_reduce(&res, &takings, groups.offsets(), Operator::Sum)?.view().to_vec(&res)?;

    for ((shop, count), total) in shops.iter().zip(&counts).zip(&totals) {
        println!("shop {shop:?}: {count} sales, takings {total:?}");
    }
    assert_eq!(shops, [Some(2), Some(4), Some(7), None]);
    assert_eq!(counts, [1, 1, 3, 1]);
    assert_eq!(totals, [Some(4.0), None, Some(19.0), Some(6.0)]);
    Ok(())
}
