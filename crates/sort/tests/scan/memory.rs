//! Running out of memory.

use warpline_device::testing::fail_each_allocation;
use warpline_sort::*;

#[test]
fn every_operation_survives_running_out_at_each_allocation() {
    let device = Device::from_env().unwrap();
    let res = Resources::new(&device).unwrap();
    let values = ColumnBuffer::from_host(&res, &[Some(4u32), None, Some(6)]).unwrap();
    let ends = Buffer::from_host(&res, &[0u32, 2, 2]).unwrap();
    let (offsets, bins) = (Offsets::new(&res, ends.view()).unwrap(), Bins::between(&[1u32, 5, 9]).unwrap());
    let params = ScanParams::inclusive(Operator::Sum).segments(offsets);
    type Operation<'a> = &'a dyn Fn(&Resources, ViewMut<u32>) -> Result<()>;
    let operations: [Operation; 13] = [
        &|res, _| exclusive_sum(res, ends.view()).map(drop),
        &|res, _| scan(res, &values, &params).map(drop),
        &|res, out| scan_into(res, &values, out, &params),
        &|res, _| reduce(res, &values, Operator::Min).map(drop),
        &|res, _| segmented_argmax(res, &values, offsets).map(drop),
        &|res, _| Runs::new(res, &values)?.lengths(res).map(drop),
        &|res, _| histogram(res, &values, &bins).map(drop),
        &|res, _| lower_bounds::<_, u32>(res, &ends, &values, &SortParams::new()).map(drop),
        &|res, _| gather(res, &values, ends.view(), OutOfRange::Error).map(drop),
        &|res, out| gather_into(res, ends.view(), ends.view(), out),
        &|res, _| gather_columns(res, &[(&values).into(), (&ends).into()], ends.view(), OutOfRange::Null).map(drop),
        &|res, _| scatter(res, &values, ends.view(), &values, OutOfRange::Error).map(drop),
        &|res, out| scatter_into(res, ends.view(), ends.view(), out, OutOfRange::Error),
    ];
    for operation in operations {
        let mut out = Buffer::filled(&res, 3, 9u32).unwrap();
        fail_each_allocation(&device, &mut out, |res, out| out.to_vec(res), |res, out| operation(res, out.view_mut()));
    }
}
