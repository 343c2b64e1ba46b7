//! The neighbours of sparse rows.

use warpline_ann::{Method, Names};
use warpline_io::RowIds;
use warpline_sparse::{Metric, NearestParams, WithinParams, group_rows, nearest_rows, rows_within};

use super::results::{Answer, Found};
use super::{Args, Question};
use crate::Result;
use crate::allowed::Allowed;
use crate::job::Job;
use crate::sparse::distance::{name_the_file, with_power};
use crate::sparse_file::{SparseFile, Value, download};
use crate::summary::count;

pub fn answer(mut file: SparseFile, question: Question, args: &Args, job: &mut Job) -> Result<Answer> {
    if args.columns.id_column.is_some() {
        return Err(format!("{} is a sparse matrix, which has no column of ids", args.source.display()).into());
    }
    let metric = match args.metric.as_deref() {
        Some(name) if !name.eq_ignore_ascii_case("l2") => name.parse()?,
        _ => Metric::SqEuclidean,
    };
    let (metric, [rows, dim]) = (with_power(metric, args.p)?, file.shape());
    job.summary.line("matrix", format!("{} of {dim} columns, {metric}", count(rows, "row", "rows")));
    job.summary.field("rows", rows).field("dim", dim).field("metric", metric.to_string());
    let allowed = Allowed::read(args.allow.as_deref(), &Names::default(), job)?.map(|allowed| allowed.rows(rows, job));
    if let Some(kept) = &allowed {
        file.matrix = file.matrix.select_rows(kept);
    }
    let kept = allowed.unwrap_or_else(|| (0..rows as u64).collect());
    let own_products = (metric == Metric::Dot && args.matrix_path().is_some()).then(|| file.matrix.squared_lengths());
    let find = if file.is_f32() { find::<f32> } else { find::<f64> };
    let found = find(file, question, metric, job).map_err(|error| name_the_file(error, &args.source, None))?;
    job.summary.method(Method::Exact);
    if args.check {
        job.summary.recall(1.0, "exact search, which this was");
    }
    Ok(Answer { ids: RowIds::Integers(kept.into_iter().map(i128::from).collect()), found, own_products })
}

fn find<T: Value>(file: SparseFile, question: Question, metric: Metric, job: &mut Job) -> Result<Found> {
    let matrix = file.upload::<T>(&job.res)?;
    let within = |distance| WithinParams::new(metric, distance).skip_self();
    let graph = match question {
        Question::Nearest(k) => job.timed("search", |res| {
            Ok(nearest_rows(res, &matrix, &matrix, &NearestParams::new(metric, k).skip_self())?.into_csr(res)?)
        })?,
        Question::Within(distance) => {
            job.timed("search", |res| Ok(rows_within(res, &matrix, &matrix, &within(distance))?))?
        }
        Question::Groups(distance) => {
            let firsts = job.timed("search", |res| Ok(group_rows(res, &matrix, &within(distance))?))?;
            return Ok(Found::groups(&firsts.to_vec(&job.res)?));
        }
    };
    download(&job.res, &graph).map(Found::Pairs)
}
