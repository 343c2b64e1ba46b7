//! The command line.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::builder::PossibleValuesParser;

use crate::python;

const BASE_FILES: [&str; 3] = ["base.fbin", "base.f16bin", "base.u8bin"];
const MAX_SCALE: f64 = 100.0;
/// The benchmarks ask for up to 100 hits, and replace a fiftieth of the rows at a time.
const MIN_ROWS: usize = 200;

/// What to measure, on the device in `WARPLINE_DEVICE`.
#[derive(clap::Args, Clone, Debug)]
pub struct Options {
    /// Run only the workloads whose name contains one of these, such as sparse/ or "sort/keys u32".
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    /// Use tiny sizes and few runs. This shows that everything works, and its times mean little.
    #[arg(long)]
    pub quick: bool,
    /// Multiply the usual sizes by each of these, such as 0.1,1,10.
    #[arg(long, value_name = "FACTORS", value_delimiter = ',', default_value = "1", value_parser = parse_scale)]
    pub scale: Vec<f64>,
    /// Vectors to search: a folder with query.fbin and base.fbin, .f16bin or .u8bin; an HDF5 file of ann-benchmarks or
    /// VIBE; or a shape to make up, such as 10000000x128.
    #[arg(long = "set", value_name = "DIR|FILE|ROWSxDIM", value_parser = SetSource::parse)]
    pub sets: Vec<SetSource>,
    /// Use only the first N rows of each set that is not made up. It may be a list, such as 1000000,10000000.
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = parse_rows)]
    pub rows: Vec<usize>,
    /// A sparse matrix of f32 for all distances, in place of made-up documents. Its first 15,000 rows are used.
    #[arg(long, value_name = "FILE.npz", value_parser = parse_file)]
    pub documents: Option<PathBuf>,
    /// A sparse matrix of f32 for neighbours and groups, in place of made-up documents.
    #[arg(long, value_name = "FILE.npz", value_parser = parse_file)]
    pub collection: Option<PathBuf>,
    /// Add the workload service/soak, which searches and changes an index for this long.
    #[arg(long, value_name = "SECONDS")]
    pub soak: Option<u64>,
    /// Run no peer's program.
    #[arg(long)]
    pub no_peers: bool,
    /// Run only this peer's program. It may be given several times.
    #[arg(long = "peer", value_name = "NAME", value_parser = PossibleValuesParser::new(crate::peers::names()))]
    pub chosen_peers: Vec<String>,
    /// Compare with the report.json of an earlier run.
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Measure nothing: print the table and draw the plots of this report.json.
    #[arg(long, value_name = "FILE", conflicts_with_all = ["filters", "quick", "scale", "sets"])]
    pub show: Option<PathBuf>,
    /// The folder for report.json, the plots and the log [default: bench/ in the target folder, or in a bundle].
    #[arg(short, long, value_name = "DIR", env = "WARPLINE_BENCH_OUTPUT", hide_env = true)]
    pub output: Option<PathBuf>,
}

/// Where a set of vectors comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct SetSource {
    /// How workloads name it.
    pub name: String,
    /// The number of its vectors.
    pub rows: usize,
    /// Their dimension.
    pub dim: usize,
    /// Its folder or HDF5 file, or `None` if it is to be made up.
    pub path: Option<PathBuf>,
    /// The file of its vectors, if it is a folder.
    pub base: Option<PathBuf>,
}

impl SetSource {
    /// Sets of one dimension share a name, as they are drawn from one distribution.
    pub fn made_up(rows: usize, dim: usize) -> Self {
        Self { name: format!("made-up {dim}d"), rows: rows.max(MIN_ROWS), dim, path: None, base: None }
    }

    fn parse(text: &str) -> Result<Self, String> {
        let shape = text.split_once('x').and_then(|(rows, dim)| Some((rows.parse().ok()?, dim.parse().ok()?)));
        let (set, rows) = match shape {
            Some((rows, dim)) => (Self::made_up(rows, dim), rows),
            None if Path::new(text).is_file() => Self::in_hdf5(Path::new(text)).map(|set| (set.clone(), set.rows))?,
            None => Self::in_folder(Path::new(text)).map(|set| (set.clone(), set.rows))?,
        };
        if rows < MIN_ROWS || set.dim == 0 {
            return Err(format!("it is {rows} x {}, but a set needs {MIN_ROWS} rows and a column", set.dim));
        }
        Ok(set)
    }

    fn in_folder(folder: &Path) -> Result<Self, String> {
        let shape_of = |name: &str| {
            let (path, mut shape) = (folder.join(name), [0u32; 2]);
            let read = File::open(&path).and_then(|mut file| file.read_exact(bytemuck::cast_slice_mut(&mut shape)));
            read.map(|()| shape.map(|len| len as usize)).map_err(|cause| format!("{}: {cause}", path.display()))
        };
        let base = BASE_FILES.into_iter().find(|name| folder.join(name).exists()).unwrap_or(BASE_FILES[0]);
        let ([rows, dim], _) = (shape_of(base)?, shape_of("query.fbin")?);
        let folder = folder.canonicalize().map_err(|cause| cause.to_string())?;
        let name = folder.file_name().unwrap_or_default().to_string_lossy().escape_debug().to_string();
        Ok(Self { name, rows, dim, base: Some(folder.join(base)), path: Some(folder) })
    }

    fn in_hdf5(file: &Path) -> Result<Self, String> {
        let script = "import sys, h5py; print(list(h5py.File(sys.argv[1])['train'].shape))";
        let shape = python::run(&[&"-c", &script, &file]).map_err(|why| format!("h5py cannot read its rows: {why}"))?;
        let [rows, dim] = serde_json::from_str(&shape).map_err(|_| "its rows are not dense vectors")?;
        let name = file.file_stem().unwrap_or_default().to_string_lossy().escape_debug().to_string();
        Ok(Self { name, rows, dim, base: None, path: Some(file.canonicalize().map_err(|cause| cause.to_string())?) })
    }
}

fn parse_scale(text: &str) -> Result<f64, String> {
    let scale = text.parse().ok().filter(|&scale| scale > 0.0 && scale <= MAX_SCALE);
    scale.ok_or(format!("expected a number above 0, and at most {MAX_SCALE}"))
}

fn parse_rows(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|&rows| rows >= MIN_ROWS).ok_or(format!("expected a whole number from {MIN_ROWS} up"))
}

fn parse_file(text: &str) -> std::io::Result<PathBuf> {
    Path::new(text).canonicalize()
}
