//! An index as a service uses it: single queries, filters, changes and its file.

use std::fs;
use std::ops::Range;
use std::time::{Duration, Instant};

use warpline_ann::{Buffer, Hits, Index, Matrix, Resources, SearchParams, Tags};
use warpline_benches::{Bench, Case, Outcome};

use super::set::{Data, Set};
use super::{K, USUAL_RECALL, gap, holds, single, soak};
use crate::random::{mixed, unit};

pub fn run(bench: &Bench) {
    for set in Set::each(bench) {
        set.measure("one query", |case, data| {
            single::one_query(case.job(&[&"one", &data.folder.display()]), data, data.index()?)
        });
        set.measure("16 blocking threads", |case, data| single::searcher(case, data, 16, 1, bench.len(4000).max(20)));
        set.measure("1024 futures", |case, data| single::searcher(case, data, 4, 256, bench.len(100_000).max(500)));
        filters(&set);
        set.measure("1000 tags", tags);
        changes(&set);
        set.measure("open", |case, data| open(bench, case, data));
        if let Some(seconds) = bench.options.soak {
            set.measure("soak", |case, data| soak::run(case, data, Duration::from_secs(seconds)));
        }
    }
}

fn time_filter(case: &mut Case, data: &Data, queries: &Matrix<f32>, allowed: &[u64], target: f64) -> Outcome<bool> {
    let index = data.index()?;
    let ask = SearchParams::new(K).recall(target).filter(&index.allow_ids(data.res, allowed)?);
    let ids = index.search(data.res, queries, &ask)?.ids().to_vec(data.res)?;
    let all_pass =
        ids.chunks(K).flat_map(|ids| ids.iter().take(allowed.len())).all(|id| allowed.binary_search(id).is_ok());
    Ok(holds(data.time_batch(case, index, queries, ask)?, target, queries.rows()) && all_pass)
}

fn filters(set: &Set) {
    let at_random = |data: &Data, share: f64| {
        Vec::from_iter((0..data.base.rows()).filter(|&row| f64::from(unit(mixed(row))) < share).map(|row| row as u64))
    };
    for (percent, share) in [("10", 0.1), ("1", 0.01), ("0.1", 0.001)] {
        set.measure(&format!("filter passes {percent}%, asking for 0.99"), |case, data| {
            case.job(&[&"filtered", &data.folder.display()]).part(share);
            time_filter(case, data, &data.small_batch()?, &at_random(data, share), 0.99)
        });
    }
    for percent in [100, 90, 50] {
        set.measure(&format!("filter passes {percent}%"), |case, data| {
            time_filter(case, data, &data.queries, &at_random(data, f64::from(percent) / 100.0), USUAL_RECALL)
        });
    }
    /// Takes a row, and then the first row.
    type Score = fn(&[f32], &[f32]) -> f64;
    let scores: [(_, Score); 2] = [("beyond a plane", |row, _| row[0].into()), ("outside a ball", gap)];
    for (place, score) in scores {
        set.measure(&format!("filter passes the half {place}"), |case, data| {
            let first = data.file.floats(0..1)?;
            let mut rows = Vec::from_iter(data.map_rows(|row| score(row, &first))?.into_iter().zip(0..));
            let (_, _, upper) = rows.select_nth_unstable_by(data.base.rows() / 2, |a, b| a.0.total_cmp(&b.0));
            let mut allowed = Vec::from_iter(upper.iter().map(|row| row.1));
            allowed.sort_unstable();
            time_filter(case, data, &data.queries, &allowed, USUAL_RECALL)
        });
    }
}

/// The tags' sizes follow Zipf's law, and so do the queries' tags.
fn tags(case: &mut Case, data: &Data) -> Outcome<bool> {
    let sums =
        Vec::from_iter((1..=1000).scan(0.0, |sum, rank| Some(*sum + 1.0 / rank as f32).inspect(|&next| *sum = next)));
    let tag_of = |row: usize| sums.partition_point(|&sum| sum < unit(mixed(row)) * sums[sums.len() - 1]) as u32;
    let (index, rows) = (data.build(&data.build_params())?, data.base.rows());
    index.set_tags(data.res, &Tags::new((0..rows).map(tag_of)))?;
    let asked = Vec::from_iter((rows..rows + data.queries.rows()).map(tag_of));
    let ask = SearchParams::new(K).tag_each(Tags::new(asked.iter().copied()));
    let ids = index.search(data.res, &data.queries, &ask)?.ids().to_vec(data.res)?;
    let has_tag = |&id: &u64, tag| id == Hits::MISSING || tag_of(id as usize) == tag;
    let all_pass = ids.chunks(K).zip(asked).all(|(ids, tag)| ids.iter().all(|id| has_tag(id, tag)));
    Ok(holds(data.time_batch(case, &index, &data.queries, ask)?, USUAL_RECALL, data.queries.rows()) && all_pass)
}

pub fn labelled(res: &Resources, data: &Data) -> Outcome<Index> {
    Ok(Index::build_any(res, &data.base, Some(&Vec::from_iter(0..data.base.rows() as u64)), &data.build_params())?)
}

/// A new index, in which each of these hundredths of the rows has been replaced in turn.
fn changed(data: &Data, parts: impl IntoIterator<Item = Range<usize>>) -> Outcome<Index> {
    let (index, rows) = (labelled(data.res, data)?, data.base.rows());
    for rows in parts.into_iter().map(|part| rows * part.start / 100..rows * part.end / 100) {
        let labels = Vec::from_iter(rows.clone().map(|row| row as u64));
        index.add_any(data.res, &data.file.matrix(data.res, rows)?, Some(&labels))?;
    }
    Ok(index)
}

fn time_whole_batch(case: &mut Case, data: &Data, index: &Index) -> Outcome<bool> {
    let recall = data.time_batch(case, index, &data.queries, SearchParams::new(K))?;
    Ok(holds(recall, USUAL_RECALL, data.queries.rows()) && index.len() == data.base.rows())
}

fn changes(set: &Set) {
    set.measure("batch when fresh", |case, data| time_whole_batch(case, data, &changed(data, None)?));
    set.measure("batch after every tenth was replaced", |case, data| {
        time_whole_batch(case, data, &changed(data, (0..10).map(|tenth| 10 * tenth..10 * tenth + 10))?)
    });
    set.measure("batch with 5% added", |case, data| {
        let (rows, first_new) = (data.base.rows(), data.base.rows() * 95 / 100);
        let index = Index::build_any(data.res, &data.file.matrix(data.res, 0..first_new)?, None, &data.build_params())?;
        index.add_any(data.res, &data.file.matrix(data.res, first_new..rows)?, None)?;
        time_whole_batch(case, data, &index)
    });
    set.measure("batch with 5% replaced", |case, data| time_whole_batch(case, data, &changed(data, Some(0..5))?));
    set.measure("one query with 5% replaced", |case, data| single::one_query(case, data, &changed(data, Some(0..5))?));
}

fn open(bench: &Bench, case: &mut Case, data: &Data) -> Outcome<bool> {
    let (res, path) = (data.res, bench.scratch("index"));
    data.index()?.save(res, &path)?;
    let opened = case.time(|| Index::open(res, &path))?;
    case.beside("reading and uploading its bytes", || {
        let start = Instant::now();
        let _bytes = Buffer::from_host(res, &fs::read(&path)?)?;
        res.synchronize()?;
        Ok(start.elapsed())
    })?;
    let search = |index: &Index| index.search(res, &data.queries, &SearchParams::new(K).beam(4 * K))?.ids().to_vec(res);
    Ok(search(&opened)? == search(data.index()?)?)
}
