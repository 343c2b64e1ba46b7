//! Which columns and which rows of a file of vectors to read.

use warpline_io::VectorReader;

#[derive(clap::Args)]
pub struct Columns {
    /// In a file that has several columns or arrays of vectors, the one to read
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// In Parquet, Arrow, .npz or .safetensors, the integers, strings or UUIDs that give each row its id
    #[arg(long, value_name = "NAME")]
    pub id_column: Option<String>,
    /// Pass over rows that are null or not finite, or whose id is null or repeated. The others keep their ids
    #[arg(long)]
    pub skip_invalid: bool,
}

impl Columns {
    pub fn reader(&self) -> VectorReader {
        self.id_column.iter().fold(self.query_reader(), VectorReader::id_column)
    }

    pub fn query_reader(&self) -> VectorReader {
        self.column.iter().fold(VectorReader::new(), VectorReader::column)
    }
}
