//! The arguments of `warpline search`.

use std::path::{Path, PathBuf};

use warpline_ann::{Metric, SearchMethod, SearchParams, WithinParams};

use crate::columns::Columns;
use crate::tags::TagSource;

#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    mut_arg("tag", |arg| arg.long("query-tag")),
    mut_arg("tags", |arg| arg.long("query-tags")),
    mut_arg("tag_column", |arg| arg.long("query-tag-column"))
)]
pub struct Args {
    /// A saved index, or vectors to build one of: .npy, .npz, .safetensors, .parquet, .arrow, .csv, .tsv, .txt,
    /// .fvecs, .bvecs, .ivecs, .fbin, .f16bin, .u8bin, .i8bin or .ibin, or a folder of such shards
    #[arg(value_name = "INDEX|VECTORS")]
    pub source: PathBuf,

    /// The queries, in any of those formats
    pub queries: PathBuf,

    /// How many hits to find for each query
    #[arg(short, value_name = "N", default_value_t = 10)]
    pub k: usize,

    /// Find every row at this distance or less, in place of the k nearest; for dot, with this product or more
    #[arg(long, value_name = "D", conflicts_with_all = ["k", "truth", "distances", "tagging"])]
    pub within: Option<f32>,

    /// The share of the true neighbours to find, above 0 and at most 1 [default: 0.95]
    #[arg(long, value_name = "R", group = "effort")]
    recall: Option<f64>,

    /// Search the graph with this many candidates, whatever recall that gives
    #[arg(long, value_name = "N", group = "effort")]
    beam: Option<usize>,

    /// Scan about this many inverted lists for each query, whatever recall that gives
    #[arg(long, value_name = "N", group = "effort")]
    probes: Option<usize>,

    /// How to reach the recall: graph, ivf, or auto for whichever should be quickest
    #[arg(long, value_name = "M", default_value = "auto", conflicts_with_all = ["beam", "probes", "exact"])]
    method: SearchMethod,

    /// Compare each query with every vector, and build no graph
    #[arg(long, group = "effort")]
    exact: bool,

    /// l2 (the squared distance), cosine (1 - cos), dot (the product, largest first) or hamming (of bits packed into u8)
    /// [default: the index's, or l2]
    #[arg(long, value_name = "M")]
    pub metric: Option<Metric>,

    /// Find only rows whose ids this file lists: text with one a line, .npy, Parquet or Arrow
    #[arg(long, value_name = "IDS")]
    pub allow: Option<PathBuf>,

    /// Measure recall against exact search
    #[arg(long, conflicts_with = "truth")]
    pub check: bool,

    /// Measure recall against this file, which has a row of nearest ids for each query
    #[arg(long, value_name = "FILE", conflicts_with = "id_column")]
    pub truth: Option<PathBuf>,

    /// Write the hits here, and print none. .npy, .ibin, .ivecs, .csv, .tsv and .txt get a row of ids for each query.
    /// .parquet gets the table that would be printed, and so does text with --within or --query-id-column
    #[arg(short, long, value_name = "HITS")]
    pub output: Option<PathBuf>,

    /// Write the distances here: .npy, .fbin, .fvecs, .csv, .tsv or .txt
    #[arg(long, value_name = "FILE")]
    pub distances: Option<PathBuf>,

    /// As --id-column, for the queries: their ids take the place of their numbers
    #[arg(long, value_name = "NAME")]
    pub query_id_column: Option<String>,

    #[command(flatten)]
    pub tags: TagSource,

    #[command(flatten)]
    pub columns: Columns,
}

impl Args {
    pub fn inputs(&self) -> Vec<&Path> {
        let lists = [&self.truth, &self.allow, &self.tags.tags].into_iter().flatten();
        [&self.source, &self.queries].into_iter().chain(lists).map(PathBuf::as_path).collect()
    }

    pub fn within_params(&self) -> Option<WithinParams> {
        let params = self.recall.into_iter().fold(WithinParams::new(self.within?), WithinParams::recall);
        let params = self.probes.into_iter().fold(params.method(self.method), WithinParams::probes);
        Some(if self.exact { params.exact() } else { self.beam.into_iter().fold(params, WithinParams::beam) })
    }

    pub fn search_params(&self, k: usize) -> SearchParams {
        let params = self.probes.into_iter().fold(SearchParams::new(k).method(self.method), SearchParams::probes);
        match (self.recall, self.beam) {
            (Some(recall), _) => params.recall(recall),
            (_, Some(beam)) => params.beam(beam),
            _ if self.exact => params.exact(),
            _ => params,
        }
    }
}
