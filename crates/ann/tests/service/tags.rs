//! Tags, and batches in which each query has its own tag or filter.

use std::sync::Arc;

use warpline_ann::{
    AnyMatrix, BuildParams, Hits, Index, Metric, NewIds, Resources, SearchParams, Searcher, SearcherParams, Tag, Tags,
};

use crate::model::bytes_of;
use crate::support::{Data, Found, METRICS, Oracle, Random, resources, search, sized};

/// Rows by number, as an index should have them.
struct Tenants {
    rows: Data,
    tags: Vec<Option<Tag>>,
    deleted: Vec<u64>,
    metric: Metric,
}

impl Tenants {
    /// Tag t has about half the rows of tag t - 1, and every eleventh row has none.
    fn new(rows: Data, metric: Metric) -> Self {
        let tags = (1..=rows.len()).map(|row| (row % 11 != 0).then(|| Tag::from(row.trailing_zeros()))).collect();
        Self { rows, tags, deleted: Vec::new(), metric }
    }

    fn index(&self, res: &Resources, params: &BuildParams) -> Index {
        let index = self.rows.index(res, params).unwrap();
        index.set_tags(res, &self.tags.iter().cloned().collect()).unwrap();
        index
    }

    /// Checks that a query's hits all have its tag and are `allowed`, and returns their recall among such rows.
    fn recall(
        &self,
        found: &Found,
        queries: &Data,
        query: usize,
        tag: Option<&Tag>,
        allowed: impl Fn(u64) -> bool,
    ) -> f64 {
        let is_wanted = |&row: &u64| tag.is_none_or(|tag| self.tags[row as usize].as_ref() == Some(tag));
        let wanted = Vec::from_iter(
            (0..self.rows.len() as u64).filter(is_wanted).filter(|row| allowed(*row) && !self.deleted.contains(row)),
        );
        let (ids, distances) = found.of_query(query);
        let place =
            |id: &u64| if *id == Hits::MISSING { *id } else { wanted.binary_search(id).expect("it is wanted") as u64 };
        let own = Found { ids: ids.iter().map(place).collect(), distances: distances.to_vec(), ..found.clone() };
        if wanted.is_empty() {
            return 1.0;
        }
        let (rows, query) = (self.rows.select(wanted.iter().map(|&row| row as usize)), queries.select([query]));
        Oracle::new(&rows, &query, self.metric, found.k).recall(&own)
    }

    #[track_caller]
    fn assert_exact(&self, res: &Resources, index: &Index, queries: &Data, tags: &Tags, k: usize) {
        let found = search(res, index, queries, &SearchParams::new(k).exact().tag_each(tags.clone()));
        for (query, tag) in tags.iter().enumerate() {
            assert_eq!(self.recall(&found, queries, query, tag, |_| true), 1.0, "query {query}, tag {tag:?}, k = {k}");
        }
    }
}

/// The tags from 0 up, some of which no row has, and in every tenth place none.
fn query_tags(count: usize, distinct: usize) -> Tags {
    (0..count).map(|query| (query % 10 != 9).then(|| Tag::from((query % distinct) as u32))).collect()
}

#[test]
fn each_query_finds_the_nearest_rows_of_its_own_tag() {
    let (res, mut random) = (resources(), Random::new(1));
    for &metric in sized(&METRICS[..], &[Metric::Dot]) {
        let (rows, queries) = random.gaussian(sized(5000, 210), sized(70, 5)).hold_out(sized(300, 10));
        let tenants = Tenants::new(rows, metric);
        let index = tenants.index(&res, &BuildParams::new(metric).exact_only());
        for &k in sized(&[1, 10, 200, 3000][..], &[3]) {
            tenants.assert_exact(&res, &index, &queries, &query_tags(queries.len(), 17), k);
        }
        // These leave most rows out.
        tenants.assert_exact(&res, &index, &queries.slice(0..3), &Tags::new([2, 40, 3]), 2);
    }
}

#[test]
fn copies_and_rows_too_close_for_halves_keep_their_own_tags() {
    let (res, mut random) = (resources(), Random::new(2));
    let source = random.clusters(2, 1e-4, sized(500, 60), 4);
    let (tenants, queries) = (Tenants::new(random.copies(&source, sized(3000, 200)), Metric::L2), source.slice(0..4));
    let index = tenants.index(&res, &BuildParams::new(Metric::L2).degree(4));
    tenants.assert_exact(&res, &index, &queries, &Tags::new([0, 1, 0, 2]), 5);
}

#[test]
fn a_large_tag_is_searched_at_the_recall_beside_small_ones() {
    let res = resources();
    let (rows, queries) = Random::new(3).gaussian(sized(40_000, 300), 8).hold_out(sized(400, 4));
    let tenants = Tenants::new(rows, Metric::L2);
    let (index, tags) = (tenants.index(&res, &BuildParams::new(Metric::L2).degree(16)), query_tags(queries.len(), 8));
    for params in [SearchParams::new(5), SearchParams::new(5).beam(60), SearchParams::new(5).probes(40)] {
        let found = search(&res, &index, &queries, &params.tag_each(tags.clone()));
        let recalls =
            tags.iter().enumerate().map(|(query, tag)| tenants.recall(&found, &queries, query, tag, |_| true));
        assert!(recalls.sum::<f64>() >= 0.93 * queries.len() as f64);
    }
}

#[test]
fn tags_follow_their_rows_through_changes_and_a_file() {
    let (res, mut random) = (resources(), Random::new(4));
    let (rows, queries) = random.gaussian(sized(2000, 130), 3).hold_out(sized(30, 4));
    let (mut tenants, tags) = (Tenants::new(rows, Metric::L2), query_tags(queries.len(), 3));
    let index = tenants.index(&res, &BuildParams::new(Metric::L2).degree(4));
    for count in [3, 1, tenants.rows.len() / 2] {
        let (more, more_tags) = (random.gaussian(count, 3), Tags::new((0..count as u32).map(|row| row % 4)));
        let matrix = AnyMatrix::from(more.matrix(&res, |value| value).unwrap());
        index.add_tagged(&res, &matrix, NewIds::Numbers, Some(&more_tags)).unwrap();
        tenants.rows = tenants.rows.followed_by(&more);
        tenants.tags.extend(more_tags.iter().map(|tag| tag.cloned()));
        tenants.assert_exact(&res, &index, &queries, &tags, 4);
        let nearest = search(&res, &index, &queries, &SearchParams::new(1).tag_each(tags.clone())).ids;
        index.delete(&res, &nearest).unwrap();
        tenants.deleted.extend(nearest);
        tenants.assert_exact(&res, &index, &queries, &tags, 4);
        tenants.assert_exact(&res, &Index::read(&res, &bytes_of(&res, &index)[..]).unwrap(), &queries, &tags, 4);
    }
    let before = index.tags().unwrap();
    index.compact(&res).unwrap();
    let untagged = queries.index(&res, &BuildParams::new(Metric::L2).degree(4)).unwrap();
    assert!(Index::merge(&res, &[&untagged, &index]).unwrap_err().to_string().contains("it has no tags"));
    untagged.set_tags(&res, &tags).unwrap();
    let merged = Index::merge(&res, &[&untagged, &index]).unwrap().0.tags().unwrap();
    assert!(merged.iter().eq(tags.iter().chain(before.iter())));
}

#[test]
fn a_deleted_row_leaves_no_tag_in_a_file() {
    let res = resources();
    let index = Random::new(5).gaussian(3, 2).index(&res, &BuildParams::new(Metric::L2).exact_only()).unwrap();
    index.set_tags(&res, &Tags::new(["stays", "", "secret"])).unwrap();
    index.delete(&res, &[2]).unwrap();
    let file = bytes_of(&res, &index);
    assert!(!file.windows(6).any(|bytes| bytes == b"secret"));
    assert!(String::from_utf8_lossy(&file).contains(r#""version":"2""#));
    assert_eq!(Index::read(&res, &file[..]).unwrap().tags(), Some(Tags::new(["stays", ""])));
}

#[test]
fn each_query_may_have_a_filter_as_well() {
    let res = resources();
    let (rows, queries) = Random::new(6).gaussian(sized(3000, 150), 4).hold_out(sized(60, 10));
    let tenants = Tenants::new(rows, Metric::L2);
    let index = tenants.index(&res, &BuildParams::new(Metric::L2).exact_only());
    let steps = Vec::from_iter((0..queries.len() as u64).map(|query| 1 + query * query % 50));
    let multiples = |&step: &u64| Vec::from_iter((0..tenants.rows.len() as u64).filter(|row| row % step == 0));
    let filters = Vec::from_iter(steps.iter().map(|step| index.allow_ids(&res, &multiples(step)).unwrap()));
    for tags in [query_tags(queries.len(), 3), Tags::from_iter(vec![None::<Tag>; queries.len()])] {
        let params = SearchParams::new(4).filter_each(filters.iter().map(Some)).tag_each(tags.clone());
        let found = search(&res, &index, &queries, &params);
        for (query, tag) in tags.iter().enumerate() {
            assert_eq!(tenants.recall(&found, &queries, query, tag, |row| row % steps[query] == 0), 1.0);
        }
    }
}

#[test]
fn a_searcher_answers_each_query_under_its_own_tag() {
    let res = resources();
    let (rows, queries) = Random::new(7).gaussian(sized(3000, 140), 4).hold_out(sized(600, 12));
    let index = Arc::new(Tenants::new(rows, Metric::L2).index(&res, &BuildParams::new(Metric::L2).degree(4)));
    let searcher = Searcher::new(res.device(), &SearcherParams::new().threads(1)).unwrap();
    for effort in [SearchParams::new(3), SearchParams::new(3).beam(4)] {
        let tags = query_tags(queries.len(), 14);
        let asks =
            Vec::from_iter(tags.iter().map(|tag| tag.cloned().into_iter().fold(effort.clone(), SearchParams::tag)));
        let pending = Vec::from_iter(
            asks.iter().enumerate().map(|(query, ask)| searcher.submit(&index, queries.row(query), ask)),
        );
        for (query, (pending, ask)) in pending.into_iter().zip(&asks).enumerate() {
            assert_eq!(pending.wait().unwrap(), index.search_one(&res, queries.row(query), ask).unwrap());
        }
    }
}

#[test]
fn tags_that_would_be_misread_are_refused() {
    let (res, rows) = (resources(), Random::new(8).gaussian(2, 2));
    let (index, matrix) = (
        rows.index(&res, &BuildParams::new(Metric::L2).exact_only()).unwrap(),
        rows.matrix(&res, |value| value).unwrap(),
    );
    let refusal = |params: SearchParams| index.search(&res, &matrix, &params).unwrap_err().to_string();
    assert!(refusal(SearchParams::new(1).tag(5)).contains("no row has one"));
    assert!(index.set_tags(&res, &Tags::new([1])).unwrap_err().to_string().contains("number 1, and the vectors 2"));
    let mixed = Tags::new([Tag::from(1), Tag::from("1")]);
    assert!(index.set_tags(&res, &mixed).unwrap_err().to_string().contains("all integers or all text"));
    assert_eq!(index.tags(), None);
    index.set_tags(&res, &Tags::new([1, -1])).unwrap();
    assert!(refusal(SearchParams::new(1).tag("1")).contains("\"1\" is text among integers"));
    assert!(refusal(SearchParams::new(1).tag_each(Tags::new([1]))).contains("the tags"));
    assert!(index.add(&res, &matrix).unwrap_err().to_string().contains("give each row a tag or none"));
}
