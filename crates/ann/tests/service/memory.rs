//! The bound on memory, and running out of it.

use std::time::Instant;

use warpline_ann::{BuildParams, ElementType, FileError, Index, IndexBuilder, Metric, Resources, Result, SearchParams};
use warpline_device::memory::{DeviceMemory, Pool};
use warpline_device::testing::fail_each_allocation;

use crate::file::varied;
use crate::model::{Model, bytes_of, floats, labels};
use crate::support::{Data, Random, limited_resources, resources, search, sized, through_graph};

pub fn device_error(error: FileError) -> warpline_ann::Error {
    let FileError::Device(error) = error else { panic!("{error}") };
    error
}

type Operation<'a> = &'a dyn Fn(&Resources, &Index) -> Result<()>;

#[test]
fn an_index_is_built_and_searched_within_the_memory_that_it_needs() {
    // Tight clusters need the widest codes.
    for (count, dim, degree) in sized([(20_000, 2, 64), (2000, 600, 2)], [(70, 2, 64), (40, 200, 2)]) {
        let (rows, params) =
            (Random::new(1).clusters(3, 1e-5, count, dim), BuildParams::new(Metric::L2).degree(degree));
        let (res, queries) = (limited_resources(params.memory_needed(count, dim).unwrap()), rows.slice(0..2));
        let (model, index) = Model::labelled(&res, &rows, labels(0..count as u64), &params);
        model.assert_matches(&res, &index, &queries);
    }
    assert!(BuildParams::new(Metric::L2).memory_needed(usize::MAX, 4).is_err());
}

#[test]
#[ignore = "needs a GPU with 16 GiB"]
fn two_million_long_rows_stored_as_halves_build_and_search_within_16_gib() {
    let (count, dim, chunk_rows) = sized((2_000_000, 1536, 5000), (120, 40, 30));
    let params = BuildParams::new(Metric::L2).store(ElementType::F16).degree(sized(32, 8));
    let (limit, mut random) = (params.memory_needed(count, dim).unwrap(), Random::new(2));
    assert!(limit <= 16 << 30);
    // The ceiling counts all that is taken from the driver, and leaves room for the context.
    let device = resources().device().with_memory(Pool::new(DeviceMemory).with_ceiling(31 << 29));
    let res = Resources::new(&device.with_memory_limit(limit)).unwrap();
    // Each chunk is the same rows, moved along a few more columns.
    let (basis, places) = (random.gaussian(8, dim), random.gaussian(chunk_rows, 8));
    let chunk = Data::from_fn(chunk_rows, dim, |row, column| {
        (0..8).map(|at| places.row(row)[at] * basis.row(at)[column]).sum()
    });
    let mut values = floats(&res, &chunk).to_vec(&res).unwrap();
    let mut builder = IndexBuilder::new(&res, count, dim, &params).unwrap();
    for _ in 0..count / chunk_rows {
        values.chunks_mut(dim).for_each(|row| row[..16].fill_with(|| random.below(64) as f32 / 4.0 - 8.0));
        builder.push(&res, &values).unwrap();
    }
    let (start, index) = (Instant::now(), builder.finish(&res, None).unwrap());
    println!("built in {:.1?}: {index:?}", start.elapsed());
    let queries = Data::new(&values[..dim * sized(200, 5)], dim);
    let found = search(&res, &index, &queries, &through_graph(&index, 10, 0.95));
    let own =
        (0..queries.len()).filter(|&query| found.of_query(query).0[0] == (count - chunk_rows + query) as u64).count();
    assert!(own * 10 >= queries.len() * 9, "only {own} rows found themselves");
    let nearest = search(&res, &index, &queries.slice(0..1), &SearchParams::new(1).exact());
    assert_eq!(nearest.ids, [(count - chunk_rows) as u64]);
    println!(
        "{} bytes at the peak, of {limit}; {own} of {} found themselves",
        res.device().peak_bytes(),
        queries.len()
    );
}

#[test]
fn a_change_that_runs_out_of_memory_anywhere_changes_nothing() {
    let res = resources();
    let (rows, params) = (Random::new(3).gaussian(sized(100, 6), 2), BuildParams::new(Metric::L2).degree(4));
    // The graph's own build is tried at each allocation elsewhere, and takes long at small sizes.
    let params = sized(params.clone(), params.exact_only());
    let (_, mut index) = Model::labelled(&res, &rows, (0..rows.len() as u64).collect(), &params);
    let (one, all) = (floats(&res, &rows.slice(0..1)), floats(&res, &rows));
    let changes: [Operation; 5] = [
        &|res, index| index.delete(res, &[1]).map(drop),
        &|res, index| index.add_labelled(res, &one, &[2]).map(drop),
        &|res, index| index.compact(res).map(drop),
        &|res, index| index.add_labelled(res, &all, &labels(0..rows.len() as u64)).map(drop),
        &|res, index| Index::merge(res, &[index]).map(drop),
    ];
    for change in changes {
        let ((), allocations) = fail_each_allocation(
            res.device(),
            &mut index,
            |res, index| Ok(bytes_of(res, index)),
            |res, index| change(res, index),
        );
        assert!(allocations > 0);
    }
}

#[test]
fn reading_filtering_and_converting_survive_running_out_at_each_allocation() {
    let res = resources();
    let (model, mut index) = varied(&res);
    let (bytes, queries) = (bytes_of(&res, &index), floats(&res, &model.rows.slice(0..2)));
    let filter = index.allow_ids(&res, &model.ids[10..]).unwrap();
    let (by_beam, plain) =
        (SearchParams::new(2).beam(2), model.rows.index(&res, &BuildParams::new(Metric::L2).degree(32)).unwrap());
    let operations: [Operation; 6] = [
        &|res, _| Index::read(res, &bytes[..]).map(drop).map_err(device_error),
        &|res, index| index.allow_ids(res, &model.ids[5..]).map(drop),
        &|res, index| index.search(res, &queries, &by_beam.clone().filter_each([Some(&filter), None])).map(drop),
        &|res, index| index.search_one(res, model.rows.row(0), &by_beam.clone().filter(&filter)).map(drop),
        &|res, _| plain.to_parts::<u8>(res).map(drop),
        &|res, _| model.rows.index(res, &BuildParams::new(Metric::L2).exact_only().store(ElementType::F16)).map(drop),
    ];
    for operation in operations {
        let ((), allocations) = fail_each_allocation(
            res.device(),
            &mut index,
            |_, index| Ok(index.len()),
            |res, index| operation(res, index),
        );
        assert!(allocations > 0);
    }
}
