//! Finds each document's most similar others from its word counts.
//!
//! `cargo run -p warpline-sparse --example similar_documents [FILE]`, where the file has one document a line.

use std::collections::HashMap;
use std::error::Error;

use warpline_sparse::{Csr, Device, Metric, NearestParams, Resources, nearest_rows};

const SAMPLE: &str = "\
Knead the dough, let the dough rise, and bake the bread in a hot oven.
A comet circles the sun in a long orbit, and its tail points away from the sun.
The keeper dived, but the ball went past him into the goal.
Bake the bread until the crust is brown, then take it from the oven.
Each planet keeps to its orbit around the sun.
She passed the ball to the striker, who scored a late goal.";

/// How many documents to print.
const SHOWN: usize = 20;

fn main() -> Result<(), Box<dyn Error>> {
    let text = std::env::args().nth(1).map_or(Ok(SAMPLE.to_owned()), std::fs::read_to_string)?;
    let documents: Vec<_> = text.lines().collect();
    let res = Resources::new(&Device::from_env()?)?;
    let counts = count_words(&res, &documents)?;
    println!("{} documents and {} distinct words, on {}", counts.rows(), counts.column_count(), res.device().name());

    let nearest = nearest_rows(&res, &counts, &counts, &NearestParams::new(Metric::Cosine, 2).skip_self())?;
    let (ids, distances) = (nearest.ids().to_vec(&res)?, nearest.distances().to_vec(&res)?);
    for (row, document) in documents.iter().enumerate().take(SHOWN) {
        println!("\n{document}");
        for hit in row * nearest.k()..(row + 1) * nearest.k() {
            println!("  {:.2}  {}", distances[hit], documents[ids[hit] as usize]);
        }
    }
    Ok(())
}

/// A row for each document and a column for each word. Each use of a word is an entry of 1, as repeated entries add up.
fn count_words(res: &Resources, documents: &[&str]) -> Result<Csr<f32>, Box<dyn Error>> {
    let (mut vocabulary, mut offsets, mut columns) = (HashMap::new(), vec![0], Vec::new());
    for document in documents {
        // The shortest words are common to all subjects.
        for word in document.split(|letter: char| !letter.is_alphabetic()).filter(|word| word.len() > 3) {
            let next = u32::try_from(vocabulary.len())?;
            columns.push(*vocabulary.entry(word.to_lowercase()).or_insert(next));
        }
        offsets.push(u32::try_from(columns.len())?);
    }
    Ok(Csr::from_host(res, &offsets, &columns, &vec![1.0; columns.len()], vocabulary.len())?)
}
