//! Times the reading of a file or folder of vectors: `read_time PATH [ID_COLUMN]`.

use std::time::Instant;

use warpline_io::VectorReader;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().ok_or("name a file or a folder of vectors")?;
    let reader = arguments.next().map_or_else(VectorReader::new, |name| VectorReader::new().id_column(name));
    let start = Instant::now();
    let vectors = reader.read(path)?;
    println!("{} x {} in {:.2?}", vectors.rows(), vectors.dim(), start.elapsed());
    Ok(())
}
