//! Watching and cancelling builds, searches and calibrations.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;

use warpline_ann::{BuildParams, Device, Error, KMeansParams, Metric, Resources, Result, SearchParams, kmeans};
use warpline_device::{CancelToken, Progress};

use crate::support::{Data, Random, limited_resources, resources, search, sized};

fn rows_and_queries() -> (Data, Data) {
    Random::new(1).gaussian(sized(700, 50), 8).hold_out(sized(100, 10))
}

fn reports_of<T>(res: &Resources, work: impl Fn(&Resources) -> Result<T>) -> Vec<Progress> {
    let (sender, reports) = mpsc::channel();
    work(&Resources::new(res.device()).unwrap().with_progress(move |report| sender.send(report).unwrap())).unwrap();
    reports.try_iter().collect()
}

#[track_caller]
fn assert_advancing(reports: &[Progress]) {
    assert!(reports.iter().all(|report| !report.stage().is_empty() && report.done() <= report.total()), "{reports:?}");
    for stage in reports.chunk_by(|a, b| a.stage() == b.stage()) {
        assert!(stage.is_sorted_by_key(Progress::done), "{stage:?}");
        assert!(stage.iter().all(|report| report.total() == stage[0].total()), "{stage:?}");
    }
}

/// Cancels `work` at each of its first `reports` in turn. It must stop there, and free what it took.
#[track_caller]
fn assert_stops_at_each<T>(res: &Resources, reports: usize, work: impl Fn(&Resources) -> Result<T>) {
    assert!(reports > 0);
    let used = res.device().used_bytes();
    for stop in (0..reports).step_by(sized(1, 4)) {
        let (token, seen) = (CancelToken::new(), AtomicUsize::new(0));
        let cancelling =
            Resources::new(res.device()).unwrap().with_cancel(token.clone()).with_progress(move |report| {
                assert!(!token.is_cancelled(), "{report:?} came after the cancellation");
                if seen.fetch_add(1, Relaxed) == stop {
                    token.cancel();
                }
            });
        assert_eq!(work(&cancelling).err(), Some(Error::Cancelled), "at report {stop}");
        assert_eq!(res.device().used_bytes(), used, "at report {stop}");
    }
}

#[test]
fn a_build_reports_several_stages_that_advance() {
    let reports = reports_of(&resources(), |res| rows_and_queries().0.index(res, &BuildParams::new(Metric::L2)));
    assert_advancing(&reports);
    assert!(reports.chunk_by(|a, b| a.stage() == b.stage()).count() >= 3, "{reports:?}");
}

#[test]
fn the_passes_over_all_rows_report_as_they_go() {
    let (cpu, token) = (Resources::new(&Device::cpu()).unwrap(), CancelToken::new());
    let (rows, (sender, reports)) = (Random::new(3).gaussian(17_000, 2), mpsc::channel());
    let res = cpu.with_cancel(token.clone()).with_progress(move |report| match report.stage() {
        "partitioning" => token.cancel(),
        stage => sender.send(stage).unwrap(),
    });
    assert_eq!(rows.index(&res, &BuildParams::new(Metric::L2)).err(), Some(Error::Cancelled));
    let stages = Vec::from_iter(reports.try_iter());
    for stage in ["sampling", "choosing codes"] {
        assert!(stages.iter().filter(|&&own| own == stage).count() > 1, "{stages:?}");
    }
}

#[test]
fn a_search_reports_its_queries_from_none_to_all() {
    let (res, count) = (resources(), sized(140_000, 20));
    let (rows, queries) = Random::new(2).gaussian(count + 30, 2).hold_out(count);
    let index = rows.index(&res, &BuildParams::new(Metric::L2)).unwrap();
    for params in [SearchParams::new(1).exact(), SearchParams::new(1).beam(2)] {
        let reports = reports_of(&res, |res| index.search(res, &queries.queries(res)?, &params));
        assert_advancing(&reports);
        let (first, last) = (reports[0], reports[reports.len() - 1]);
        assert_eq!((first.done(), last.done(), last.total()), (0, count as u64, count as u64));
        assert!(reports.len() >= sized(3, 2), "{reports:?}");
    }
}

#[test]
fn a_build_can_be_cancelled_at_every_step() {
    let (res, (rows, _)) = (limited_resources(usize::MAX), rows_and_queries());
    let build = |res: &Resources| rows.index(res, &BuildParams::new(Metric::L2).degree(8));
    assert_stops_at_each(&res, reports_of(&res, build).len(), build);
}

#[test]
fn a_cancelled_search_or_calibration_changes_nothing() {
    let (res, (rows, queries)) = (limited_resources(usize::MAX), rows_and_queries());
    let [index, twin] = [(); 2].map(|()| rows.index(&res, &BuildParams::new(Metric::L2).degree(8)).unwrap());
    let checked = queries.queries(&res).unwrap();
    let steps = reports_of(&res, |res| twin.recalibrate(res, &checked)).len();
    let beams = || [0.5, 0.9, 0.98].map(|recall| index.beam_for(10, recall));
    let before = beams();
    assert_stops_at_each(&res, steps, |res| index.recalibrate(res, &checked));
    assert_eq!(beams(), before);

    for params in [SearchParams::new(5).exact(), SearchParams::new(5).beam(8)] {
        let before = search(&res, &index, &queries, &params);
        let work = |res: &Resources| index.search(res, &checked, &params);
        assert_stops_at_each(&res, reports_of(&res, work).len(), work);
        assert_eq!(search(&res, &index, &queries, &params), before);
    }
}

#[test]
fn k_means_advances_and_can_be_cancelled_at_every_step() {
    let (res, (rows, _)) = (limited_resources(usize::MAX), rows_and_queries());
    let cluster = |res: &Resources| kmeans(res, &rows.any_matrix(res), &KMeansParams::new(3).tries(1).max_rounds(3));
    let reports = reports_of(&res, cluster);
    assert_advancing(&reports);
    let stages = Vec::from_iter(reports.chunk_by(|a, b| a.stage() == b.stage()).map(|stage| stage[0].stage()));
    assert_eq!(stages, ["seeding", "merging", "clustering", "labelling"]);
    assert_stops_at_each(&res, reports.len(), cluster);
}
